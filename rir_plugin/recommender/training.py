"""Trains a model on a dataset, and puts the dataset's ids and history around it."""

from ..data.dataset import Dataset
from ..data.interactions import with_items
from ..data.item_table import ItemTable
from ..history.history import History
from ..persistence.registry import ranker_for
from ..training.fitting import Schedule, Training
from ..training.recipe import Recipe
from .snapshot import Snapshot


def training_of(
    recipe: Recipe, dataset: Dataset, table: ItemTable | None, schedule: Schedule
) -> Training:
    """A fit that predicts the dataset's target, and learns from the table if the model can."""
    ranker = ranker_for(recipe.build())
    if target := ranker.target_for(dataset):
        recipe = recipe.changed({"target": target})
    features = None
    if table and ranker.capabilities.uses_features:
        features = table.rows_for(table.after(dataset.interactions.item_ids))
    return Training(recipe, dataset, schedule, features)


def snapshot_around(model: object, dataset: Dataset, table: ItemTable | None = None) -> Snapshot:
    """The snapshot of a model trained on the dataset. It may have the table's items too."""
    interactions = dataset.interactions
    summary = {"model": type(model).__name__} | interactions.summary
    if table and ranker_for(model).features:
        interactions = with_items(interactions, table.after(interactions.item_ids))
    return Snapshot(
        model, History.from_fit(interactions, dataset.events), table=table, summary=summary
    )

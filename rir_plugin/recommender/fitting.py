"""The one way to fit: from a source to a snapshot, for `Recommender.fit` and for `rir fit`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..data.dataset import Dataset
from ..data.id_map import IdMap
from ..data.item_table import ItemTable
from ..data.summary import Summary
from ..history.forgotten import Forgotten
from ..io.atomic import check_outputs, taking_turns
from ..io.files import digest_of
from ..io.item_tables import read_item_table
from ..io.permissions import access_of
from ..persistence.registry import ranker_for
from ..rules.catalogue import Catalogue
from ..rules.stored import StoredRules, stored_rules
from ..training.fitting import Schedule
from ..training.recipe import Recipe, calls_for_hybrid
from .replacing import Predecessor
from .retiring import retired_by
from .snapshot import Snapshot
from .sources import dataset_in, require_times
from .training import snapshot_around, training_of

# Gives the recipe once the data is read. The flag says whether the default model is the hybrid.
ChooseRecipe = Callable[[Dataset, ItemTable | None, bool], Recipe]


class FitJob(NamedTuple):
    """What a fit reads, how it trains, and where it saves."""

    source: object
    options: dict[str, Any]  # for reading and merging the source
    target: str | None  # that of the model's settings
    item_features: object
    schedule: Schedule
    save_to: str | None  # a model file to write, and to take over from if it exists
    force: bool
    rules: object = None  # to store in place of those of the model that it replaces


def run_fit(
    job: FitJob,
    choose_recipe: ChooseRecipe,
    earlier: Snapshot | None = None,
    on_resuming: Callable[[int], object] = lambda epochs: None,
) -> Snapshot:
    """Reads, trains and perhaps saves. `earlier` is the snapshot in memory that it replaces."""
    check_outputs(
        [job.save_to, job.schedule.checkpoint], [job.source, job.item_features, job.rules]
    )
    predecessor = Predecessor.at(job.save_to)
    rules = _rules_to_store(job, predecessor, earlier)
    forgotten = predecessor.forgotten.joined(earlier.history.forgotten if earlier else Forgotten())
    dataset = dataset_in(job.source, job.options, job.target, forgotten)
    if not job.force:
        predecessor.check_size(dataset.interactions, dataset.events)
    is_hybrid = calls_for_hybrid(dataset.events, job.item_features is not None)
    dataset, of_journals, live_events = predecessor.with_live_events(dataset, forgotten)
    interactions, table = dataset.interactions, None
    if job.item_features is not None:
        table = read_item_table(
            job.item_features, interactions.origin, log_items=dataset.events.item_ids
        )
    Catalogue(
        IdMap(interactions.item_ids), table, np.empty(0, object), {}, rules
    ).require_stored_rules()
    recipe = choose_recipe(dataset, table, is_hybrid and not job.schedule.goes_by_epochs)
    require_times(interactions, ranker_for(recipe.build()).capabilities)
    retired = predecessor.retired(interactions, table, job.force)
    if earlier:
        retired = np.union1d(retired, retired_by(earlier, table, job.force))

    training = training_of(recipe, dataset, table, job.schedule)
    if training.resumed_at:
        on_resuming(training.resumed_at)
    snapshot = snapshot_around(training.run(), dataset, table)
    summary: Summary = snapshot.summary | ({"live_events": live_events} if live_events else {})
    if training.scores:
        summary |= {"best_epoch": training.best_epoch, "validation_score": max(training.scores)}

    digest = digest_of(job.source, (interactions.origin or {}).get("options", {}).get("sheet"))
    history = replace(
        snapshot.history, digests=(digest,) if digest else (), forgotten=forgotten, **of_journals
    )
    access = access_of(job.source, job.item_features)
    snapshot = replace(snapshot, history=history, retired=retired, access=access).with_rules(rules)
    if job.save_to is not None:
        with taking_turns(job.save_to):  # or an update in hand would put the old model back
            snapshot, summary["carried_over"] = predecessor.carried_into(snapshot)
            snapshot.save(job.save_to)
    if job.schedule.checkpoint:
        job.schedule.checkpoint.unlink(missing_ok=True)
    return replace(snapshot, summary=summary)


def _rules_to_store(job: FitJob, predecessor: Predecessor, earlier: Snapshot | None) -> StoredRules:
    if job.rules is not None:
        return stored_rules(job.rules)
    if not (earlier and earlier.rules):
        return predecessor.rules
    if predecessor.rules and predecessor.rules != earlier.rules:
        warnings.warn(f"the recommender's rules replace those of {job.save_to}", stacklevel=4)
    return earlier.rules

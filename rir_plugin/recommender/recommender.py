"""A model with its ids and what each user has seen. Data frames go in and come out."""

import copy
import os
import time
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.dataset import Dataset
from ..data.id_map import Ids
from ..data.interactions import Interactions
from ..data.item_table import ItemTable
from ..data.options import VALIDATION_SPLITS
from ..data.spelling import as_ids
from ..data.summary import Summary
from ..evaluation.metrics import parse_metric
from ..history.forgotten import Forgotten
from ..history.merged import events_of
from ..io.archive import File
from ..io.permissions import access_of
from ..models.space import SIDES
from ..persistence.registry import ranker_for
from ..persistence.with_ids import history_without_events
from ..rules.stored import stored_rules
from ..runtime.locks import Lock
from ..settings import one_of, optional, whole
from ..training.fitting import Schedule
from ..training.recipe import ModelRecipe, default_model
from . import frames
from .fitting import FitJob, run_fit
from .folding import with_any_source
from .queries import Queries
from .refitting import refitted
from .retiring import with_items_of
from .snapshot import Snapshot
from .sources import dataset_in
from .training import snapshot_around


class Recommender(Queries):
    """A model that works on your own ids, and remembers what each user has had.

    Ids are text; a whole number stands for its digits, in any type. Threads may share it: each call
    sees the state before an update or after it, and updates take turns.

    Args:
        model: Any of this package's, or implicit's ALS or BPR. The default is a `HybridRIR` for
            a log with times, kinds or item features, and else an `RIR`.

    Examples:
        >>> from rir_plugin import RIR
        >>> log = pd.DataFrame(
        ...     {
        ...         "user": ["ana", "ana", "ana", "bo", "bo", "cy", "cy"],
        ...         "item": ["tea", "jam", "bun", "tea", "jam", "saw", "axe"],
        ...     }
        ... )
        >>> recommender = Recommender(RIR(factors=2, random_state=0)).fit(log, show_progress=False)
        >>> recommender.recommend("bo", n=1)[["user", "rank", "item"]]
          user  rank item
        0   bo     1  bun
    """

    _chooses_model = False  # as in a pickle that lacks it
    _stopped_at: tuple[int, int] | None = None  # the epochs that early stopping chose, and had

    def __init__(self, model: Any = None) -> None:
        self._given, self._chooses_model = (
            default_model(False) if model is None else model,
            model is None,
        )
        self._fitted: Snapshot | None = None
        self._writing = Lock()

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name != "_writing"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_seen" in attributes:  # a pickle with no Snapshot
            attributes = dict(attributes)
            model, seen, ids = (attributes.pop(n, None) for n in ("model", "_seen", "_indexes"))
            pairs = ids and Interactions(seen, ids["user"].to_numpy(), ids["item"].to_numpy())
            snapshot = pairs and snapshot_around(model, Dataset(pairs, events_of(pairs), {}))
            attributes |= {"_given": model, "_fitted": snapshot}
        self.__dict__.update(attributes, _writing=Lock())

    @property
    def model(self) -> Any:
        """The model on matrices: as it was given or, after a fit, the trained copy."""
        given, snapshot = self._given, self._fitted  # in this order, since a fit may end between
        return snapshot.model if snapshot else given

    @property
    def user_ids(self) -> Ids:
        """The id of each of the model's users."""
        return self._snapshot().users.ids

    @property
    def item_ids(self) -> Ids:
        """The id of each of the model's items."""
        return self._snapshot().items.ids

    @property
    def interactions(self) -> Interactions:
        """What it was fitted on and updated with, in the model's rows and columns."""
        return self._snapshot().interactions

    @property
    def summary(self) -> Summary:
        """The model's class, and counts of what the last fit or update read, skipped and merged."""
        snapshot = self._snapshot()
        return {"model": snapshot.model_name} | snapshot.summary

    @property
    def item_features(self) -> pd.DataFrame | None:
        """A copy of the item table, or None. `attrs` counts what was empty, missing or unseen."""
        snapshot = self._snapshot()
        if snapshot.table is None:
            return None
        frame = frames.described(
            pd.DataFrame({"item": snapshot.table.items.ids}), snapshot.table.columns
        )
        frame.attrs = snapshot.table.summary | snapshot.table.coverage(
            snapshot.items.ids[snapshot.ledger.counts > 0]
        )
        return frame

    @property
    def rules(self) -> dict[str, dict[str, Any]]:
        """A copy of the stored rules, by scenario."""
        return copy.deepcopy(self._snapshot().rules)

    @classmethod
    def from_fitted(cls, model: Any, interactions: object, **options: Any) -> "Recommender":
        """Puts ids around a model that is already trained.

        Args:
            model: It is used as it is, and not copied.
            interactions: What it was trained on, as for `fit`.
            **options: Those of `read_interactions`.

        Returns:
            A fitted recommender.

        Raises:
            ValueError: If the model is not fitted, or has other numbers of users or items.
        """
        ranker = ranker_for(model)
        dataset = dataset_in(interactions, options, ranker.target, Forgotten())
        shape, given = tuple(map(ranker.count, SIDES)), dataset.interactions.matrix.shape
        if shape != given:
            raise ValueError(f"the model is fitted on a matrix of shape {shape}, not {given}")
        snapshot = snapshot_around(model, dataset)
        if dataset.events.times is None and ranker.histories():  # a refit would lose its times
            history = history_without_events(model, snapshot.ledger, None, None)
            snapshot = replace(snapshot, history=history)
        return holding(replace(snapshot, access=access_of(interactions)), cls)

    def fit(
        self,
        interactions: object,
        show_progress: bool = True,
        *,
        item_features: object = None,
        rules: object = None,
        force: bool = False,
        save_to: str | os.PathLike[str] | None = None,
        early_stopping: int | None = None,
        metric: str = "ndcg@10",
        split: str | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> "Recommender":
        """Trains a fresh copy of the model, which then is `self.model`.

        People whom this recommender has forgotten stay so, and its retired items and rules stay.

        Args:
            interactions: A file, table or matrix that `read_interactions` takes, or `Events` or
                `Interactions`.
            show_progress: Whether to show a progress bar.
            item_features: A file, a table or a `Database` with a column item, for the rules to
                read. A `HybridRIR` also learns from it, and can then recommend items that have no
                events.
            rules: As for `set_rules`, in place of those that are stored.
            force: Let that table retire over half of the items that an earlier one had, and let
                under a fifth of its events replace the model at `save_to`.
            save_to: A model file to write, as `rir fit` does. If one is there, its forgotten
                people, retired items and rules stay, and so does any update of it during the fit.
            early_stopping: Find the best epoch on a validation part, giving up after this many
                worse ones, and then fit all the data for that long. It tries up to 100 epochs, or
                `iterations` if that is more. With this or `checkpoint`, the default model is `RIR`.
            metric: What early stopping maximises. `summary` gets the best epoch and its score.
            split: Its validation part: "random", "time", "global-time" or "last". The default goes
                by time, if the log has times.
            checkpoint: A file that is saved each epoch. The same call goes on from it, and removes
                it when done.
            **options: Those of `read_interactions`.

        Returns:
            This recommender.

        Raises:
            ValueError: If the interactions can't be read, or the model is of no class above.
            OSError: If the file can't be read.
            MemoryError: If the fit would not fit in memory.
        """
        parse_metric(metric)
        if early_stopping is None and (split is not None or metric != Schedule().metric):
            raise ValueError("split and metric are for early_stopping, which is not given")
        with self._writing:
            model = self.model
            if self._stopped_at and self._stopped_at[0] == model.iterations:  # that was for its fit
                model = ModelRecipe(model).changed({"iterations": self._stopped_at[1]}).template
            schedule = Schedule(
                optional(whole(1)).validate("early_stopping", early_stopping),
                metric,
                optional(one_of(*VALIDATION_SPLITS)).validate("split", split),
                0,  # the seed of the split, as `rir fit` has it by default
                None if checkpoint is None else Path(checkpoint),
                show_progress,
            )

            def choose(dataset: Dataset, table: ItemTable | None, is_hybrid: bool) -> ModelRecipe:
                return ModelRecipe(
                    default_model(is_hybrid, model) if self._chooses_model else model
                )

            target, path = ranker_for(model).target, None if save_to is None else os.fspath(save_to)
            job = FitJob(interactions, options, target, item_features, schedule, path, force, rules)
            self._hold(run_fit(job, choose, self._fitted))
            self._stopped_at = None
            if early_stopping:
                is_alike = type(model) is type(self.model)
                given = model if is_alike else default_model(False, model)
                self._stopped_at = self.model.iterations, given.iterations
        return self

    def update(self, interactions: object, *, once: bool = True, **options: Any) -> "Recommender":
        """Adds the events that the model lacks. It never refits.

        They merge with the earlier ones as if all had come at once. It recomputes every user who
        has a new event, and an item only if it is new or has twice as many users as at the fit.

        Args:
            interactions: As for `fit`, or a server's journal. If it is empty, nothing changes.
            once: Skip the events and the files that the model has already, and count them in
                `summary`. With False, all count again.
            **options: Those of `read_interactions`. The fit's still hold, but for `min_count`.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, the model has no fold-in, or the interactions can't be
                read.
        """
        with self._writing:
            self._hold(with_any_source(self._snapshot(), interactions, options, once))
        return self

    def refit(self) -> "Recommender":
        """Trains afresh on the events that the model holds, those of its updates included.

        The settings, the target, the item table, rules, retired items and forgotten people stay.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, or does not hold all its events, as one that was saved
                by release 0.1 does not.
        """
        with self._writing:
            self._hold(refitted(self._snapshot()))
        return self

    def forget(self, users: object) -> "Recommender":
        """Removes people's ids, events and factors, and their part in every count.

        Only an event that is timed after this call brings one back, also one whom the model does
        not know yet, who gets a warning. What the items' factors have learnt stays until a `refit`.

        Args:
            users: One id or many.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, or no user would be left.
        """
        names = as_ids(users)
        with self._writing:
            snapshot = self._snapshot()
            unknown = (snapshot.users.find(names) < 0) & (
                snapshot.ledger.withheld.users.find(names) < 0
            )
            if len(names):
                self._hold(
                    snapshot.without(snapshot.history.requests_to_forget(names, time.time()))
                )
        if unknown.any():
            warnings.warn(f"the model knows nothing of {names[unknown].tolist()}", stacklevel=2)
        return self

    def set_item_features(
        self, table: object, *, force: bool = False, skip_bad_rows: bool = False
    ) -> "Recommender":
        """Replaces the table that the rules read, such as with today's stock, without a refit.

        An item that leaves the table is retired: no list holds it until a table has it again. A
        `HybridRIR` that was fitted with item features also takes in the table's descriptions.

        Args:
            table: A file or a table with a column item, or None to have no table.
            force: Let it retire over half of the items.
            skip_bad_rows: Leave out and count a file's malformed rows, in place of an error.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, or the table is bad, lacks a stored rule's column, or
                would retire too many items.
            OSError: If the file can't be read.
        """
        with self._writing:
            given = (
                None if table is None else self._snapshot().read_table(table, False, skip_bad_rows)
            )
            self._hold(with_items_of(self._snapshot(), given, table, merging=False, force=force))
        return self

    def add_items(self, table: object, *, skip_bad_rows: bool = False) -> "Recommender":
        """Adds rows to the item table, or changes them. Other rows and columns stay.

        A `HybridRIR` that was fitted with item features can recommend the new items at once. Other
        models wait for their first events, and warn of that.

        Args:
            table: A file or a table with a column item.
            skip_bad_rows: Leave out and count a file's malformed rows, in place of an error.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, or the table can't be read or does not match.
            OSError: If the file can't be read.
        """
        with self._writing:
            given = self._snapshot().read_table(table, True, skip_bad_rows)
            self._hold(with_items_of(self._snapshot(), given, table, merging=True))
        if given and (waiting := given.coverage(self.item_ids)["items_without_events"]):
            message = "can't be recommended until they have events; a HybridRIR that is fitted"
            warnings.warn(f"{waiting:,} items {message} with item features could", stacklevel=2)
        return self

    def set_rules(self, rules: object) -> "Recommender":
        """Stores rules with the model, in place of any earlier ones.

        Those of the scenario "always" hold for every list, and no request lifts them. A request
        picks another scenario by its name. They outlast updates, refits and fits.

        Args:
            rules: A dict such as `{"always": {"deny": ["i4"]}, "home": {"cap": {"brand": 2}}}`, a
                YAML or JSON file with one, or None to have no rules.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, a rule is not valid, or the item table lacks a column.
            OSError: If the file can't be read.
        """
        with self._writing:
            self._hold(self._snapshot().with_rules(stored_rules(rules)))
        return self

    def embeddings(self, side: str = "items", codes: bool | None = None) -> pd.DataFrame:
        """The model's factors or codes, with their ids.

        Args:
            side: "items" or "users".
            codes: Whether to give codes. The default is to, if the model has them.

        Returns:
            The column item or user, and then f0, f1 and so on, or the packed `code` in hex
                and any `scale`.

        Raises:
            ValueError: If it is not fitted, or the model has no codes to give.
        """
        is_items = one_of("items", "users").validate("side", side) == "items"
        return frames.embeddings(self._snapshot(), "item" if is_items else "user", codes)

    def save(self, path: File) -> None:
        """Writes one file, whole or not at all. `RIR.load` and its like open their model in it.

        A new file is no more open than the files that were read, and private if a table was.

        Args:
            path: A binary stream, or a path, which is used exactly as given.

        Raises:
            ValueError: If it is not fitted.
            OSError: If the file can't be written.
        """
        self._snapshot().save(path)

    @classmethod
    def load(cls, path: File) -> "Recommender":
        """Reads what `save` or `rir fit` wrote. It runs no code in the file.

        Args:
            path: A binary stream, or a path.

        Returns:
            A fitted recommender.

        Raises:
            ValueError: If the file is damaged, has no ids, or is of a newer format.
            OSError: If it can't be read.
        """
        return holding(Snapshot.load(path), cls)

    def _hold(self, snapshot: Snapshot) -> None:
        self._fitted, self._given = snapshot, None

    def _snapshot(self) -> Snapshot:
        if self._fitted is None:
            raise ValueError("the recommender is not fitted; call fit first")
        return self._fitted


def holding(snapshot: Snapshot, kind: type[Recommender] = Recommender) -> Recommender:
    recommender = kind(snapshot.model)
    recommender._hold(snapshot)
    return recommender


def snapshot_of(recommender: Recommender) -> Snapshot:
    return recommender._snapshot()

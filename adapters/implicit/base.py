"""implicit's interface, written once for float factors and for binary codes."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from implicit.recommender_base import RecommenderBase
from numpy.typing import NDArray
from tqdm.auto import tqdm

from rir_plugin.data.archive import Archive, File
from rir_plugin.data.memory import require_memory
from rir_plugin.data.rows import Rows
from rir_plugin.kernels.threads import thread_count
from rir_plugin.solvers.declaration import Settings, from_values, plain_values, whole
from rir_plugin.solvers.objective import Objective

from . import arguments
from .arguments import Choice, Ids, checked_choice, checked_ids, fitted_to
from .results import Ranking, append_filtered, put_first, widened

Side = Literal["users", "items"]
Callback = Callable[[int, float, float | None], object]
Loaded = TypeVar("Loaded", bound="Model")

# A recalculated item counts as the stored one of its id if it is this close to being the nearest.
_SAME_ITEM = 0.2


class Solver(Protocol):
    epochs: int

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]: ...


class Model(RecommenderBase, Settings):
    """Subclasses say how users and items are held ("vectors" below), searched and folded in."""

    iterations: int
    num_threads: int
    calculate_training_loss: bool
    _objective: Objective | None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._objective = None
        self._cache: dict[str, Any] = {}
        self.fit_callback: Callback | None = None

    def fit(
        self, user_items: Any, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        """Trains on a sparse users x items matrix, from the present state if there is one.

        `callback(epoch, seconds, loss)` runs after each epoch and may use the model; the loss is
        None without `calculate_training_loss`. An interrupted fit leaves the model as the last
        callback saw it or, with no callback, as it was before.
        """
        solver = self._start_fit(arguments.converted_rows(user_items, "user_items"))
        self._run_fit(solver, show_progress, callback or self.fit_callback)

    def _run_fit(self, solver: Solver, show_progress: bool, callback: Callback | None) -> None:
        with tqdm(
            total=self.iterations, initial=solver.epochs, disable=not show_progress
        ) as progress:
            started = time.perf_counter()
            for loss in solver.run(self.iterations, self.calculate_training_loss):
                seconds = time.perf_counter() - started
                if loss is not None:
                    progress.set_postfix(loss=loss, refresh=False)
                progress.update()
                if callback:
                    self._adopt(solver, copy=True)
                    callback(solver.epochs - 1, seconds, loss)
                started = time.perf_counter()
        if not callback:
            self._adopt(solver, copy=False)

    def recommend(
        self,
        userid: Any,
        user_items: Any,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: Any = None,
        recalculate_user: bool = False,
        items: Any = None,
    ) -> Ranking:
        """The ids and scores of the best N items, for one user or a list of them.

        `user_items` is a CSR matrix with a row for each user asked about. Filtered items come
        last, with the lowest score, and id -1 pads past the catalogue. `items` ranks only those.
        """
        users = self._asked("users", userid, "userid", recalculate_user)
        item_count = self._count("items")
        choice = checked_choice("items", items, filter_items, N, item_count)
        require_memory(16 * len(users.values) * choice.width, f"N={N} for this batch")
        history = None
        if filter_already_liked_items or recalculate_user:
            history = arguments.csr_rows(user_items, "user_items")
            history = fitted_to(history, "user_items", len(users.values), item_count)
        if history is not None and recalculate_user:
            queries = self._fold_in("users", history)
        else:
            queries = self._stored("users", users.values)
        seen = history if filter_already_liked_items else None
        found = self._best_items(queries, min(choice.width, item_count), seen, choice.allowed)
        ids, scores = widened(*found, choice.width)
        append_filtered(ids, choice, seen)
        return users.shaped(ids), users.shaped(scores)

    def similar_items(
        self,
        itemid: Any,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: Any = None,
        filter_items: Any = None,
        items: Any = None,
    ) -> Ranking:
        """The nearest items, the one asked about first. Items with no interaction are left out."""
        asked = self._asked("items", itemid, "itemid", recalculate_item)
        choice = checked_choice("items", items, filter_items, N, self._count("items"))
        if not recalculate_item:
            return self._similar("items", asked, self._stored("items", asked.values), choice)
        queries = self._fold_in("items", self._history("items", asked, item_users))
        return self._similar("items", asked, queries, choice, recalculated=True)

    def similar_users(
        self, userid: Any, N: int = 10, filter_users: Any = None, users: Any = None
    ) -> Ranking:
        """The nearest users, the one asked about first. Users with no pair are left out."""
        asked = self._asked("users", userid, "userid")
        choice = checked_choice("users", users, filter_users, N, self._count("users"))
        return self._similar("users", asked, self._stored("users", asked.values), choice)

    def recalculate_user(self, userid: Any, user_items: Any) -> NDArray:
        """Factors for these histories, one row for each id. The ids' values don't matter."""
        asked = self._asked("users", userid, "userid", new=True)
        vectors = self._fold_in("users", self._history("users", asked, user_items))
        return asked.shaped(self._as_factors(vectors))

    def recalculate_item(self, itemid: Any, item_users: Any) -> NDArray:
        """Factors for items with these users, one row for each id."""
        asked = self._asked("items", itemid, "itemid", new=True)
        vectors = self._fold_in("items", self._history("items", asked, item_users))
        return asked.shaped(self._as_factors(vectors))

    def partial_fit_users(self, userids: Any, user_items: Any) -> None:
        """Recalculates and stores these users from their whole histories. New ids add rows."""
        asked = self._asked("users", userids, "userids", new=True)
        self._store_users(asked.values, self._history("users", asked, user_items))

    def partial_fit_items(self, itemids: Any, item_users: Any) -> None:
        """Recalculates and stores these items from all their users. New ids add rows."""
        asked = self._asked("items", itemids, "itemids", new=True)
        self._store_items(asked.values, self._history("items", asked, item_users))

    def save(self, fileobj_or_path: File) -> None:
        """Writes an .npz file, which replaces an earlier one only once it is whole."""
        self._to_archive().write(fileobj_or_path)

    @classmethod
    def load(cls: type[Loaded], fileobj_or_path: File) -> Loaded:
        return cls._from_archive(Archive.read(fileobj_or_path))

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_cache": {}}

    def _to_archive(self) -> Archive:
        objective = self._objective and asdict(self._objective)
        header = {"settings": plain_values(self), "objective": objective}
        return Archive(self._saved_as, header, self._arrays())

    @classmethod
    def _from_archive(cls: type[Loaded], archive: Archive) -> Loaded:
        if archive.model_class != cls._saved_as:
            raise ValueError(f"the file holds a {archive.model_class} model, not {cls._saved_as}")
        try:
            model = from_values(cls, archive.header["settings"])
            objective = archive.header["objective"]
            model._objective = None if objective is None else Objective.checked(objective)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the model file's header is damaged: {error}") from None
        model._restore(archive)
        return model

    def _start_fit(self, rows: Rows) -> Any:
        self._check_settings()
        if not len(rows) or not rows.columns:
            raise ValueError(f"user_items has shape {len(rows), rows.columns}, with nothing to fit")
        require_memory(self._memory_to_fit(rows), "this fit")
        return self._start(rows)

    @property
    def _threads(self) -> int:
        return thread_count(whole(0).check("num_threads", self.num_threads))

    def _fitted_objective(self) -> Objective:
        if self._objective is None:
            raise ValueError("the model is not fitted; call fit first")
        return self._objective

    def _cached(self, name: str, build: Callable[[], Any]) -> Any:
        cache = self._cache
        if name not in cache:
            cache[name] = build()
        return cache[name]

    def _forget(self, side: str) -> None:
        """Drops what was derived from one side; a cached entry's name says which it needs."""
        kept = self.__dict__.get("_cache", {})
        self._cache = {name: entry for name, entry in kept.items() if side[:4] not in name}

    def _asked(self, side: Side, given: Any, name: str, new: bool = False) -> Ids:
        count = self._count(side)
        return checked_ids(given, name) if new else checked_ids(given, name, count)

    def _history(self, side: Side, asked: Ids, matrix: Any) -> Rows:
        name = "user_items" if side == "users" else "item_users"
        columns = self._count("items" if side == "users" else "users")
        return fitted_to(arguments.converted_rows(matrix, name), name, len(asked.values), columns)

    def _similar(
        self, side: Side, asked: Ids, queries: Any, choice: Choice, recalculated: bool = False
    ) -> Ranking:
        require_memory(32 * len(asked.values) * choice.width, f"N={choice.width} for this batch")
        count = self._count(side)
        active = self._cached(f"active {side}", lambda: self._active(side))
        candidates = choice.allowed
        if candidates is not None:
            candidates = candidates[active[candidates]]
        elif not active.all():
            candidates = np.flatnonzero(active).astype(np.int32)
        found = self._nearest(side, queries, min(choice.width, count), candidates)
        ids, scores = widened(*found, choice.width)

        own = asked.values
        first = own < count if choice.allowed is None else np.isin(own, choice.allowed)
        if first.any():
            own_scores = np.ones(len(own))
            if recalculated:
                stored = self._stored(side, np.where(first, own, 0))
                own_scores = self._item_similarities(queries, stored)
                first &= own_scores >= scores[:, 0] - _SAME_ITEM
            ids[first], scores[first] = put_first(
                ids[first], scores[first], own[first], own_scores[first]
            )
        return asked.shaped(ids), asked.shaped(scores)

    # What subclasses supply.

    _saved_as: str

    @abstractmethod
    def _memory_to_fit(self, rows: Rows) -> float: ...

    @abstractmethod
    def _start(self, rows: Rows) -> Solver: ...

    @abstractmethod
    def _adopt(self, solver: Any, copy: bool) -> None:
        """Takes over the solver's state; with `copy`, the solver may go on."""

    @abstractmethod
    def _count(self, side: Side) -> int:
        """Raises if the model is not fitted."""

    @abstractmethod
    def _active(self, side: Side) -> NDArray[np.bool_]: ...

    @abstractmethod
    def _stored(self, side: Side, ids: NDArray[np.int32]) -> Any: ...

    @abstractmethod
    def _fold_in(self, side: Side, rows: Rows) -> Any: ...

    @abstractmethod
    def _as_factors(self, vectors: Any) -> NDArray: ...

    @abstractmethod
    def _store_users(self, ids: NDArray[np.int32], rows: Rows) -> None: ...

    @abstractmethod
    def _store_items(self, ids: NDArray[np.int32], rows: Rows) -> None: ...

    @abstractmethod
    def _best_items(
        self, queries: Any, count: int, seen: Rows | None, candidates: NDArray[np.int32] | None
    ) -> Ranking: ...

    @abstractmethod
    def _nearest(
        self, side: Side, queries: Any, count: int, candidates: NDArray[np.int32] | None
    ) -> Ranking: ...

    @abstractmethod
    def _item_similarities(self, first: Any, second: Any) -> NDArray:
        """Row by row, from -1 to 1."""

    @abstractmethod
    def _arrays(self) -> dict[str, NDArray]: ...

    @abstractmethod
    def _restore(self, archive: Archive) -> None: ...

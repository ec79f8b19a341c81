"""implicit's interface, written once for float factors and for binary codes."""

import contextlib
import copy
from abc import abstractmethod
from dataclasses import MISSING, fields
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from ..arrays.rows import Rows, SparseMatrix
from ..arrays.state import State
from ..io.archive import Archive, File
from ..runtime.locks import Lock
from ..runtime.memory import require_memory
from ..search.index import Ranking
from ..settings import Settings, from_values, plain_values
from . import old_pickles, queries, single
from .arguments import (
    Ids,
    checked_filter,
    checked_ids,
    checked_threads,
    converted_rows,
    fitted_to,
    placeholder_ids,
)
from .capabilities import Capabilities
from .implicit_base import RecommenderBase
from .space import RankingSpace, Side, Space
from .trainer import Callback, Trainer

SomeModel = TypeVar("SomeModel", bound="Model")
_WRITING = Lock()  # so that no partial fit starts from a state that another is replacing


class Model(RecommenderBase, Settings):
    """The base of all models: implicit's interface, which checks arguments and shapes results.

    Unless it has its own `fit`, it also has what `Trainer` calls: `_memory_to_fit`, `_solver` and
    `_adopt`.
    """

    saved_as: ClassVar[str]  # its name in a model file
    capabilities: ClassVar[Capabilities] = Capabilities()
    iterations: int
    num_threads: int
    calculate_training_loss: bool

    def __post_init__(self) -> None:
        super().__post_init__()
        self._state: Any = None  # replaced whole; each subclass narrows its type
        self.fit_callback: Callback | None = None

    def __copy__(self: SomeModel) -> SomeModel:
        twin: Any = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """The state goes as a file holds it, so that a pickle names no private class."""
        attributes = dict(vars(self))
        if self._state is not None:
            with contextlib.suppress(ValueError):  # factors that were assigned need not be valid
                attributes["_state"] = self._serialised_state()
        return attributes

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        newer = {f.name: f.default for f in fields(self) if f.default is not MISSING}
        self.__dict__.update(newer | old_pickles.migrated(attributes))
        if isinstance(self._state, dict):
            self._restore(self._state)

    def fit(
        self, user_items: SparseMatrix, show_progress: bool = True, callback: Callback | None = None
    ) -> None:
        """Trains, from the present state if there is one.

        An interrupted fit leaves the model as the last callback saw it or, with no callback, as it
        was before.

        Args:
            user_items: A sparse matrix of users by items. Entries above zero are interactions.
            show_progress: Whether to show a progress bar.
            callback: Called as `callback(epoch, seconds, loss)` after each epoch, and may use the
                model. The loss is None without `calculate_training_loss`.

        Raises:
            ValueError: If the matrix is empty, corrupt or not finite, or a setting is not valid.
            TypeError: If the matrix is not sparse.
            MemoryError: If the fit would not fit in memory.
        """
        trainer = Trainer(self, converted_rows(user_items, "user_items"))
        trainer.run(show_progress, callback or self.fit_callback)

    def recommend(
        self,
        userid: ArrayLike,
        user_items: SparseMatrix | None,
        N: int = 10,
        filter_already_liked_items: bool = True,
        filter_items: ArrayLike | None = None,
        recalculate_user: bool = False,
        items: ArrayLike | None = None,
    ) -> Ranking:
        """The best items for one user or a list of them. Threads may call it at once.

        Args:
            userid: A row number, or a list of them.
            user_items: A sparse matrix with a row for each user asked about. It may be None if
                nothing is filtered or recalculated by it.
            N: How many items for each.
            filter_already_liked_items: Leave out the items in a user's row.
            filter_items: Items to leave out for every user.
            recalculate_user: Use the row, and not the stored user. Any id will then do.
            items: Rank only these. It can't be given with `filter_items`.

        Returns:
            Ids and scores, best first, with a row for each user if a list was given. Where items
                run out, the filtered ones follow with the lowest score, and then id -1.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
            MemoryError: If the result would not fit in memory.
        """
        space = self._ranking_space(not filter_already_liked_items)
        if ranking := single.best_items(
            space,
            userid,
            user_items,
            N,
            filter_already_liked_items,
            filter_items,
            recalculate_user,
            items,
        ):
            return ranking
        users = _asked(space, "user", userid, "userid", new=recalculate_user)
        item_count = space.count("item")
        among, width = checked_filter("items", items, filter_items, N, item_count)
        require_memory(16 * len(users.values) * width, f"N={N} for this batch")
        history = None
        if filter_already_liked_items or recalculate_user:
            if not issparse(user_items):  # a ValueError, as implicit's is
                raise ValueError("user_items must be a SciPy sparse matrix, such as a CSR one")
            history = converted_rows(user_items, "user_items")
            history = fitted_to(history, "user_items", len(users.values), item_count)
        if history is not None and recalculate_user:
            vectors = space.folded_in("user", history)
        else:
            vectors = space.stored("user", users.values)
        among = among._replace(excluded=history if filter_already_liked_items else None)
        return users.shaped_pair(queries.best_items(space, vectors, among, width))

    def score(self, users: ArrayLike, items: ArrayLike | None = None) -> NDArray:
        """The scores by which `recommend` ranks. Only differences within one user mean something.

        Args:
            users: A row number, or a list of them.
            items: An item or a list to score for every user, or a matrix with a row of items for
                each user. The default is all items.

        Returns:
            A score for each user and item, without the axis of either that was a single number.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space = self._space()
        asked = _asked(space, "user", users, "users")
        factors = space.as_factors(space.stored("user", asked.values))
        if items is None:
            return asked.shaped(factors @ space.as_factors(space.stored("item", slice(None))).T)
        shape = np.shape(items)
        if len(shape) > 1 and shape[:-1] != (len(factors),):
            raise ValueError(f"items must have a row for each user: {len(factors)}, not {shape}")
        ids = _asked(space, "item", np.ravel(items), "items").values
        others = space.as_factors(space.stored("item", ids))
        if len(shape) > 1:
            others = others.reshape(*shape, factors.shape[1])
            return asked.shaped(np.einsum("uk,uik->ui", factors, others))
        return asked.shaped((factors @ others.T).reshape(len(factors), *shape))

    def similar_items(
        self,
        itemid: ArrayLike,
        N: int = 10,
        recalculate_item: bool = False,
        item_users: SparseMatrix | None = None,
        filter_items: ArrayLike | None = None,
        items: ArrayLike | None = None,
    ) -> Ranking:
        """The nearest items, the one asked about first. Items with no interaction are left out.

        Args:
            itemid: An item's number, or a list of them.
            N: How many for each.
            recalculate_item: Use `item_users`, and not the stored item.
            item_users: A sparse matrix with a row of users for each item asked about.
            filter_items: Items to leave out.
            items: Rank only these. It can't be given with `filter_items`.

        Returns:
            Ids and similarities from 1 down to -1, with a row for each item if a list was given.
                Id -1 pads where items run out.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space = self._space()
        if not recalculate_item and (
            ranking := single.nearest(space, "item", itemid, N, filter_items, items)
        ):
            return ranking
        asked = _asked(space, "item", itemid, "itemid", new=recalculate_item)
        among, width = checked_filter("items", items, filter_items, N, space.count("item"))
        vectors = None
        if recalculate_item:
            vectors = space.folded_in("item", _histories(space, "item", asked, item_users))
        return asked.shaped_pair(
            queries.nearest(space, "item", asked.values, among, width, vectors, self._fold_in_noise)
        )

    def similar_users(
        self,
        userid: ArrayLike,
        N: int = 10,
        filter_users: ArrayLike | None = None,
        users: ArrayLike | None = None,
    ) -> Ranking:
        """The nearest users, the one asked about first. Users with no interaction are left out.

        Args:
            userid: A row number, or a list of them.
            N: How many for each.
            filter_users: Users to leave out.
            users: Rank only these. It can't be given with `filter_users`.

        Returns:
            Ids and similarities from 1 down to -1, with a row for each user if a list was given.
                Id -1 pads where users run out.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space = self._space()
        if ranking := single.nearest(space, "user", userid, N, filter_users, users):
            return ranking
        asked = _asked(space, "user", userid, "userid")
        among, width = checked_filter("users", users, filter_users, N, space.count("user"))
        return asked.shaped_pair(queries.nearest(space, "user", asked.values, among, width))

    def recalculate_user(self, userid: ArrayLike, user_items: SparseMatrix) -> NDArray:
        """Folds in users: their factors from their histories alone. Nothing is stored.

        Args:
            userid: A number, or a list with one for each row. The values don't matter.
            user_items: A sparse matrix with a row of items for each user.

        Returns:
            The factors, with a row for each user if a list was given.

        Raises:
            ValueError: If the model is not fitted, or the matrix has the wrong shape.
        """
        return _recalculated(self._space(), "user", userid, user_items)

    def recalculate_item(self, itemid: ArrayLike, item_users: SparseMatrix) -> NDArray:
        """Folds in items: their factors from their users alone. Nothing is stored.

        Args:
            itemid: A number, or a list with one for each row. The values don't matter.
            item_users: A sparse matrix with a row of users for each item.

        Returns:
            The factors, with a row for each item if a list was given.

        Raises:
            ValueError: If the model is not fitted, or the matrix has the wrong shape.
        """
        return _recalculated(self._space(), "item", itemid, item_users)

    def partial_fit_users(self, userids: ArrayLike, user_items: SparseMatrix) -> None:
        """Folds in users and stores them. Other threads see all of them stored, or none.

        Args:
            userids: Their row numbers. New ones grow the model.
            user_items: A sparse matrix with each one's whole history.

        Raises:
            IndexError: If an id is negative.
            ValueError: If the model is not fitted, or the matrix has the wrong shape.
            MemoryError: If an id is so large that the model would not fit in memory.
        """
        with _WRITING:
            self._state = self._storing("user", *_given(self._space(), "user", userids, user_items))

    def partial_fit_items(self, itemids: ArrayLike, item_users: SparseMatrix) -> None:
        """Folds in items and stores them. Other threads see all of them stored, or none.

        Args:
            itemids: Their numbers. New ones grow the model.
            item_users: A sparse matrix with a row of all users for each one.

        Raises:
            IndexError: If an id is negative.
            ValueError: If the model is not fitted, or the matrix has the wrong shape.
            MemoryError: If an id is so large that the model would not fit in memory.
        """
        with _WRITING:
            self._state = self._storing("item", *_given(self._space(), "item", itemids, item_users))

    def state_dict(self) -> State:
        """All that the model is, under the keys of its file (docs/reference/files.md).

        Returns:
            Settings and weights as JSON can hold them, and the model's own arrays, not copies.

        Raises:
            ValueError: If an assigned setting or factor matrix is not valid.
        """
        fitted = {"objective": None} if self._state is None else self._serialised_state()
        return {"settings": plain_values(self), **fitted}

    @classmethod
    def from_state(cls: type[SomeModel], state: State) -> SomeModel:
        """Makes a model from a `state_dict`.

        Args:
            state: It is checked. The model may share its arrays, and other keys are ignored.

        Returns:
            A model of this class.

        Raises:
            ValueError: If a part is missing, or has the wrong shape or values.
        """
        try:
            model = from_values(cls, state["settings"])
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(f"the model file's header is damaged: {error}") from None
        model._restore(state)
        return model

    def save(self, fileobj_or_path: File) -> None:
        """Writes an .npz file, which replaces an earlier one only once it is whole.

        Args:
            fileobj_or_path: A binary stream, or a path. `.npz` is added to a name that lacks it.

        Raises:
            OSError: If the file can't be written.
        """
        Archive.from_state(self.saved_as, self.state_dict()).write(fileobj_or_path)

    @classmethod
    def load(cls: type[SomeModel], fileobj_or_path: File) -> SomeModel:
        """Reads what `save` wrote, in this release or an earlier one. It runs no code in the file.

        Args:
            fileobj_or_path: A binary stream, or a path with or without `.npz`.

        Returns:
            The model.

        Raises:
            ValueError: If the file is damaged, of another class, or of a newer format.
            OSError: If it can't be read.
        """
        archive = Archive.read(fileobj_or_path)
        if archive.model_class != cls.saved_as:
            raise ValueError(f"the file holds a {archive.model_class} model, not {cls.saved_as}")
        return cls.from_state(archive.state)

    @property
    def _threads(self) -> int:
        return checked_threads(self.num_threads)

    @property
    def _fold_in_noise(self) -> float:
        """How much less similar a folded-in item may be to its stored self than to the nearest."""
        return 0.2

    def _ranking_space(self, include_seen: bool) -> RankingSpace[Any]:
        return self._space()

    def _storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> object:
        return self._space().storing(side, ids, histories)

    @abstractmethod
    def _space(self) -> Space[Any]:
        """The view of the state that answers requests. Raises if the model is not fitted."""

    @abstractmethod
    def _serialised_state(self) -> State: ...

    @abstractmethod
    def _restore(self, state: State) -> None: ...


def untrained_copy(model: SomeModel) -> SomeModel:
    """A model of the same class, with the same settings and whatever a subclass has added."""
    fresh = copy.copy(model)
    fresh._state = fresh.fit_callback = None  # a callback is written for the model that it is on
    return fresh


def with_users(model: SomeModel, kept: NDArray, item_counts: NDArray) -> SomeModel:
    """A copy with only the users in these rows, and with those counts of each item's users.

    The difference from the earlier counts would show the items of the users who are left out.
    """
    return with_state(model, state_of(model).with_users(kept, item_counts))


def quick_top_items(model: Model, user: int, seen: NDArray | None, count: int) -> Ranking | None:
    """One row of `recommend` for a stored user, or None if only `recommend` can give it."""
    if type(model).recommend is not Model.recommend:
        return None
    return single.for_stored_user(model._ranking_space(seen is None), user, seen, count)


def state_of(model: Model) -> Any:
    """The model's fitted state, which is replaced whole and never changed."""
    return model._state


def with_state(model: SomeModel, state: Any) -> SomeModel:
    """A copy of the model, with that fitted state."""
    twin = copy.copy(model)
    twin._state = state
    return twin


def _asked(
    space: RankingSpace[Any], side: Side, given: ArrayLike, name: str, new: bool = False
) -> Ids:
    return placeholder_ids(given, name) if new else checked_ids(given, name, space.count(side))


def _histories(space: Space[Any], side: Side, asked: Ids, matrix: SparseMatrix) -> Rows:
    other: Side = "item" if side == "user" else "user"
    name = f"{side}_{other}s"
    return fitted_to(converted_rows(matrix, name), name, len(asked.values), space.count(other))


def _recalculated(space: Space[Any], side: Side, ids: ArrayLike, matrix: SparseMatrix) -> NDArray:
    asked = _asked(space, side, ids, f"{side}id", new=True)
    vectors = space.folded_in(side, _histories(space, side, asked, matrix))
    return asked.shaped(space.as_factors(vectors))


def _given(
    space: Space[Any], side: Side, ids: ArrayLike, matrix: SparseMatrix
) -> tuple[NDArray[np.int32], Rows]:
    asked = checked_ids(ids, f"{side}ids")
    return asked.values, _histories(space, side, asked, matrix)

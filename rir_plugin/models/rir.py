"""RIR with float factors."""

import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays.rows import Rows, SparseMatrix
from ..arrays.state import State
from ..settings import documenting
from ..solvers.settings import RIRSettings
from ..solvers.square import SquareSolver
from ..solvers.start import memory_to_fit, start_solver
from .arguments import RESULT_COUNT, checked_ids, converted_rows, fitted_to
from .base import Model
from .capabilities import Capabilities
from .float_space import FloatSpace
from .implicit_base import MatrixFactorizationBase
from .space import NOT_FITTED, SIDES, Side, read_only
from .states import FloatState


@documenting(RIRSettings)
@dataclass(eq=False)
class RIR(Model, RIRSettings, MatrixFactorizationBase):
    """Pairwise ranking with the ranking-based implicit regulariser.

    It stands in for `implicit.als.AlternatingLeastSquares`. A score is the dot product of a row
    of `user_factors` and a row of `item_factors`.

    Args:
        {settings}

    Raises:
        ValueError: If a setting is not valid.

    Examples:
        >>> from scipy.sparse import csr_matrix
        >>> user_items = csr_matrix([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 0, 0, 1, 1]])
        >>> model = RIR(factors=2, random_state=0)
        >>> model.fit(user_items, show_progress=False)
        >>> ids, scores = model.recommend(1, user_items[1], N=1)
        >>> ids.tolist()
        [2]
    """

    saved_as = "RIR"
    capabilities = Capabilities(explains=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._state: FloatState | None = None

    @property
    def user_factors(self) -> NDArray | None:
        """A row for each user; None before a fit. It is read-only, so assign a changed copy."""
        return read_only(self._state.assigned("user")) if self._state else None

    @user_factors.setter
    def user_factors(self, factors: NDArray | None) -> None:
        self._state = (self._state or FloatState()).assigning("user", copy.copy(factors))

    @property
    def item_factors(self) -> NDArray | None:
        """A row for each item; None before a fit. It is read-only, so assign a changed copy."""
        return read_only(self._state.assigned("item")) if self._state else None

    @item_factors.setter
    def item_factors(self, factors: NDArray | None) -> None:
        self._state = (self._state or FloatState()).assigning("item", copy.copy(factors))

    @property
    def user_norms(self) -> NDArray:
        """The length of each user's factors, with 1e-10 for 0, as in implicit."""
        return self._norms("user")

    @property
    def item_norms(self) -> NDArray:
        """The length of each item's factors, with 1e-10 for 0, as in implicit."""
        return self._norms("item")

    def explain(
        self,
        userid: int,
        user_items: SparseMatrix,
        itemid: int,
        user_weights: NDArray | None = None,
        N: int = 10,
    ) -> tuple[float, list[tuple[int, float]], NDArray]:
        """Splits an item's score among the user's items.

        Args:
            userid: The user's row in `user_items`.
            user_items: The whole sparse matrix of users by items.
            itemid: The item whose score it is.
            user_weights: From an earlier call for the same history, which makes this one faster.
            N: How many of the user's items to list.

        Returns:
            The score, the largest contributions as `(item, contribution)`, and `user_weights`.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space, count = self._space(), RESULT_COUNT.validate("N", N)
        item = checked_ids(itemid, "itemid", space.count("item"))
        rows = converted_rows(user_items, "user_items")
        user = checked_ids(userid, "userid", len(rows))
        if not (user.single and item.single):
            raise ValueError("explain takes one userid and one itemid")
        row = fitted_to(rows.take(user.values), "user_items", 1, space.count("item"))
        target = space.factors("item")[itemid]
        if user_weights is None:
            user_weights = space.user_fold_in().shares(row)
        elif np.shape(user_weights) != (len(row.indices), len(target)):
            raise ValueError("user_weights did not come from explain for this user's history")
        contributions = user_weights @ target
        order = np.argsort(-contributions, kind="stable")[:count]
        best = list(zip(row.indices[order].tolist(), contributions[order].tolist(), strict=True))
        return float(contributions.sum()), best, user_weights

    def _item_factor(
        self, itemid: ArrayLike, item_users: SparseMatrix, recalculate_item: bool = False
    ) -> NDArray:
        """implicit's faiss wrapper calls this, and normalises the result in place."""
        if recalculate_item:
            return self.recalculate_item(itemid, item_users)
        return self._space().factors("item").take(np.asarray(itemid), axis=0)

    def _norms(self, side: Side) -> NDArray:
        def measure() -> NDArray:
            norms = np.linalg.norm(space.factors(side), axis=-1)
            norms[norms == 0] = 1e-10
            return norms

        space = self._space()
        return space.state.cache.get("norms", (side,), measure)

    def _space(self) -> FloatSpace:
        if self._state is None:
            raise ValueError(NOT_FITTED)
        return FloatSpace(self._state, self.dtype, self.num_threads)

    def _memory_to_fit(self, rows: Rows) -> float:
        return memory_to_fit(rows, self.factors, self.dtype.itemsize, sampled=self.loss == "logit")

    def _solver(self, rows: Rows) -> SquareSolver:
        def start(side: Side) -> NDArray | None:
            given = self._state.assigned(side) if self._state else None
            fits = given is not None and np.shape(given)[1:] == (self.factors,)
            return self._space().factors(side) if fits else None

        solver = start_solver(rows, self, *map(start, SIDES))
        facts = self._state and self._state.facts
        if facts and len(facts.user_statistics) == len(rows):  # for a fit that is resumed
            solver.statistics[:] = np.asarray(facts.user_statistics)
        return solver

    def _adopt(self, solver: SquareSolver, copy: bool) -> None:
        self._state = FloatState.from_solver(solver, copy)

    def _serialised_state(self) -> State:
        return self._space().state.serialised(self.dtype)

    def _restore(self, state: State) -> None:
        self._state = FloatState.from_serialised(state)

"""What models with binary codes share."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays.bits import unpack
from ...arrays.rows import Rows, SparseMatrix
from ...arrays.state import State
from ...solvers.codes.discrete import DiscreteSolver
from ...solvers.codes.scaled import ScaledSolver
from ...solvers.codes.start import Signs
from ...solvers.start import memory_to_fit
from ..arguments import converted_rows, fitted_to
from ..base import Model
from ..space import NOT_FITTED, SIDES, Side, Space, read_only
from ..states import CodeState, ScaledState
from .binary_space import CodeSpace
from .scaled_space import ScaledSpace


class CodeModel(Model):
    """The base of the models with binary codes. A score is equal bits less different ones."""

    bits: int
    _state: CodeState | ScaledState | None

    @property
    def user_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each user; None before a fit, and with `float_users`."""
        return self._codes("user")

    @property
    def item_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each item; None before a fit."""
        return self._codes("item")

    @property
    def user_factors(self) -> NDArray | None:
        """Floats whose dot products with `item_factors` are the scores. They are read-only."""
        return self._all_factors("user")

    @property
    def item_factors(self) -> NDArray | None:
        """Floats whose dot products with `user_factors` are the scores. They are read-only."""
        return self._all_factors("item")

    def encode_users(self, user_items: SparseMatrix) -> NDArray[np.uint8]:
        """Codes for these histories, to search another index of `item_codes` with.

        Args:
            user_items: A sparse matrix with a row of items for each user.

        Returns:
            Packed codes, a row for each.

        Raises:
            ValueError: If the model is not fitted, or the matrix has too many columns.
        """
        rows, space = converted_rows(user_items, "user_items"), self._code_space()
        return space.folded_in(
            "user", fitted_to(rows, "user_items", len(rows), space.count("item"))
        )

    def _code_space(self) -> CodeSpace:
        if isinstance(self._state, ScaledState):
            raise ValueError("with float_users, users have no codes; recalculate_user gives floats")
        if self._state is None:
            raise ValueError(NOT_FITTED)
        return CodeSpace(self._state, self._threads)

    def _space(self) -> Space[Any]:
        return self._unrefined_space()

    def _storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> object:
        return self._unrefined_space().storing(side, ids, histories)

    def _unrefined_space(self) -> CodeSpace | ScaledSpace:
        if isinstance(self._state, ScaledState):
            return ScaledSpace(self._state, self.num_threads)
        return self._code_space()

    def _codes(self, side: Side) -> NDArray[np.uint8] | None:
        if isinstance(self._state, ScaledState):
            return read_only(self._state.items.codes if side == "item" else None)
        return None if self._state is None else read_only(self._state.codes[side])

    def _all_factors(self, side: Side) -> NDArray | None:
        if self._state is None:
            return None
        space = self._space()
        return read_only(space.as_factors(space.stored(side, slice(None))))

    def _memory_to_fit(self, rows: Rows) -> float:
        return memory_to_fit(rows, self.bits, 4, copies=4)

    def _warm_start(self) -> Signs | None:
        if not isinstance(self._state, CodeState) or self._state.bits != self.bits:
            return None
        return Signs(*(unpack(self._state.codes[side], self.bits) for side in SIDES))

    def _adopt(self, solver: DiscreteSolver | ScaledSolver, copy: bool) -> None:
        self._state = (
            ScaledState.from_solver(solver)
            if isinstance(solver, ScaledSolver)
            else CodeState.from_solver(solver, copy)
        )

    @property
    def _fold_in_noise(self) -> float:
        """Bits that the data leaves open fall by chance, and of many items some come out nearer."""
        return min(max(3 / self.bits**0.5, 0.2), 0.6)

    def _serialised_state(self) -> State:
        return self._unrefined_space().state.serialised()

    def _restore(self, state: State) -> None:
        self._state = (ScaledState if "item_scales" in state else CodeState).from_serialised(state)


def with_random_ties(model: CodeModel, seed: int) -> CodeModel:
    """A copy that breaks ties at random, to measure the codes without popularity."""
    shuffled, space = copy.copy(model), model._code_space()
    priority = np.random.default_rng(seed).permutation(space.count("item"))
    shuffled._state = space.with_item_order(np.argsort(-priority).astype(np.int32))
    return shuffled

"""What models with binary codes share."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..data.bits import unpack
from ..data.rows import Rows, SparseMatrix
from ..data.state import State
from ..solvers.code_start import Signs
from ..solvers.discrete import DiscreteSolver
from ..solvers.start import memory_to_fit
from .arguments import converted_rows, fitted_to
from .base import Model
from .code_space import CodeSpace
from .space import NOT_FITTED, SIDES, Side, Space
from .states import CodeState


class CodeModel(Model):
    """A score is the number of equal bits less the number of different ones."""

    bits: int
    _state: CodeState | None

    @property
    def user_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each user; None before a fit."""
        return self._read_only("user")

    @property
    def item_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each item; None before a fit."""
        return self._read_only("item")

    @property
    def user_factors(self) -> NDArray | None:
        """Floats whose dot products with `item_factors` are the scores, made on each access."""
        return self._all_factors("user")

    @property
    def item_factors(self) -> NDArray | None:
        """Floats whose dot products with `user_factors` are the scores, made on each access."""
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
        if self._state is None:
            raise ValueError(NOT_FITTED)
        return CodeSpace(self._state, self._threads)

    def _space(self) -> Space[Any]:
        return self._code_space()

    def _space_to_store(self) -> CodeSpace:
        return self._code_space()

    def _read_only(self, side: Side) -> NDArray[np.uint8] | None:
        if self._state is None:
            return None
        view = self._state.codes[side].view()
        view.flags.writeable = False  # the search index would not notice a change
        return view

    def _all_factors(self, side: Side) -> NDArray | None:
        if self._state is None:
            return None
        space = self._space()
        return space.as_factors(space.stored(side, slice(None)))

    def _memory_to_fit(self, rows: Rows) -> float:
        return memory_to_fit(rows, self.bits, 4, copies=4)

    def _warm_start(self) -> Signs | None:
        if self._state is None or self._state.bits != self.bits:
            return None
        return Signs(*(unpack(self._state.codes[side], self.bits) for side in SIDES))

    def _adopt(self, solver: DiscreteSolver, copy: bool) -> None:
        self._state = CodeState.of(solver, copy)

    def _plain_state(self) -> State:
        return self._code_space().state.plain()

    def _restore(self, state: State) -> None:
        self._state = CodeState.from_plain(state)


def with_random_ties(model: CodeModel, seed: int) -> CodeModel:
    """For measuring what the codes alone know, without the popularity in the tie rule."""
    shuffled, space = copy.copy(model), model._code_space()
    priority = np.random.default_rng(seed).permutation(space.count("item"))
    shuffled._state = space.with_item_order(np.argsort(-priority).astype(np.int32))
    return shuffled

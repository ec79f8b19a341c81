"""Searching and folding in with binary codes, alone or re-ranked by floats."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...arrays.bits import Unpacking, unpack
from ...arrays.patched import grown
from ...arrays.rows import Rows
from ...search.codes import CodeIndex, Scanner
from ...search.refined import CodesAndFloats, RefinedIndex
from ...search.ties import most_popular_first
from ...solvers.codes.fold_in import ItemCoder, UserCoder
from ..float_space import FloatSpace
from ..space import SIDES, Cache, Side
from ..states import CodeState

Codes = NDArray[np.uint8]


@dataclass
class CodeSpace:
    """A Space of binary codes on both sides."""

    state: CodeState
    threads: int

    def count(self, side: Side) -> int:
        return len(self.state.codes[side])

    def active(self, side: Side) -> NDArray[np.bool_]:
        return self.state.cache.get("active", (side,), lambda: self.state.counts[side] > 0)

    def stored(self, side: Side, ids: NDArray | slice) -> Codes:
        return self.state.codes[side][ids]

    def folded_in(self, side: Side, histories: Rows) -> Codes:
        if side == "user":
            return self._user_coder().solve(histories, self.threads)[0]
        return self._item_coder().solve(histories, self.threads)

    def as_factors(self, vectors: Codes) -> NDArray:
        return unpack(vectors, self.state.bits)

    def ranking_index(self) -> CodeIndex:
        return CodeIndex(self._scanner("item"), self.state.bits)

    def similarity_index(self, side: Side) -> CodeIndex:
        return CodeIndex(self._scanner(side), self.state.bits, relative=True)

    def lookup(self) -> None:
        return None

    def similarity_lookup(self, side: Side) -> None:
        return None

    def item_similarities(self, first: Codes, second: Codes) -> NDArray:
        return np.mean(self.as_factors(first) * self.as_factors(second), axis=1)

    def storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> CodeState:
        state, score_sums = self.state, self.state.score_sums
        # The floats stay in step, even while re-ranking is switched off.
        floats = state.floats and FloatSpace(state.floats, np.float32, self.threads).storing(
            side, ids, histories
        )
        filler: NDArray | int = 0
        if side == "user":
            codes, sums = self._user_coder().solve(histories, self.threads)
            score_sums = grown(score_sums, ids, sums)
        else:
            # Ids skipped get the code of an item that nobody has: zeros are a code like any other.
            nobody = Rows(np.zeros(2, np.int64), np.empty(0, np.int32), histories.columns)
            codes, filler = self.folded_in(side, histories), self.folded_in(side, nobody)
        return replace(
            state,
            codes=state.codes | {side: grown(state.codes[side], ids, codes, filler)},
            counts=state.counts | {side: grown(state.counts[side], ids, histories.counts)},
            score_sums=score_sums,
            floats=floats,
            cache=state.cache.without(side),
        )

    def with_item_order(self, order: NDArray[np.int32]) -> CodeState:
        """A state in which ties go by `order`, until its items change."""
        state = replace(self.state, cache=Cache())
        state.cache.get("scanner", ("item",), lambda: Scanner(state.codes["item"], order))
        return state

    def _scanner(self, side: Side) -> Scanner:
        codes, counts = self.state.codes[side], self.state.counts[side]
        return self.state.cache.get(
            "scanner", (side,), lambda: Scanner(codes, most_popular_first(counts))
        )

    def _signs(self, side: Side) -> Unpacking:
        return Unpacking(self.state.codes[side], self.state.bits)

    def _user_coder(self) -> UserCoder:
        return self.state.cache.get(
            "fold-in",
            ("item",),
            lambda: UserCoder(self.state.objective, self._signs("item"), self.threads),
        )

    def _item_coder(self) -> ItemCoder:
        users = (self._signs("user"), self.state.counts["user"], self.state.score_sums)
        return self.state.cache.get(
            "fold-in", SIDES, lambda: ItemCoder(self._user_coder(), *users, self.threads)
        )


@dataclass
class RerankedSpace:
    """A Space that draws a shortlist by codes, and orders it by floats."""

    codes: CodeSpace
    floats: FloatSpace
    depth: int

    @property
    def threads(self) -> int:
        return self.codes.threads

    def count(self, side: Side) -> int:
        return self.codes.count(side)

    def active(self, side: Side) -> NDArray[np.bool_]:
        return self.codes.active(side)

    def stored(self, side: Side, ids: NDArray | slice) -> CodesAndFloats:
        return CodesAndFloats(self.codes.stored(side, ids), self.floats.stored(side, ids))

    def folded_in(self, side: Side, histories: Rows) -> CodesAndFloats:
        codes = self.codes.folded_in(side, histories)
        return CodesAndFloats(codes, self.floats.folded_in(side, histories))

    def as_factors(self, vectors: CodesAndFloats) -> NDArray:
        return vectors.floats

    def ranking_index(self) -> RefinedIndex:
        return RefinedIndex(self.codes.ranking_index(), self.floats.ranking_index(), self.depth)

    def similarity_index(self, side: Side) -> RefinedIndex:
        quantised, fine = self.codes.similarity_index(side), self.floats.similarity_index(side)
        return RefinedIndex(quantised, fine, self.depth)

    def lookup(self) -> None:
        return None

    def similarity_lookup(self, side: Side) -> None:
        return None

    def item_similarities(self, first: CodesAndFloats, second: CodesAndFloats) -> NDArray:
        return self.floats.item_similarities(first.floats, second.floats)

    def storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> CodeState:
        return self.codes.storing(side, ids, histories)

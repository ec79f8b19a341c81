"""Searching and folding in with float users, and items that are a scale times signs."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ...arrays.bits import pack
from ...arrays.patched import Patched, grown
from ...arrays.rows import Rows
from ...search.codes import CodeIndex, Scanner
from ...search.cosine import CosineIndex, centre_of
from ...search.scaled import ScaledIndex, SignIndex
from ...search.ties import most_popular_first
from ...solvers.basis import padded_copy
from ...solvers.codes.scaled import SampledUsers, signs_of
from ...solvers.fold_in import ItemFoldIn, UserFoldIn
from ..arguments import checked_threads
from ..space import SIDES, Lookup, Side
from ..states import ScaledState


@dataclass
class ScaledSpace:
    """A Space of float users and scaled codes, which it unpacks when they are asked for."""

    state: ScaledState
    num_threads: int

    @property
    def threads(self) -> int:
        return checked_threads(self.num_threads)

    def count(self, side: Side) -> int:
        return len(self.state.users if side == "user" else self.state.items)

    def active(self, side: Side) -> NDArray[np.bool_]:
        def find() -> NDArray:
            return np.any(state.users, axis=1) if side == "user" else state.facts.item_counts > 0

        state = self.state
        return state.cache.get("active", (side,), find)

    def stored(self, side: Side, ids: NDArray | slice) -> NDArray:
        return (self.state.users if side == "user" else self.state.items)[ids]

    def folded_in(self, side: Side, histories: Rows) -> NDArray:
        if side == "user":
            return self._user_fold_in().solve(histories, self.threads).factors
        signs, scales = self._coded(histories)
        return signs[:, : self.state.items.bits] * scales[:, None]

    def as_factors(self, vectors: NDArray) -> NDArray:
        return vectors

    def ranking_index(self) -> ScaledIndex:
        return self.state.cache.get("index", ("item",), lambda: ScaledIndex(self.state.items))

    def similarity_index(self, side: Side) -> CosineIndex | SignIndex:
        def build() -> CosineIndex | SignIndex:
            if side == "user":
                return CosineIndex(state.users, centre_of(state.users, None))
            scanner = Scanner(state.items.codes, most_popular_first(state.facts.item_counts))
            return SignIndex(CodeIndex(scanner, state.items.bits, relative=True))

        state = self.state
        return state.cache.get("cosines", (side,), build)

    def lookup(self) -> Lookup:
        return Lookup(self.ranking_index().finder.search, self.state.users, len(self.state.items))

    def similarity_lookup(self, side: Side) -> None:
        return None

    def item_similarities(self, first: NDArray, second: NDArray) -> NDArray:
        return 2 * np.mean(np.signbit(first) == np.signbit(second), axis=1) - 1

    def storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> ScaledState:
        state = replace(self.state, cache=self.state.cache.without(side))
        facts, items = state.facts, state.items
        if side == "user":
            folded, statistics = self._user_fold_in().solve(histories, self.threads)
            facts = facts._replace(
                user_statistics=Patched.with_rows(facts.user_statistics, ids, statistics)
            )
            return replace(state, users=grown(state.users, ids, folded), facts=facts)
        signs, scales = self._coded(histories)
        assert items.scales is not None
        codes = grown(items.codes, ids, pack(signs, items.bits))
        items = replace(items, codes=codes, scales=grown(items.scales, ids, scales))
        facts = facts._replace(item_counts=grown(facts.item_counts, ids, histories.counts))
        return replace(state, items=items, facts=facts)

    def _user_fold_in(self) -> UserFoldIn:
        objective, _, counts = self.state.facts
        return self.state.cache.get(
            "fold-in",
            ("item",),
            lambda: UserFoldIn(objective, self.state.items, counts, self.threads),
        )

    def _coded(self, audiences: Rows) -> tuple[NDArray, NDArray]:
        """Padded signs and scales for new items. Their users stand in for those who list them."""
        state, (objective, statistics, _), threads = self.state, self.state.facts, self.threads
        fold_in = state.cache.get(
            "fold-in", ("user",), lambda: ItemFoldIn(objective, state.users, statistics, threads)
        )
        sampled_users = state.cache.get(
            "sampled_users", SIDES, lambda: SampledUsers(state.users, len(state.items), threads)
        )
        floats = padded_copy(fold_in.solve(audiences, threads), np.float32)
        signs = signs_of(floats, state.items.bits)
        return signs, sampled_users.fit(signs, floats, audiences, threads)

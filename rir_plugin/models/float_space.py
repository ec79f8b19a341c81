"""Searching and folding in with float factors."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.patched import Matrix, Patched, grown
from ..arrays.rows import Rows
from ..search.cosine import CosineIndex, centre_of
from ..search.floats import DotIndex
from ..search.pruned import FEWEST_FACTORS, cosine_finder, dot_finder
from ..solvers.basis import Moments
from ..solvers.fold_in import ItemFoldIn, UserFoldIn, item_moments, user_moments
from .arguments import checked_threads
from .space import SIDES, Lookup, Side
from .states import FloatState, FoldInFacts


@dataclass
class FloatSpace:
    """A Space of float factors on both sides."""

    state: FloatState
    dtype: DTypeLike  # for factors that were assigned with no fit
    num_threads: int
    described: NDArray[np.bool_] | None = None  # of the first items: placed without any user

    @property
    def threads(self) -> int:
        return checked_threads(self.num_threads)

    def factors(self, side: Side) -> NDArray:
        return self.state.factors(side, self.dtype)

    def rows(self, side: Side) -> Matrix:
        return self.state.rows(side, self.dtype)

    @property
    def _has_dropped_users(self) -> bool:
        """As implicit's users do to save memory. Items and fold-in don't need them."""
        return self.state.user_factors is None and self.state.item_factors is not None

    def count(self, side: Side) -> int:
        if self._has_dropped_users:
            return len(self.rows(side))
        users, items = self.rows("user"), self.rows("item")
        if users.shape[1] != items.shape[1]:
            raise ValueError("user_factors and item_factors have different numbers of columns")
        return len(users if side == "user" else items)

    def active(self, side: Side) -> NDArray[np.bool_]:
        def find() -> NDArray:
            if side == "user" or self.state.facts is None:
                return np.any(self.factors(side), axis=1)
            is_active = self.state.facts_for("item").item_counts > 0
            if self.described is not None:
                is_active[: len(self.described)] |= self.described
            return is_active

        return self.state.cache.get("active", (side,), find)

    def stored(self, side: Side, ids: NDArray | slice) -> NDArray:
        return self.rows(side)[ids]

    def folded_in(self, side: Side, histories: Rows) -> NDArray:
        if side == "user":
            return (
                self.user_fold_in()
                .solve(histories, self.threads if len(histories) > 1 else 1)
                .factors
            )
        return self._item_fold_in().solve(histories, self.threads)

    def as_factors(self, vectors: NDArray) -> NDArray:
        return vectors

    def ranking_index(self) -> DotIndex:
        return DotIndex(self.factors("item"))

    def similarity_index(self, side: Side) -> CosineIndex:
        return self.state.cache.get(
            "cosines", (side,), lambda: CosineIndex(self.factors(side), self._centre(side))
        )

    def lookup(self) -> Lookup | None:
        return self.state.cache.get("lookup", SIDES, self._lookup)

    def _lookup(self) -> Lookup | None:
        count, items = self.count("item"), self.factors("item")
        users = items[:0] if self._has_dropped_users else self.rows("user")
        if items.shape[1] < FEWEST_FACTORS or items.dtype != users.dtype:
            return None
        finder = self.state.cache.get("finder", ("item",), lambda: dot_finder(items, self.threads))
        return Lookup(finder.search, users, count)

    def similarity_lookup(self, side: Side) -> Lookup | None:
        def build() -> Lookup | None:
            count, rows = self.count(side), self.factors(side)
            if rows.shape[1] < FEWEST_FACTORS:
                return None
            finder = cosine_finder(rows, self._centre(side), self.active(side), self.threads)
            return Lookup(finder.search, rows, count)

        return self.state.cache.get("cosine lookup", (side,), build)

    def _centre(self, side: Side) -> NDArray:
        # Shifting every item changes no ranking, so the items' origin means nothing.
        if side == "item" and self.described is not None:
            return centre_of(self.factors(side), self.state.facts_for(side).item_counts > 0)
        return centre_of(self.factors(side), self.active(side) if side == "item" else None)

    def item_similarities(self, first: NDArray, second: NDArray) -> NDArray:
        direction = self.similarity_index("item").direction
        return np.sum(direction(first) * direction(second), axis=1)

    def storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> FloatState:
        facts = self.state.facts_for(side)
        if side == "user":
            folded, statistics = self.user_fold_in(carried=True).solve(histories, self.threads)
            facts = facts._replace(
                user_statistics=Patched.with_rows(facts.user_statistics, ids, statistics)
            )
        else:
            folded = self._item_fold_in(carried=True).solve(histories, self.threads)
            facts = facts._replace(item_counts=grown(facts.item_counts, ids, histories.counts))
        return self.with_rows(side, ids, folded, facts)

    def with_rows(
        self, side: Side, ids: NDArray[np.int32], rows: NDArray, facts: FoldInFacts | None = None
    ) -> FloatState:
        factors = Patched.with_rows(self.rows(side), ids, rows)
        state = replace(self.state.assigning(side, factors), facts=facts or self.state.facts)
        sums = self.state.cache.peek("moments", (side,))
        if sums is not None and isinstance(factors, Patched):
            changed = np.unique(ids)
            old = self._moments(side, changed[changed < self.count(side)])
            new = replace(self, state=state)._moments(
                side, np.union1d(changed, np.arange(self.count(side), len(factors)))
            )
            state.cache.get("moments", (side,), lambda: sums.exchanging(old, new))
        return state

    def user_fold_in(self, carried: bool = False) -> UserFoldIn:
        def build() -> UserFoldIn:
            sums = self._carried_moments("item") if carried else None
            return UserFoldIn(objective, self.rows("item"), counts, self.threads, sums)

        objective, _, counts = self.state.facts_for("item")
        return self.state.cache.get(f"fold-in {carried}", ("item",), build)

    def _item_fold_in(self, carried: bool = False) -> ItemFoldIn:
        def build() -> ItemFoldIn:
            sums = self._carried_moments("user") if carried else None
            return ItemFoldIn(objective, self.rows("user"), statistics, self.threads, sums)

        objective, statistics, _ = self.state.facts_for("user")
        return self.state.cache.get(f"fold-in {carried}", ("user",), build)

    def _carried_moments(self, side: Side) -> Moments:
        """A side's moments, passed from state to state.

        Requests don't use them, since those of a loaded file round otherwise.
        """
        return self.state.cache.get("moments", (side,), lambda: self._moments(side, slice(None)))

    def _moments(self, side: Side, ids: NDArray | slice) -> Moments:
        objective, statistics, counts = self.state.facts_for(side)
        if side == "user":
            return user_moments(self.rows(side)[ids], statistics[ids], self.threads)
        return item_moments(objective, self.rows(side)[ids], counts[ids], self.threads)

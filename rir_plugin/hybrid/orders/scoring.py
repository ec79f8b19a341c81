"""Scores and searches the rest of a cart."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ... import kernels
from ...arrays.rows import Rows
from ...history.histories import Histories
from ...kernels.arguments import CartItems, Carts, RowBlock
from ...runtime.threads import even_blocks, run
from ...search.index import FILTERED, Filter, Ranking
from ...solvers.basis import padded_width
from ..heads import Head
from .companions import Companions
from .signals import CONTEXT, OF_ITEMS, SCALES, SIGNALS, item_values

SHORTLIST = 100  # the first stage's best with no rules, which the second stage corrects
_CARTS_AT_ONCE = 128


@dataclass(frozen=True)
class CartQueries:
    """Some carts, each with a row among some users' pasts."""

    items: Rows
    rows: NDArray[np.int32]
    pasts: RowBlock
    ages: NDArray[np.float32]

    @classmethod
    def from_histories(
        cls, carts: Rows, rows: NDArray, histories: Histories, purchases: int | None
    ) -> "CartQueries":
        """`purchases` is the target's place among the histories' kinds."""
        counts = histories.counts[:, [0, 1, 1 if purchases is None else 2 + purchases]]
        present, unit = histories.clock
        ages = (np.maximum(present - histories.times, 0) / (unit or 1)).astype(np.float32)
        pasts = RowBlock(histories.indptr, histories.items, np.ascontiguousarray(counts))
        return cls(carts, rows.astype(np.int32), pasts, ages)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, chosen: NDArray) -> "CartQueries":
        numbers = np.arange(len(self))[chosen]
        return replace(self, items=self.items.take(numbers), rows=self.rows[numbers])

    @property
    def are_known(self) -> NDArray[np.bool_]:
        return self.pasts.indptr[self.rows + 1] > self.pasts.indptr[self.rows]

    def block(self, carts: slice) -> Carts:
        return Carts(self.items.block(carts), self.rows[carts], self.pasts, self.ages)


class CartScorer:
    """The items' side of a cart's signals."""

    def __init__(self, companions: Companions) -> None:
        self.counts, table = companions.totals[:, 0], companions.table
        every = table.block(slice(0, len(table)), True)
        self.items = CartItems(every, companions.totals, item_values(companions), SCALES)

    def inputs(
        self, carts: CartQueries, ids: NDArray[np.int32], threads: int
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The signals as [carts, listed, padded signals] for a row of items each, and contexts."""
        signals = np.zeros((*ids.shape, padded_width(len(SIGNALS))), np.float32)
        contexts, ids = np.empty((len(ids), len(CONTEXT)), np.float32), np.ascontiguousarray(ids)

        def fill(block: slice) -> None:
            kernels.carts.signals(
                self.items, carts.block(block), ids[block], signals[block], contexts[block]
            )

        run(fill, even_blocks(len(ids), _CARTS_AT_ONCE), threads)
        return signals, contexts


class CartIndex:
    """An exact index by one head's score. An item's score does not depend on the filter."""

    def __init__(self, scorer: CartScorer, head: Head) -> None:
        self.scorer, self.head, self._weights = scorer, head, head.weights.astype(np.float32)
        self._biases = np.einsum("is,s->i", scorer.items.of_items, self._weights[-len(OF_ITEMS) :])
        self._by_bias = np.argsort(-self._biases, kind="stable").astype(np.int32)

    def first_stage(self, carts: CartQueries, count: int, among: Filter, threads: int) -> Ranking:
        ids, scores = np.empty((len(carts), count), np.int32), np.empty((len(carts), count), "f")
        mask = None
        if among.allowed is not None or among.denied is not None:
            mask = np.full(len(self._biases), among.allowed is None, np.uint8)
            mask[among.denied if among.allowed is None else among.allowed] = (
                among.allowed is not None
            )
        head = self._weights, self._biases, self._by_bias, mask

        def fill(block: slice) -> None:
            kernels.carts.search(
                self.scorer.items, carts.block(block), *head, ids[block], scores[block]
            )

        run(fill, even_blocks(len(ids), _CARTS_AT_ONCE), threads)
        return ids, scores

    def search(self, carts: CartQueries, count: int, among: Filter, threads: int) -> Ranking:
        if (network := self.head.network) is None:
            ids, scores = self.first_stage(carts, count, among, threads)
            return ids, np.maximum(scores, FILTERED)
        ids, scores = self.first_stage(carts, SHORTLIST, Filter(), threads)
        scores += self.corrections(carts, ids, threads)
        is_allowed = among.allows(ids) & (ids >= 0)
        scores[~is_allowed] = -np.inf
        if is_allowed.sum(axis=1).min() < count:
            # What is not on the shortlist has the least correction, and so comes after it.
            more, of_more = self.first_stage(carts, count, among, threads)
            of_more[np.arange(count) < is_allowed.sum(axis=1)[:, None]] = -np.inf
            ids, scores = (
                np.hstack([ids, more]),
                np.hstack([scores, of_more - np.float32(network.bound)]),
            )
        order = np.argsort(-scores, kind="stable")[:, :count]
        ids, scores = np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)
        return np.where(np.isinf(scores), np.int32(-1), ids), np.maximum(scores, FILTERED)

    def corrections(self, carts: CartQueries, ids: NDArray[np.int32], threads: int) -> NDArray:
        """The second stage's correction of items that are on each cart's shortlist."""
        assert self.head.network
        corrections = np.empty(ids.shape, np.float32)
        inputs = self.scorer.inputs(carts, ids, threads)
        kernels.network.corrections(self.head.network, *inputs, corrections)
        return corrections

"""Works out the signals' values for some items, and builds the index that searches by their sum."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..history.histories import MOST_KINDS, Histories
from ..history.pasts import Pasts
from ..kernels.arguments import BlendItems, Memory, UserQueries
from ..runtime.threads import even_blocks, run
from ..search.cosine import centre_of
from ..search.pruned import sketch_of
from ..solvers.basis import moments, padded_copy
from .content.descriptions import PRIOR, Content
from .index import BlendIndex
from .signals import OF_ITEMS, PERSONAL
from .signals.base import ItemStatistics

_REMEMBERED = 200  # of a history's latest items


def memory(ordered: bool) -> Memory:
    places = np.arange(_REMEMBERED)
    # The floor keeps products out of the subnormal numbers, which are slow.
    recent, lasting = (
        np.maximum(base**places, 1e-9) if ordered else places * 0 + 1 for base in (0.7, 0.95)
    )
    return Memory(recent.astype(np.float32), lasting.astype(np.float32), 300.0)


def user_queries(tastes: NDArray, histories: Histories) -> UserQueries:
    repeats = np.column_stack(
        [np.ones(len(histories.items), np.float32), np.log1p(histories.counts)]
    )
    rows = np.arange(len(tastes), dtype=np.int32)
    return UserQueries(
        padded_copy(tastes, np.float32), histories.indptr, histories.items, repeats, rows
    )


class Geometry(NamedTuple):
    """All that the signals take from the items' factors."""

    centre: NDArray
    items: BlendItems

    @classmethod
    def from_factors(
        cls, factors: NDArray, counts: NDArray, threads: int, content: Content | None = None
    ) -> "Geometry":
        count, centre = len(factors), centre_of(factors, counts > 0)
        sources = padded_copy(factors - centre, np.float32)
        lengths = np.pad(np.linalg.norm(sources, axis=1), (0, -count % 64))
        # A cold item is scored by its description, as far as it is new.
        known = None if content is None else 1 - content.newness(counts)
        sums = moments(
            sources, np.float32(1 if known is None else known) * (counts > 0), None, threads
        )
        covariance = (sums.gram / max(sums.weight, 1)).astype(np.float32)
        sources /= np.where(lengths > 0, lengths, 1)[:count, None]
        directions = sources if known is None else padded_copy(sources * known[:, None], np.float32)
        sketch = sketch_of(directions, None, np.arange(count, dtype=np.int32), threads)
        return cls(centre, BlendItems(directions, sources, lengths, covariance, sketch))


class Scorer:
    """The items' side of every signal, from which it scores any user's history."""

    def __init__(
        self,
        geometry: Geometry,
        counts: NDArray,
        pasts: Pasts,
        table: Rows,
        content: Content | None = None,
    ) -> None:
        (self.centre, self.items), self.ordered = geometry, pasts.clock.unit > 0
        self.memory, self.counts, self.content = memory(self.ordered), counts, content
        self.pasts = pasts
        self.blender = kernels.blend.Blender(
            self.items,
            table.block(slice(0, len(counts)), True),
            self.memory,
            None if content is None else content.for_kernel,
        )
        self.of_items = self._of_items(counts, [trend.totals() for trend in pasts.trends])

    def _of_items(self, counts: NDArray, sales: Sequence[NDArray]) -> NDArray[np.float32]:
        statistics = ItemStatistics(counts, sales[0], sales[1], self.ordered)
        return np.column_stack([signal.values(statistics) for signal in OF_ITEMS]).astype(
            np.float32
        )

    def score_of_nothing(self, weights: NDArray) -> float:
        """The score of an item with no events, before its description counts."""
        nothing = np.zeros(1)
        return float(self._of_items(nothing, [nothing] * 2)[0] @ weights[-len(OF_ITEMS) :])

    def with_content_weights(self, weights: NDArray) -> "Scorer":
        assert self.content
        changed = copy.copy(self)
        changed.content = replace(self.content, weights=weights)
        return changed

    def index(
        self, weights: NDArray | None, bias: float = 0.0, has_cold_items: bool = True
    ) -> BlendIndex:
        """An index by these weights or, with none, by content alone. `bias` is a new item's.

        Without `has_cold_items` it is quicker, but a search must leave those out.
        """
        weights = (
            np.zeros(len(PERSONAL) + MOST_KINDS + len(OF_ITEMS)) if weights is None else weights
        )
        biases = (self.of_items * weights[-len(OF_ITEMS) :]).sum(axis=1)
        if (content := self.content) is None or not (has_cold_items and content.cold.any()):
            return BlendIndex(self.blender, weights, biases)
        biases[: len(content)] += content.added(bias, self.counts)
        personal = content.weights.astype(np.float32), content.newness(self.counts)
        return BlendIndex(self.blender, weights, biases, personal)

    def content_values(self, users: UserQueries, ids: NDArray[np.int32], threads: int) -> NDArray:
        """The values of the descriptions' signals, shaped as `signal_values` gives them."""
        assert self.content
        values, of_items = np.zeros((*ids.shape, len(PRIOR)), np.float32), self.content.of_items

        def fill(block: slice) -> None:
            block_ids = np.ascontiguousarray(ids[block])
            self.blender.content_signals(users[block], block_ids, values[block])
            values[block, :, -of_items.shape[1] :] = (
                of_items.take(block_ids, 0, mode="clip") * (block_ids < len(of_items))[..., None]
            )

        run(fill, even_blocks(len(ids), 64), threads)
        return values

    def signal_values(
        self, users: UserQueries, ids: NDArray[np.int32], threads: int
    ) -> NDArray[np.float32]:
        """The signals' values as [users, listed, signals], for a row of items each."""
        values = np.zeros(
            (*ids.shape, len(PERSONAL) - 3 + users.repeats.shape[1] + len(OF_ITEMS)),
            np.float32,
        )

        def fill(block: slice) -> None:
            self.blender.signals(users[block], np.ascontiguousarray(ids[block]), values[block])
            values[block, :, -len(OF_ITEMS) :] = self.of_items[ids[block]]

        run(fill, even_blocks(len(ids), 64), threads)
        return values

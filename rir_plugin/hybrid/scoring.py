"""Works out the signals' values for some items, and builds the index that searches by their sum."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..history.histories import MOST_KINDS, Clock, Histories
from ..history.trend import Trend
from ..kernels.arguments import BlendItems, Memory, UserQueries
from ..runtime.memory import aligned_empty
from ..runtime.threads import even_blocks, run
from ..search.cosine import centre_of
from ..solvers.basis import moments, padded_copy, padded_width, padded_zeros
from .content.descriptions import PRIOR, Content
from .habits import HABITS
from .heads import Head
from .index import BlendIndex
from .neighbours import Neighbours
from .shelves import shelves_of
from .signals import OF_ITEMS, declared
from .signals.base import ItemStatistics
from .signals.context import context_inputs

_REMEMBERED = 200  # of a history's latest items
_LINKED = 5  # of those, the ones whose transitions count
_FAVOURITES = 200  # items that are on every shortlist, by the signals that are not personal
_SIGNALS, _CONTEXT = len(declared([])), len(context_inputs([]))  # and one more of each for a kind


def memory(clock: Clock) -> Memory:
    places, ordered = np.arange(_REMEMBERED), clock.unit > 0
    # The floor keeps products out of the subnormal numbers, which are slow.
    recent, lasting = (
        np.maximum(base**places, 1e-9) if ordered else places * 0 + 1 for base in (0.7, 0.95)
    )
    return Memory(recent.astype(np.float32), lasting.astype(np.float32), _LINKED, 300.0, *clock)


def user_queries(tastes: NDArray, histories: Histories) -> UserQueries:
    repeats = np.ones((len(histories.items), 1 + histories.counts.shape[1]), np.float32)
    for block in even_blocks(len(repeats), 1 << 16):
        repeats[block, 1:] = np.log1p(histories.counts[block])
    rows = np.arange(len(tastes), dtype=np.int32)
    if tastes.shape[1] != padded_width(tastes.shape[1]):
        tastes = padded_copy(tastes, np.float32)
    tastes = np.ascontiguousarray(tastes, np.float32)
    return UserQueries(tastes, histories.indptr, histories.items, histories.times, repeats, rows)


class Screening(NamedTuple):
    """How many candidates a list gets, and how hard they are looked for."""

    wanted: int
    screened: int  # items that get their dense signals: the best by all others
    favourites: int = _FAVOURITES
    remembered: int = _REMEMBERED


class Geometry(NamedTuple):
    """All that the signals take from the items' factors."""

    centre: NDArray
    items: BlendItems

    @classmethod
    def from_factors(
        cls, factors: NDArray, counts: NDArray, threads: int, content: Content | None = None
    ) -> "Geometry":
        centre = centre_of(factors, counts > 0)
        sources = padded_zeros(len(factors), factors.shape[1], np.float32)
        np.subtract(factors, centre, out=sources[:, : factors.shape[1]])
        lengths = np.sqrt(np.einsum("ij,ij->i", sources, sources))
        # A cold item is scored by its description, as far as it is new.
        known = None if content is None else 1 - content.newness(counts)
        sums = moments(
            sources, np.float32(1 if known is None else known) * (counts > 0), None, threads
        )
        covariance = (sums.gram / max(sums.weight, 1)).astype(np.float32)
        sources /= np.where(lengths > 0, lengths, 1)[:, None]
        directions = sources if known is None else padded_copy(sources * known[:, None], np.float32)
        rounded = aligned_empty(directions.shape, np.int8)
        for block in even_blocks(len(rounded), 2048):
            rounded[block] = np.rint(directions[block] * 127)
        return cls(centre, BlendItems(directions, sources, lengths, covariance, rounded))


class Scorer:
    """The items' side of every signal, from which it scores any user's history."""

    def __init__(
        self,
        geometry: Geometry,
        counts: NDArray,
        trends: Sequence[Trend],
        neighbours: Neighbours,
        content: Content | None = None,
    ) -> None:
        (self.centre, self.items), (table, transitions, habits) = geometry, neighbours
        self.clock, self.counts, self.content = trends[0].clock, counts, content
        self.memory = memory(self.clock)
        habits = np.empty((0, len(HABITS))) if habits is None else habits
        self.of_items = self._of_items(counts, [trend.totals() for trend in trends], habits)
        self.blender = kernels.blend.Blender(
            self.items,
            self.of_items,
            table.block(slice(0, len(counts)), True),
            transitions,
            self.memory,
            None if content is None else content.for_kernel,
        )

    def _of_items(
        self, counts: NDArray, sales: Sequence[NDArray], habits: NDArray
    ) -> NDArray[np.float32]:
        present, unit = self.clock
        habits = np.pad(habits, ((0, len(counts) - len(habits)), (0, 0)))
        by_name = dict(zip(HABITS, habits.T, strict=True))
        ages = np.maximum(present - by_name["first time"], 0) * (by_name["events"] > 0)
        statistics = ItemStatistics(
            counts, sales[0], sales[1], ages / (unit or 1), by_name, unit > 0
        )
        values = np.empty((len(counts), len(OF_ITEMS)), np.float32)
        for column, signal in enumerate(OF_ITEMS):
            values[:, column] = signal.values(statistics)
        return values

    def score_of_nothing(self, weights: NDArray) -> float:
        """The score of an item with no events, before its description counts."""
        nothing = np.zeros(1)
        values = self._of_items(nothing, [nothing] * 2, np.zeros((1, len(HABITS))))
        return float(values[0] @ weights[-len(OF_ITEMS) :])

    def with_content_weights(self, weights: NDArray) -> "Scorer":
        assert self.content
        changed = copy.copy(self)
        changed.content = replace(self.content, weights=weights)
        return changed

    def index(self, head: Head | None, has_cold_items: bool = True, threads: int = 1) -> BlendIndex:
        """An index by this head or, with none, by content alone.

        Without `has_cold_items` it is quicker, but a search must leave those out.
        """
        weights, network, bias = head or Head(np.zeros(_SIGNALS + MOST_KINDS))
        biases, personal = np.einsum("is,s->i", self.of_items, weights[-len(OF_ITEMS) :]), None
        favourites = _best_of(biases, _FAVOURITES)
        if (content := self.content) is not None and has_cold_items and content.cold.any():
            biases[: len(content)] += content.added(bias, self.counts)
            cold = np.flatnonzero(content.cold).astype(np.int32)
            personal = content.weights.astype(np.float32), content.newness(self.counts), cold
        biases = biases.astype(np.float32)
        shelves = shelves_of(biases, self.items, threads)
        return BlendIndex(self.blender, weights, biases, personal, network, favourites, shelves)

    def candidates(
        self,
        weights: NDArray,
        queries: UserQueries,
        seen: Rows | None,
        later: Rows,
        screening: Screening,
        threads: int,
    ) -> NDArray[np.int32]:
        """Good items from each query's shortlist; none if that lacks all its `later` items."""
        biases = np.einsum("is,s->i", self.of_items, weights[-len(OF_ITEMS) :].astype(np.float32))
        head = weights.astype(np.float32), biases, _best_of(biases, screening.favourites)
        ids = np.full((len(queries), screening.wanted), -1, np.int32)

        def search(block: slice) -> None:
            rows = None if seen is None else seen.block(block), later.block(block)
            depth = screening.remembered, screening.screened
            self.blender.candidates(*head, queries[block], *rows, *depth, ids[block])

        run(search, even_blocks(len(ids), 128), threads)
        return ids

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

    def inputs(
        self, users: UserQueries, ids: NDArray[np.int32], threads: int
    ) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The signals as [users, listed, padded signals] for a row of items each, and contexts."""
        signals = np.zeros((*ids.shape, padded_width(_SIGNALS + _kinds_in(users))), np.float32)
        contexts = np.empty((len(ids), _CONTEXT + _kinds_in(users)), np.float32)

        def fill(block: slice) -> None:
            block_ids = np.ascontiguousarray(ids[block])
            self.blender.signals(users[block], block_ids, signals[block], contexts[block])

        run(fill, even_blocks(len(ids), 64), threads)
        return signals, contexts

    def signal_values(
        self, users: UserQueries, ids: NDArray[np.int32], threads: int
    ) -> NDArray[np.float32]:
        """The signals' values as [users, listed, signals], for a row of items each."""
        return self.inputs(users, ids, threads)[0][..., : _SIGNALS + _kinds_in(users)]


def _best_of(values: NDArray, count: int) -> NDArray[np.int32]:
    """The places of so many of the greatest values, in linear time. The first ones win a tie."""
    if not 0 < count < len(values):
        return np.arange(min(count, len(values)), dtype=np.int32)
    least = np.partition(values, -count)[-count]
    above, level = np.flatnonzero(values > least), np.flatnonzero(values == least)
    return np.append(above, level)[:count].astype(np.int32)


def _kinds_in(users: UserQueries) -> int:
    return users.repeats.shape[1] - 3

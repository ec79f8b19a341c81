"""The item-by-item table of what shares orders."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ...arrays.rows import Rows
from ...arrays.state import State, checked_array, checked_offsets
from ...data.orders import Orders
from ...history.histories import Clock
from ...kernels import orders as order_kernels
from ...runtime.threads import row_blocks, run

KEPT = 150  # companions of an item
LARGEST_ORDER = 50  # a larger one counts as several, or the time would grow with its square
_SMALL_ORDER = 5  # lines, past which an order's weight falls
_HALF_LIFE, _SHARP_HALF_LIFE = 0.3, 0.04  # in the orders' median age
_POWER = 0.2  # of a companion's orders, which divides its claim to be kept
_CHANCE, _TOGETHER_POWER = 3.0, 0.25


class Companions(NamedTuple):
    """Each item's orders, and the shares of them that hold each of its companions.

    An order has three weights: 1; one that falls with its size; and that one, decayed by time.
    """

    table: Rows  # with uint16 [entries, 3] values: shares of 65535, by each weight
    totals: NDArray[np.float32]  # [items, 3]: its orders, by each weight
    habits: NDArray[np.float32]  # [items, 3]: its orders of the last days, its users and theirs
    orders: NDArray[np.float32]  # [3]: all orders, by each weight

    @classmethod
    def from_orders(
        cls, orders: Orders, generator: np.random.Generator, threads: int
    ) -> "Companions":
        weights = order_weights(orders, Clock.from_times(orders.times))
        sums = item_sums(orders, weights)
        lines, wholes = in_parts(orders.items, lambda entries: generator.random(len(entries)))
        table = best_companions(lines, weights[wholes], sums, slice(0, lines.columns), threads)
        return cls.from_sums(table, sums, weights.sum(axis=0, dtype=float))

    @classmethod
    def from_sums(cls, table: Rows, of_items: NDArray, of_orders: NDArray) -> "Companions":
        """Puts a table together with the `item_sums`, and the sums of all orders' weights."""
        parts = of_items[:, :3], of_items[:, 3:], of_orders[:3]
        return cls(table, *(np.ascontiguousarray(part, np.float32) for part in parts))

    def grown(self, items: int) -> "Companions":
        if not (more := items - len(self.totals)):
            return self
        totals, habits = (np.pad(part, ((0, more), (0, 0))) for part in self[1:3])
        return Companions(self.table.squared(items), totals, habits, self.orders)

    def bought_with(self, item: int) -> tuple[NDArray[np.int32], NDArray]:
        """The companions that share far more orders with it than chance gives, and by how much."""
        row = self.table.take(np.array([item]))
        mix = np.array([0, 1, 1], np.float32)
        theirs = self.totals[row.indices]
        shared = np.asarray(row.values) * (self.totals[item] / 65535)
        expected = theirs * (self.totals[item] / self.orders)
        scores = ((shared - _CHANCE * expected) * mix).sum(axis=1) / (
            (theirs * mix).sum(axis=1) + 3
        ) ** _TOGETHER_POWER
        order = np.argsort(row.indices)
        order = order[scores[order] > 0]
        return row.indices[order], scores[order]

    def serialised(self) -> State:
        parts = (
            *(getattr(self.table, name) for name in ("indptr", "indices", "values")),
            *self[1:],
        )
        return dict(zip(_KEYS, parts, strict=True))

    @classmethod
    def from_serialised(cls, state: State, items: int) -> "Companions":
        indptr, indices = checked_offsets(state, _KEYS[0], _KEYS[1], items, items)
        shares = checked_array(state, _KEYS[2], np.uint16, len(indices), 3)
        totals, habits = (checked_array(state, key, np.float32, items, 3) for key in _KEYS[3:5])
        orders = checked_array(state, _KEYS[5], np.float32, 3)
        if min(totals.min(), habits.min()) < 0 or orders.min() <= 0:
            raise ValueError("the model file is damaged: it has a negative count of orders")
        return cls(Rows(indptr, indices, items, shares), totals, habits, orders)


_KEYS = tuple(
    f"order_{name}" for name in ("indptr", "indices", "shares", "totals", "habits", "weights")
)


def order_weights(orders: Orders, clock: Clock) -> NDArray[np.float32]:
    """Each order's three weights, and one that only the orders of the last days keep."""
    by_size = np.minimum(_SMALL_ORDER / orders.items.counts, 1) ** 0.5
    decays = (clock.decay(orders.times, life).clip(1e-9) for life in (_HALF_LIFE, _SHARP_HALF_LIFE))
    weights = [np.ones(len(by_size)), by_size, *(by_size * decay for decay in decays)]
    return np.column_stack(weights).astype(np.float32)


def item_sums(orders: Orders, weights: NDArray) -> NDArray[np.float64]:
    """Each item's totals and then its habits. They add up over sets of users."""
    sums = orders.items.to_scipy().T @ np.column_stack([weights, orders.users >= 0]).astype(float)
    return np.insert(sums, 4, _user_counts(orders), axis=1)


def best_companions(
    lines: Rows, weights: NDArray, sums: NDArray, items: slice, threads: int
) -> Rows:
    """Those items' rows of the table, from all the parts of orders that hold any of them."""
    totals = np.ascontiguousarray(sums[:, :3], np.float32)
    holders, scales = lines.transposed(), (totals[:, 0] + 3) ** np.float32(-_POWER)
    counts, every_line = np.empty(lines.columns, np.int64), lines.block(slice(0, len(lines)))
    pairs = np.append(0, np.cumsum(lines.counts[holders.indices]))[holders.indptr]

    def fill(among_items: slice) -> list[NDArray]:
        block = slice(items.start + among_items.start, items.start + among_items.stop)
        room = np.minimum(np.diff(pairs[block.start : block.stop + 1]), KEPT).sum() + 1
        ids, shares = np.empty(room, np.int32), np.empty((room, 3), np.uint16)
        given = holders.block(block), every_line, weights, totals, scales, block.start, KEPT
        size = order_kernels.best_companions(*given, counts[block], ids, shares)
        return [ids[:size], shares[:size]]

    blocks = row_blocks((pairs[items.start : items.stop + 1] - pairs[items.start]) // 16, threads)
    ids, shares = map(np.concatenate, zip(*run(fill, blocks, threads), strict=True))
    return Rows(np.append(0, np.cumsum(counts[items])), ids, lines.columns, shares)


def _user_counts(orders: Orders) -> NDArray:
    users = (orders.users + 1)[orders.items.owners()]
    shape = users.max(initial=0) + 1, orders.items.columns
    pairs = csr_matrix((np.ones(len(users), bool), (users, orders.items.indices)), shape)
    return np.bincount(pairs.indices[pairs.indptr[1] :], minlength=shape[1])


def in_parts(lines: Rows, draw: Callable[[NDArray], NDArray]) -> tuple[Rows, NDArray]:
    """Deals large orders out into random parts. Returns all parts, and the order of each.

    `draw` gives a number from 0 to 1 for each of some entries.
    """
    sizes = lines.counts
    parts = -(-sizes // LARGEST_ORDER)
    wholes = np.repeat(np.arange(len(lines)), parts)
    if len(wholes) == len(lines):
        return lines, wholes
    large = np.flatnonzero(np.repeat(parts > 1, sizes))
    items = lines.indices.copy()
    items[large] = items[large[np.argsort(lines.owners()[large] + draw(large), kind="stable")]]
    places = np.arange(len(wholes)) - (np.cumsum(parts) - parts)[wholes]
    starts = lines.indptr[wholes] + places * sizes[wholes] // parts[wholes]
    return replace(lines, indptr=np.append(starts, len(items)), indices=items), wholes

"""The split for carts: a random half of each later order must predict the rest."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows
from ..data.events import Events
from ..data.id_map import IdMap
from ..data.orders import LARGEST_CART, Orders
from ..models.sessions import SessionBatch
from ..runtime.threads import even_blocks
from ..search.index import FILTERED, Ranking
from .cases import CASES_AT_ONCE, by_person, lists_after, reader_of, stored_rows
from .metrics import Figures, figures_of_lists
from .timeline import Parts, Timeline

KNOWN_USER = " known user"  # after a metric's name: with the user given; else carts are anonymous


@dataclass(frozen=True)
class CartCases:
    """Carts, each with the rest of its order."""

    train: csr_matrix
    carts: Rows
    wanted: Rows
    users: NDArray[np.int32]  # a row of `train`, or -1 for an anonymous cart
    people: NDArray[np.int32]

    @classmethod
    def from_parts(cls, parts: Parts, seed: int, most: int = LARGEST_CART) -> "CartCases":
        """A case for each later order with two known items, with its user if training has them."""
        assert parts.later is not None and parts.events is not None
        later, past = _without_begun_orders(parts.later, parts.events), parts.events
        orders = Orders.from_events(later, parts.target)
        items = IdMap(past.item_ids).find(later.item_ids)[orders.items.indices].astype(np.int32)
        lines = Rows(orders.items.indptr, items, len(past.item_ids)).where(items >= 0)
        matrix = lines.to_scipy().sorted_indices()
        orders = orders._replace(items=replace(lines, indices=matrix.indices.astype(np.int32)))
        orders = orders.take(np.flatnonzero(lines.counts > 1))
        users = np.append(IdMap(past.user_ids).find(later.user_ids), -1)[orders.users]
        people = np.where(orders.users < 0, -1 - np.arange(len(users)), orders.users)
        halves = orders.halved(np.random.default_rng([seed, 2]), most)
        return cls(
            parts.train.astype(np.float32), *halves, users.astype(np.int32), people.astype(np.int32)
        )

    def __len__(self) -> int:
        return len(self.users)

    def take(self, cases: NDArray | slice) -> "CartCases":
        numbers = np.arange(len(self))[cases]
        halves = self.carts.take(numbers), self.wanted.take(numbers)
        return CartCases(self.train, *halves, self.users[numbers], self.people[numbers])

    def in_both_ways(self) -> "CartCases":
        """Every cart as an anonymous one, and then again those of known users."""
        both = self.take(np.append(np.arange(len(self)), np.flatnonzero(self.users >= 0)))
        return replace(both, users=np.append(np.full_like(self.users, -1), both.users[len(self) :]))

    def batch(self) -> SessionBatch:
        return SessionBatch(self.users, stored_rows(self.train, self.users), self.carts)

    def lists(self, model: Any, count: int) -> Ranking:
        """Each cart's best items, which are none of its own."""
        count = min(count, self.train.shape[1])
        batches = (self.take(block).batch() for block in even_blocks(len(self), CASES_AT_ONCE))
        ids, scores = map(
            np.concatenate, zip(*(_lists(model, b, count) for b in batches), strict=True)
        )
        return ids, scores

    def figures(self, lists: Ranking, cutoffs: list[int]) -> Figures:
        """A figure for each person. Their mean is that over the carts."""
        figures = {}
        groups = [
            rows for rows in map(np.flatnonzero, (self.users < 0, self.users >= 0)) if len(rows)
        ]
        for view, rows in zip(("", KNOWN_USER), groups, strict=False):
            judged = (lists[0][rows], lists[1][rows]), self.wanted.take(rows)
            for name, values in figures_of_lists([judged], self.train.shape[1], cutoffs).items():
                is_of_all = name.startswith("coverage")
                figures[name + view] = values if is_of_all else by_person(values, self.people[rows])
        return figures

    def describe(self) -> str:
        return (
            f"{(self.users < 0).sum():,} carts, {(self.users >= 0).sum():,} of them of known users"
        )


@dataclass(frozen=True)
class Carts(Timeline):
    """Cuts at one moment, and halves each order that begins after it."""

    seed: int = 0

    def split(self, share: float) -> Parts:
        parts = super().split(share)
        if not len(cases := CartCases.from_parts(parts, self.seed)):
            raise ValueError(
                "no later order has two known items; an order is the lines with one id in "
                "--order-column, or else a user's purchases at one moment"
            )
        empty = csr_matrix(parts.train.shape)
        return parts._replace(test=empty, unknown=0, repeated=0, cases=cases.in_both_ways())


def _without_begun_orders(later: Events, past: Events) -> Events:
    """The later events, but for those of orders that have a line in training."""
    guests = later.guests
    if guests is not None and past.guests is not None:
        guests = _without_begun_orders(guests, past.guests)
    if later.order_ids is not None and past.order_ids is not None:
        users = IdMap(past.user_ids).find(later.user_ids)[later.users].astype(np.int64)
        begun = past.users.astype(np.int64) << 32 | past.order_ids
        later = later.take((later.order_ids == 0) | ~np.isin(users << 32 | later.order_ids, begun))
    return replace(later, guests=guests)


def _lists(model: Any, carts: SessionBatch, count: int) -> Ranking:
    reader = reader_of(model)
    if hasattr(reader, "top_items_for_carts") and (
        ranking := reader.top_items_for_carts(carts, count)
    ):
        return ranking
    depth = min(count + int(carts.items.counts.max()), carts.items.columns)
    ids, scores = lists_after(model, carts, depth, True)
    is_in_cart = carts.items.holds(np.arange(len(ids))[:, None], ids.clip(0)) & (ids >= 0)
    order = is_in_cart.argsort(kind="stable")[:, :count]
    scores = np.where(is_in_cart, FILTERED, scores)
    return np.take_along_axis(ids, order, 1), np.take_along_axis(scores, order, 1)

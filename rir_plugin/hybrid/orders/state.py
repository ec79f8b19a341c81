"""All that a hybrid has learnt from orders, and its stored form."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...arrays.rows import Rows
from ...arrays.state import State, checked_array
from ...data.events import Events
from ...data.orders import Orders
from ..heads import Head, listed_names, network_in, serialised_network
from ..settings import SECOND_STAGE
from ..signals import in_order
from ..task import Task
from .companions import Companions
from .learning import CartHeads, CartTask, learnt_cart_heads
from .signals import CONTEXT, SIGNALS

_NAMES = [signal.name for signal in SIGNALS]
_LEAST_SHARE = 0.2  # of the lines, that must be in orders of several
_MANY_EVENTS, _MANY_ORDERS = 50_000, 2000


class OrderState(NamedTuple):
    """The companions of each item, and the heads that score a cart."""

    companions: Companions
    heads: CartHeads
    purchases: int | None  # the target's place among the model's kinds

    def grown(self, items: int) -> "OrderState":
        return self._replace(companions=self.companions.grown(items))

    def serialised(self) -> State:
        state = self.companions.serialised() | {
            "cart_signals": _NAMES,
            "cart_context": list(CONTEXT),
            "cart_purchases": self.purchases,
            "cart_weights": np.array([head.weights for head in self.heads]),
        }
        for row, head in enumerate(self.heads):
            state |= serialised_network(head.network, f"cart_network{row}")
        return state

    @classmethod
    def from_serialised(cls, state: State, items: int, kinds: int) -> "OrderState":
        signals, context = (
            listed_names(state, f"cart_{key}") or [] for key in ("signals", "context")
        )
        weights = checked_array(state, "cart_weights", np.float64, 2, len(signals))
        heads = CartHeads._make(
            Head(
                in_order(weights[row], signals, _NAMES),
                network_in(state, f"cart_network{row}", (signals, _NAMES), (context, CONTEXT)),
            )
            for row in range(2)
        )
        if (purchases := state.get("cart_purchases")) is not None and not (
            type(purchases) is int and 0 <= purchases < kinds
        ):
            raise ValueError("the model file's header is damaged: cart_purchases is no kind")
        return cls(Companions.from_serialised(state, items), heads, purchases)


def learnt_from_orders(
    task: Task,
    events: Events | None,
    companions: Callable[[Orders, float], Companions],
    generator: np.random.Generator,
) -> OrderState | None:
    """`companions` counts the table from the orders before a time, which may be infinity."""
    orders = None if task.leaves_out("orders") else orders_to_learn(events, task.rows, task.target)
    if orders is None:
        return None
    purchases = None if task.target is None else task.kinds.index(task.target)
    sizes, has_second_stage = (len(task.rows), len(task.kinds)), not task.leaves_out(SECOND_STAGE)
    of_carts = CartTask(
        orders, task.log, *sizes, purchases, has_second_stage, task.threads, companions
    )
    heads = learnt_cart_heads(of_carts, generator)
    return OrderState(companions(orders, np.inf), heads, purchases)


def of_purchases(events: Events, rows: Rows) -> Events:
    """The events without low ratings, which are no purchases."""
    return events.take(rows.holds(events.users, events.items)) if events.are_ratings else events


def orders_to_learn(events: Events | None, rows: Rows, target: str | None) -> Orders | None:
    """The log's orders, or None where they say little, as among clicks that each have a moment."""
    if events is None or (events.times is None and events.order_ids is None):
        return None
    events = of_purchases(events, rows)
    if events.order_ids is None and events.guests is None and len(events) > _MANY_EVENTS:
        # A sample of the users tells a log of clicks, in a fraction of the time.
        sizes = Orders.from_events(events.take(events.users % 16 == 0), target).items.counts
        if sizes[sizes > 1].sum() < _LEAST_SHARE / 4 * sizes.sum() and len(sizes) > _MANY_ORDERS:
            return None
    orders = Orders.from_events(events, target)
    sizes = orders.items.counts
    least = 0 if events.order_ids is not None else _LEAST_SHARE * sizes.sum()
    is_one_moment = events.order_ids is None and len(sizes) and orders.times[0] == orders.times[-1]
    return orders if sizes[sizes > 1].sum() > least and not is_one_moment else None

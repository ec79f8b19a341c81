"""A hybrid's fit: the heads on held-out events, and beside that the signals on all events."""

from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from ..arrays.rows import Rows
from ..data.cuts import are_places
from ..data.events import Events
from ..data.kinds import Kinds, Meaning, chosen_target, meaning_of
from ..features.encoder import fitted_coders
from ..features.kinds import Columns, kinds_of
from ..history.histories import MOST_KINDS
from ..runtime.locks import Lock
from .content.descriptions import Content
from .content.hiding import Features
from .heads import Heads
from .learning import Task, in_turn_if_large, learnt_heads
from .orders.companions import Companions
from .orders.learning import CartTask, learnt_cart_heads
from .orders.state import OrderState, orders_to_learn
from .parts import Parts, training_log
from .settings import SECOND_STAGE, HybridSettings
from .signals import declared


class HybridFit(NamedTuple):
    """The result of a hybrid's fit."""

    parts: Parts
    kinds: list[str]
    heads: Heads
    content: Content | None
    orders: OrderState | None


class _ItemTable:
    """An item table that is encoded by the first of two threads to need it."""

    def __init__(self, columns: Columns | None, settings: HybridSettings) -> None:
        self._encoded, self._encoding = cache(partial(_features, columns, settings)), Lock()

    @property
    def features(self) -> Features | None:
        with self._encoding:
            return self._encoded()


def fit_hybrid(
    rows: Rows, events: Events | None, settings: HybridSettings, columns: Columns | None
) -> HybridFit:
    generator = np.random.default_rng(settings.random_state)
    (kinds, target), table = _kinds(events, settings.target), _ItemTable(columns, settings)
    log = training_log(rows, events, kinds, target, generator)
    has_places = events is not None and are_places(events.times, events.users)
    task = Task(rows, log, kinds, target, has_places, settings)
    tilt = task.with_setting("tilt", np.zeros(len(declared(kinds))))

    def whole() -> tuple[Parts, Content | None]:
        features, parts = table.features, Parts.fitted(rows, log, len(kinds), settings)
        return parts, features and features.content(parts.taste)[0]

    # Side by side, since each has steps that use one core.
    (heads, content_weights), orders, (parts, content) = in_turn_if_large(
        task,
        [partial(learnt_heads, task, lambda: table.features, generator)],
        [partial(_from_orders, task, events), whole],
    )
    heads = {kind: head._replace(weights=head.weights + tilt) for kind, head in heads.items()}
    if content and content_weights is not None:
        content = replace(content, weights=content_weights)
    return HybridFit(parts, kinds, heads, content, orders)


def _from_orders(task: Task, events: Events | None) -> OrderState | None:
    if (
        task.leaves_out("orders")
        or (orders := orders_to_learn(events, task.rows, task.target)) is None
    ):
        return None
    # Seeded apart, so that the other lists are the same with orders and without.
    seed = task.settings.random_state
    generator = np.random.default_rng(None if seed is None else [seed, 1])
    purchases = None if task.target is None else task.kinds.index(task.target)
    sizes = len(task.rows), len(task.kinds)
    of_carts = CartTask(
        orders, task.log, *sizes, purchases, not task.leaves_out(SECOND_STAGE), task.threads
    )
    heads = learnt_cart_heads(of_carts, generator)
    return OrderState(Companions.from_orders(orders, generator, task.threads), heads, purchases)


def _features(columns: Columns | None, settings: HybridSettings) -> Features | None:
    if columns is None or "content" in settings.without.split("+"):
        return None
    features = Features(*fitted_coders(columns, kinds_of(columns, settings.feature_kinds)))
    return features if features.coders else None


def _kinds(events: Events | None, given: str | None) -> tuple[list[str], str | None]:
    """The kinds that get a signal of their own, and the target."""
    if events is None or events.kinds is None:
        return [], chosen_target((), given)
    codes, names = Kinds.from_names(events.kinds)
    target = chosen_target(names, given)
    counts = {
        name: count
        for name, count in zip(names, np.bincount(codes, None, len(names)).tolist(), strict=True)
        if name == target or (count and meaning_of(name) < Meaning.UNDO and (name or not target))
    }
    ranked = sorted(counts, key=lambda kind: (kind != target, -counts[kind], kind))
    return sorted(ranked[:MOST_KINDS]) if len(ranked) > 1 or target is not None else [], target

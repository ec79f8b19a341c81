"""A hybrid's fit: the heads on held-out events, and beside that the signals on all events."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from ..arrays.rows import Rows
from ..data.events import Events
from ..data.orders import Orders
from ..features.encoder import fitted_coders
from ..features.kinds import Columns, kinds_of
from ..history.histories import Histories
from ..history.pasts import Pasts
from ..models.states import FloatState
from ..runtime.locks import Lock
from .content.descriptions import Content
from .content.hiding import Features
from .cuts import LocalCutter
from .learning import learnt_heads, lessons_of
from .orders.companions import Companions
from .orders.state import OrderState, learnt_from_orders
from .parts import GrowingTaste, Taste, neighbours_in
from .settings import HybridSettings
from .signals import declared
from .state import HybridState
from .task import Task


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
) -> HybridState:
    generator, table = np.random.default_rng(settings.random_state), _ItemTable(columns, settings)
    task = Task.from_events(rows, events, settings, generator)
    tilt = task.with_setting("tilt", np.zeros(len(declared(task.kinds))))

    def learnt() -> list:
        taste = GrowingTaste(settings)
        # In a list, so that they are gone once the heads are learnt.
        lessons = [lessons_of(task, LocalCutter(task, taste, columns is not None), generator)]
        return task.in_stages(
            [lambda: learnt_heads(task, lessons.pop(), lambda: table.features, generator)],
            [partial(finished, taste)],
        )

    def finished(taste: GrowingTaste) -> tuple[FloatState, Content | None]:
        solver, features = taste.finished(task.rows), table.features
        content = features and features.content(Taste.from_solver(solver))[0]
        return FloatState.from_solver(solver, False), content

    def pasts_of_all() -> Pasts:
        histories = Histories.from_log(task.log, len(task.kinds), task.clock)
        return Pasts.from_histories(histories, rows.columns)

    of_learning, orders, neighbours, pasts = task.in_stages(
        [learnt],
        [partial(_from_orders, task, events)],
        [partial(neighbours_in, settings, task.log, rows.columns, task.clock)],
        [pasts_of_all],
    )
    (heads, content_weights), (taste, content) = of_learning
    heads = {kind: head._replace(weights=head.weights + tilt) for kind, head in heads.items()}
    state = HybridState(taste, pasts, neighbours, task.kinds, heads, None, orders, True)
    if not content:
        return state
    if content_weights is not None:
        content = replace(content, weights=content_weights)
    return state.with_content(content, np.arange(len(content)))


def _from_orders(task: Task, events: Events | None) -> OrderState | None:
    # Seeded apart, so that the other lists are the same with orders and without.
    seed = task.settings.random_state
    generator = np.random.default_rng(None if seed is None else [seed, 1])

    def companions(orders: Orders, _: float) -> Companions:
        return Companions.from_orders(orders, generator, task.threads)

    return learnt_from_orders(task, events, companions, generator)


def _features(columns: Columns | None, settings: HybridSettings) -> Features | None:
    if columns is None or "content" in settings.without.split("+"):
        return None
    features = Features(*fitted_coders(columns, kinds_of(columns, settings.feature_kinds)))
    return features if features.coders else None

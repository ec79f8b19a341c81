"""What the signals are computed from: the taste, the histories and the neighbours."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.events import Events
from ..history.histories import Clock, Histories, UserLog
from ..runtime.threads import thread_count
from ..solvers.objective import Objective
from ..solvers.square import SquareSolver
from ..solvers.start import Reached, continued_solver, start_solver
from .neighbours import Neighbours, count_neighbours
from .settings import HybridSettings
from .task import training_log

_UNORDERED_WINDOW = 5  # times the setting: with no order, pairs far apart say as much


class Taste(NamedTuple):
    """The items' side of a fitted taste."""

    factors: NDArray
    counts: NDArray[np.int64]  # of each item's users
    objective: Objective
    threads: int

    @classmethod
    def from_solver(cls, solver: SquareSolver) -> "Taste":
        factors, problem = solver.item_factors[:, : solver.factors], solver.problem
        return cls(factors, problem.item_counts, problem.objective, solver.threads)


class Parts(NamedTuple):
    """The taste, the histories and the neighbours of some events."""

    taste: Taste
    histories: Histories
    neighbours: Neighbours


class GrowingTaste:
    """Fits the taste at each cut, the earliest first, and then on all events.

    Each fit goes on from the one before, so no cut learns from what came after it.
    """

    def __init__(self, settings: HybridSettings) -> None:
        self._settings, self._epochs = settings, 0
        self._latest: Reached | None = None

    def at_cut(self, rows: Rows, epochs: int, users: NDArray) -> tuple[Taste, NDArray]:
        """The items' side and these users' factors, after about so many epochs in all."""
        epochs = max(min(epochs, self._settings.iterations) - self._epochs, 1)
        solver = self._going_on(rows)
        for _ in range(epochs - 1):
            solver.epoch()
        ended, self._epochs = solver.ended_for(users), self._epochs + epochs
        self._latest = Reached.by(solver)
        return Taste.from_solver(ended), ended.user_factors[:, : ended.factors]

    def finished(self, rows: Rows) -> SquareSolver:
        solver = self._going_on(rows)
        for _ in solver.run(last_epochs(self._settings.iterations, self._epochs), with_loss=False):
            pass
        self._latest = None
        return solver

    def _going_on(self, rows: Rows) -> SquareSolver:
        if self._latest is None:
            return start_solver(rows, self._settings)
        return continued_solver(self._latest, rows, self._settings)


def last_epochs(iterations: int, spent: int) -> int:
    """The epochs on all events: those that the cuts have left, and at least half."""
    return max(iterations - spent, -(-iterations // 2))


def neighbours_of(rows: Rows, events: Events, settings: HybridSettings) -> Neighbours:
    """The neighbours that a fit would count."""
    log, _, times = training_log(
        rows, events, [], None, np.random.default_rng(settings.random_state)
    )
    return neighbours_in(settings, log, rows.columns, Clock.from_times(times))


def window_of(settings: HybridSettings, clock: Clock) -> int:
    return settings.window * (1 if clock.unit else _UNORDERED_WINDOW)


def neighbours_in(
    settings: HybridSettings,
    log: UserLog,
    items: int,
    clock: Clock,
    only: NDArray | None = None,
    with_transitions: bool = True,
) -> Neighbours:
    """As `count_neighbours`, by the settings."""
    shape = items, clock.unit > 0, window_of(settings, clock), settings.neighbours
    return count_neighbours(log, *shape, thread_count(settings.num_threads), only, with_transitions)

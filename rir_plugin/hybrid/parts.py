"""What the signals are computed from: the taste, the histories and the neighbours."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, checked_rows
from ..data.events import Events
from ..history.histories import Clock, Histories, Log
from ..history.pasts import Pasts
from ..kernels.arguments import UserQueries
from ..runtime.threads import thread_count
from ..solvers.square import SquareSolver
from ..solvers.start import start_solver
from . import scoring
from .neighbours import Neighbours, count_neighbours
from .settings import HybridSettings

_UNORDERED_WINDOW = 5  # times the setting: with no order, pairs far apart say as much


class Parts(NamedTuple):
    """The taste, the histories and the neighbours of some events."""

    taste: SquareSolver
    histories: Histories
    neighbours: Neighbours

    @classmethod
    def fitted(cls, rows: Rows, log: Log, kinds: int, settings: HybridSettings) -> "Parts":
        taste, clock = start_solver(rows, settings), Clock.from_times(log.times)
        for _ in taste.run(settings.iterations, with_loss=False):
            pass
        neighbours = _neighbours(rows, log, clock, settings)
        return cls(taste, Histories.from_log(log, len(rows), kinds, clock), neighbours)

    @staticmethod
    def for_some_users(
        rows: Rows, log: Log, kinds: int, settings: HybridSettings, users: NDArray
    ) -> tuple[scoring.Scorer, UserQueries]:
        """What `fitted` gives as those users' queries, and a scorer that serves them alone."""
        taste, clock = start_solver(rows, settings), Clock.from_times(log.times)
        for _ in range(settings.iterations - 1):
            taste.epoch()
        taste.last_epoch_for(users)
        histories = Histories.from_log(log, len(rows), kinds, clock)
        theirs = histories.take(users)
        neighbours = _neighbours(rows, log, clock, settings, theirs.items)
        tastes = taste.user_factors[:, : taste.factors]
        return Parts(taste, histories, neighbours).scorer(), scoring.user_queries(tastes, theirs)

    def scorer(self) -> scoring.Scorer:
        taste, counts = self.taste, self.taste.problem.item_counts
        factors = taste.item_factors[:, : taste.factors]
        geometry = scoring.Geometry.from_factors(factors, counts, taste.threads)
        pasts = Pasts.from_histories(self.histories, len(counts))
        return scoring.Scorer(geometry, counts, pasts, self.neighbours)

    def user_queries(self) -> UserQueries:
        tastes = self.taste.user_factors[:, : self.taste.factors]
        return scoring.user_queries(tastes, self.histories)


def training_log(
    rows: Rows,
    events: Events | None,
    kinds: list[str],
    target: str | None,
    generator: np.random.Generator,
) -> Log:
    """The events of the pairs that train. A pair with none counts as one of the first."""
    log = Log.from_pairs(rows.indices[:0], rows.indices[:0], 0.0)
    if events is not None:
        log = Log.from_events(events, kinds, 0.0, target)
    owners, logged = rows.owners(), pairs_of(log, rows)
    if not (
        np.array_equal(logged.indptr, rows.indptr) and np.array_equal(logged.indices, rows.indices)
    ):
        log = log.take(rows.holds(log.users, log.items))
        lacking = ~logged.holds(owners, rows.indices)
        first = Log.from_pairs(
            owners[lacking], rows.indices[lacking], log.times[0] if len(log.times) else 0.0
        )
        log = first.then(log)
    return (
        log if Clock.from_times(log.times).unit else log.take(generator.permutation(len(log.users)))
    )


def pairs_of(log: Log, like: Rows) -> Rows:
    entries = np.ones(len(log.users), bool), (log.users, log.items)
    return replace(
        checked_rows(csr_matrix(entries, (len(like), like.columns)), "the events"), values=None
    )


def neighbours_of(rows: Rows, events: Events, settings: HybridSettings) -> Neighbours:
    """The neighbours that a fit would count."""
    log = training_log(rows, events, [], None, np.random.default_rng(settings.random_state))
    return _neighbours(rows, log, Clock.from_times(log.times), settings)


def _neighbours(
    rows: Rows, log: Log, clock: Clock, settings: HybridSettings, only: NDArray | None = None
) -> Neighbours:
    window = settings.window * (1 if clock.unit else _UNORDERED_WINDOW)
    shape, threads = (len(rows), rows.columns), thread_count(settings.num_threads)
    return count_neighbours(log, shape, clock.unit > 0, window, settings.neighbours, threads, only)

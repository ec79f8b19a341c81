"""What a hybrid's fit is given, and what its settings make of the signals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.cuts import are_places, count_before_cut, increasing
from ..data.events import Events
from ..data.kinds import Kinds, Meaning, chosen_target, meaning_of
from ..history.histories import MOST_KINDS, Clock, Log, UserLog
from ..runtime.memory import MANY_EVENTS, return_freed_memory
from ..runtime.threads import run, thread_count
from ..solvers.objective import Objective
from .heads import HORIZONS, NEXT, PERIOD, ListKind
from .second_stage import Inputs
from .settings import HybridSettings
from .signals import declared
from .signals.context import context_inputs

SHARE = 0.1  # of the events, between two cuts
_CUTS = 3
_NO_REPEATS = 0.002  # of the events: under it, too few to learn from
_NEVER_AGAIN = -20.0  # the weight of having had an item, in such a log
_NOT_FOR_PERIODS = ("starts histories", "ends histories")


class Moment(NamedTuple):
    """Where a log is cut by time."""

    time: float  # of the first event after the cut; infinity if there is none
    clock: Clock  # of the events before it


@dataclass(frozen=True)
class Task:
    """What a fit is given."""

    rows: Rows
    log: UserLog
    entries: NDArray[np.int32]  # of `rows`, for each event
    clock: Clock
    moments: list[Moment]  # the latest first
    kinds: list[str]
    target: str | None
    has_places: bool  # its times only count each user's events
    settings: HybridSettings
    first_times: NDArray[np.float64] | None = None  # of each item, if the log is a sample

    @classmethod
    def from_events(
        cls,
        rows: Rows,
        events: Events | None,
        settings: HybridSettings,
        generator: np.random.Generator | None,
        kind_counts: dict[str, int] | None = None,
    ) -> "Task":
        """If the events are a sample, `kind_counts` counts each kind in the whole log."""
        kinds, target = _kinds(kind_counts or _kind_counts(events), settings.target)
        threads = thread_count(settings.num_threads)
        log, entries, times = training_log(rows, events, kinds, target, generator, threads)

        def moment(tenths: int) -> Moment:
            count = count_before_cut(times, tenths * SHARE)
            return Moment(times[count:][:1].min(initial=np.inf), Clock.from_times(times[:count]))

        moments = run(moment, range(1, _CUTS + 1), threads)
        has_places = events is not None and are_places(events.times, events.users)
        if not Objective.shaped_by(settings).has_confidences:
            rows = replace(rows, values=None)
        clock = Clock.from_times(times)
        return cls(rows, log, entries, clock, moments, kinds, target, has_places, settings)

    @property
    def threads(self) -> int:
        return thread_count(self.settings.num_threads)

    @property
    def horizons(self) -> tuple[str, ...]:
        if not self.clock.unit:
            return (PERIOD,)
        return (NEXT,) if self.has_places else HORIZONS

    def together(self, *jobs: Callable[[], Any]) -> list[Any]:
        """Runs jobs side by side, since each has steps that use one core."""
        return run(lambda job: job(), jobs, self.threads)

    @property
    def is_large(self) -> bool:
        return len(self.log.items) >= MANY_EVENTS

    def in_stages(self, *stages: Sequence[Callable[[], Any]]) -> list[Any]:
        """As `together`. On a large log, each stage's memory is free before the next one starts."""
        if not self.is_large:
            return self.together(*(job for stage in stages for job in stage))
        results = []
        for stage in stages:
            return_freed_memory()
            results += self.together(*stage)
        return results

    def leaves_out(self, group: str) -> bool:
        return group in self.settings.without.split("+")

    def inputs(self, kind: ListKind) -> Inputs:
        """The inputs that may have a weight in such a list."""
        # With a target, an item that was only looked at is new, and those looks say much.
        has_repeats = kind != (PERIOD, False) or self.target is not None
        is_used = {
            signal.name: not self.leaves_out(signal.group)
            and not (signal.name == "age" and self.has_places)
            and not (signal.name in _NOT_FOR_PERIODS and kind.horizon == PERIOD)
            and not (signal.group == "transitions" and kind.horizon == PERIOD)
            for signal in declared(self.kinds)
        }
        of_context = [is_used.get(part.signal or "", True) for part in context_inputs(self.kinds)]
        of_signals = [
            is_used[signal.name] and (has_repeats or signal.group not in ("repeats", "kinds"))
            for signal in declared(self.kinds)
        ]
        return Inputs(np.array(of_signals), np.array(of_context))

    def prior(self, kind: ListKind) -> NDArray[np.float64]:
        """The weights before any is fitted, with NaN for those that the first stage lacks."""
        signals = declared(self.kinds)
        names, column = [signal.name for signal in signals], 2
        if kind.horizon == PERIOD:
            column = int(kind.include_seen or self.target is not None)
        weights = np.array([signal.prior[column] for signal in signals], float)
        repeats = 1 - len(self.rows.indices) / max(len(self.log.items), 1)
        if kind.horizon == NEXT and repeats < _NO_REPEATS and len(self.log.items) > 1 / _NO_REPEATS:
            weights[names.index("had")] = _NEVER_AGAIN
        return self.with_setting("blend", weights)

    def with_setting(self, setting: str, weights: NDArray) -> NDArray[np.float64]:
        """The weights, with the numbers that a setting gives for the signals that it names."""
        signals = declared(self.kinds)
        names, weights = [signal.name for signal in signals], weights.copy()
        for name, weight in (getattr(self.settings, setting) or {}).items():
            if name not in names:
                raise ValueError(f"{setting} names {name!r}, but the signals are {names}")
            weights[names.index(name)] = weight
        return np.where([self.leaves_out(signal.group) for signal in signals], 0, weights)


def training_log(
    rows: Rows,
    events: Events | None,
    kinds: list[str],
    target: str | None,
    generator: np.random.Generator | None,
    threads: int = 1,
) -> tuple[UserLog, NDArray[np.int32], NDArray[np.float64]]:
    """The events of the pairs that train, their entries, and their times in order.

    A pair with no event counts as one of the first. A generator shuffles events with no order.
    """
    log = Log.from_pairs(rows.indices[:0], rows.indices[:0], 0.0)
    if events is not None:
        log = Log.from_events(events, kinds, 0.0, target)
    by_user = log.by_user(len(rows), threads)
    entries, is_logged = by_user.entries_in(rows), np.zeros(len(rows.indices) + 1, bool)
    is_logged[entries] = True
    if is_logged[-1] or not is_logged[:-1].all():
        log, lacking = log.take(rows.holds(log.users, log.items)), rows.where(~is_logged[:-1])
        start = log.times.min() if len(log.times) else 0.0
        log = Log.from_pairs(lacking.owners(), lacking.indices, start).then(log)
    if generator and (not len(log.times) or log.times.min() == log.times.max()):
        log = log.take(generator.permutation(len(log.users)))
    elif is_logged[:-1].all() and not is_logged[-1]:
        return by_user, entries, increasing(log.times)
    by_user = log.by_user(len(rows), threads)
    return by_user, by_user.entries_in(rows), increasing(log.times)


def _kind_counts(events: Events | None) -> dict[str, int]:
    if events is None or events.kinds is None:
        return {}
    codes, names = Kinds.from_names(events.kinds)
    return dict(zip(names, np.bincount(codes, None, len(names)).tolist(), strict=True))


def _kinds(every: dict[str, int], given: str | None) -> tuple[list[str], str | None]:
    """The kinds that get a signal of their own, and the target."""
    target = chosen_target(list(every), given)
    counts = {
        name: count
        for name, count in every.items()
        if name == target or (count and meaning_of(name) < Meaning.UNDO and (name or not target))
    }
    ranked = sorted(counts, key=lambda kind: (kind != target, -counts[kind], kind))
    return sorted(ranked[:MOST_KINDS]) if len(ranked) > 1 or target is not None else [], target

"""Learns the hybrid's heads, from events that signals built on the earlier ones must predict."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.cuts import later_events
from ..history.histories import Clock, Log
from ..kernels.arguments import UserQueries
from ..runtime.threads import run, thread_count
from .content.hiding import Features, with_hidden_items, without_cold_items
from .content.weights import Trial
from .heads import HORIZONS, NEXT, PERIOD, Head, Heads, ListKind, list_kinds
from .held_out import SHARE, NextCases, held_out, next_cases
from .lists import SampledLists, sampled_lists
from .parts import Parts, pairs_of
from .scoring import Scorer
from .second_stage import Inputs, Plan, refined_weights, with_second_stage
from .settings import SECOND_STAGE, HybridSettings
from .signals import declared
from .signals.context import context_inputs
from .weights import MOST_USERS, Candidates, Period, fitted_weights, ideal_gains

_NEXT_CANDIDATES = 50
_FIRST_ROUND = 2000  # cases, whose weights choose the candidates of all
_SAMPLES = 2  # of each list for the coming days, of which there are few
_MOST_HITS = 8  # of one list
_NO_REPEATS = 0.002  # of the events: under it, too few to learn from
_NEVER_AGAIN = -20.0  # the weight of having had an item, in such a log
_CUTS = 3
_MANY_EVENTS = 3_000_000
_CUT_EPOCHS, _EARLIER_EPOCHS = 4, 2  # of the taste, at the latest cut and at the others
_NOT_FOR_PERIODS = ("starts histories", "ends histories")
_BIAS_CASES = 1000
_LEAST_OF_SALES = 0.1  # the real logs all have more
_NEXT_PLAN, _PERIOD_PLAN = Plan(hidden=32, epochs=7), Plan(hidden=16, epochs=7)


@dataclass(frozen=True)
class Task:
    """What a fit is given."""

    rows: Rows
    log: Log
    kinds: list[str]
    target: str | None
    has_places: bool  # its times only count each user's events
    settings: HybridSettings

    @property
    def threads(self) -> int:
        return thread_count(self.settings.num_threads)

    @property
    def horizons(self) -> tuple[str, ...]:
        if not Clock.from_times(self.log.times).unit:
            return (PERIOD,)
        return (NEXT,) if self.has_places else HORIZONS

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


class _Pairs(NamedTuple):
    """What users had before a cut, and what they went on to take."""

    seen: Rows
    barred: Rows  # from a list of unseen items
    wanted: Rows  # of users with earlier events, and of any item
    is_known: NDArray[np.bool_]  # for each of those: whether its item has earlier events
    is_repeat: NDArray[np.bool_]

    @classmethod
    def from_marks(cls, task: Task, is_earlier: NDArray, is_later: NDArray) -> "_Pairs":
        past, future = task.log.take(is_earlier), task.log.take(is_later)
        seen = barred = pairs_of(past, task.rows)
        if task.target is not None:
            target = task.kinds.index(task.target)
            future = future.take(future.kinds == target)
            barred = pairs_of(past.take(past.kinds == target), task.rows)
        wanted = pairs_of(future, task.rows)
        wanted = wanted.where(seen.counts[wanted.owners()] > 0)
        is_known = seen.column_counts()[wanted.indices] > 0
        return cls(seen, barred, wanted, is_known, barred.holds(wanted.owners(), wanted.indices))

    @property
    def unseen(self) -> Rows:
        return self.wanted.where(self.is_known & ~self.is_repeat)


class _Cut(NamedTuple):
    """The signals, as the events before a cut give them."""

    pairs: _Pairs
    parts: Parts
    scorer: Scorer
    users: UserQueries

    @classmethod
    def fitted(cls, task: Task, is_earlier: NDArray, pairs: _Pairs) -> "_Cut":
        parts = Parts.fitted(*_before_cut(task, is_earlier, pairs, _CUT_EPOCHS))
        return cls(pairs, parts, parts.scorer(), parts.user_queries())


def _before_cut(
    task: Task, is_earlier: NDArray, pairs: _Pairs, epochs: int
) -> tuple[Rows, Log, int, HybridSettings]:
    rows = task.rows.where(pairs.seen.holds(task.rows.owners(), task.rows.indices))
    settings = replace(task.settings, iterations=min(task.settings.iterations, epochs))
    return rows, task.log.take(is_earlier), len(task.kinds), settings


def learnt_heads(
    task: Task, features: Callable[[], Features | None], generator: np.random.Generator
) -> tuple[Heads, NDArray | None]:
    """Fits each head. Returns them, with the weights of any content."""
    priors = {kind: Head(np.nan_to_num(task.prior(kind))) for kind in list_kinds(task.horizons)}
    if task.settings.blend:
        return priors, None
    marks = held_out(task.log, task.rows, PERIOD in task.horizons, generator)
    if not marks.is_aside.any() or marks.is_aside.all():
        return priors, None
    pairs = _Pairs.from_marks(task, ~marks.is_aside, marks.is_later)
    cases, generators = None, generator.spawn(2 + _CUTS)
    *earlier, cut = in_turn_if_large(
        task,
        [partial(_earlier_period, task, n, generators[2 + n]) for n in range(_CUTS - 1, 0, -1)],
        [partial(_Cut.fitted, task, ~marks.is_aside, pairs)],
    )
    latest = Period(cut.scorer, cut.users, pairs.unseen, pairs.barred)
    periods = [*filter(None, earlier), latest]
    if NEXT in task.horizons:
        clock = cut.scorer.clock
        cases = next_cases(task.log, marks, cut.users, clock, not task.has_places, generator)
    for_next, unseen, with_repeats = _together(
        task,
        lambda: cases and _next_head(task, cut, cases, generators[0]),
        lambda: PERIOD in task.horizons and _unseen_heads(task, periods, generators[1]),
        lambda: pairs.is_repeat.any() and _repeats_head(task, cut, generators[2]),
    )
    heads = dict.fromkeys(list_kinds([NEXT]), for_next) if for_next else {}
    if unseen:
        first_stage, heads[ListKind(PERIOD, False)] = unseen
        kind = ListKind(PERIOD, True)
        # Where nothing says how repeats go, they keep their prior.
        is_fitted = task.inputs(ListKind(PERIOD, False)).signals
        heads[kind] = with_repeats or Head(np.where(is_fitted, first_stage, priors[kind].weights))
    heads = {kind: _rising_with_sales(task, kind, head) for kind, head in heads.items()}
    if (described := features()) is None:
        return heads, None
    return _with_content(task, cut, cases, heads, described, generator)


def _rising_with_sales(task: Task, kind: ListKind, head: Head) -> Head:
    """The head, such that fresh sales raise an item.

    Where fashions pass, a fit sets popularity against the trends. Fresh sales add to all three, and
    nothing in such a log may keep the sum of their weights above 0.
    """
    if kind.horizon != PERIOD or NEXT not in task.horizons or task.leaves_out("trend"):
        return head
    names, weights = [signal.name for signal in declared(task.kinds)], head.weights.copy()
    of_sales = [names.index(name) for name in ("popularity", "trend", "sharp trend")]
    weights[of_sales[-1]] += max(_LEAST_OF_SALES - weights[of_sales].sum(), 0)
    return head._replace(weights=weights)


def _together(task: Task, *jobs: Callable[[], Any]) -> list[Any]:
    return run(lambda job: job(), jobs, task.threads)


def in_turn_if_large(task: Task, *stages: list[Callable[[], Any]]) -> list[Any]:
    """Runs all jobs side by side or, where that would take much memory, one stage at a time."""
    if len(task.log.items) < _MANY_EVENTS:
        return _together(task, *[job for stage in stages for job in stage])
    return [result for stage in stages for result in _together(task, *stage)]


def _earlier_period(task: Task, place: int, generator: np.random.Generator) -> Period | None:
    """A cut so many tenths earlier, lest the second stage learn what rose in just one period."""
    if task.horizons != HORIZONS:
        return None
    is_aside, is_latest = (later_events(task.log.times, n * SHARE) for n in (place + 1, place))
    if is_aside.all() or not (is_later := is_aside & ~is_latest).any():
        return None
    pairs = _Pairs.from_marks(task, ~is_aside, is_later)
    users = np.flatnonzero((unseen := pairs.unseen).counts).astype(np.int32)
    if not len(users := np.sort(generator.permutation(users)[:MOST_USERS])):
        return None
    signals = Parts.for_some_users(*_before_cut(task, ~is_aside, pairs, _EARLIER_EPOCHS), users)
    return Period(*signals, unseen.take(users), pairs.barred.take(users), users)


def _first_stage(
    task: Task, kind: ListKind, periods: list[Period], generator: np.random.Generator
) -> tuple[NDArray[np.float64], list[Candidates]]:
    prior = task.prior(kind)
    is_used = task.inputs(kind).signals & ~np.isnan(prior)
    rounds = periods * 2 if len(periods) == 1 else periods
    return fitted_weights(rounds, np.nan_to_num(prior), is_used, generator, task.threads)


def _repeats_head(task: Task, cut: _Cut, generator: np.random.Generator) -> Head:
    period = Period(cut.scorer, cut.users, cut.pairs.wanted.where(cut.pairs.is_known), None)
    return Head(_first_stage(task, ListKind(PERIOD, True), [period], generator)[0])


def _unseen_heads(
    task: Task, periods: list[Period], generator: np.random.Generator
) -> tuple[NDArray[np.float64], Head]:
    """The first stage's weights for unseen items in the coming days, and the whole head."""
    kind = ListKind(PERIOD, False)
    weights, searched = _first_stage(task, kind, periods, generator)
    if task.leaves_out(SECOND_STAGE) or not searched:
        return weights, Head(weights)

    def lists_of(candidates: Candidates) -> SampledLists:
        (scorer, queries, later, _, people), users, ids = candidates
        wanted = later.take(users)
        hits = (ids >= 0) & wanted.holds(np.arange(len(ids))[:, None], ids)
        worth = hits / ideal_gains(wanted.counts)[:, None]
        lists = sampled_lists(
            scorer, queries[users], ids, worth, _MOST_HITS, generator, task.threads
        )
        return lists if people is None else lists._replace(users=people[lists.users])

    of_cuts = map(lists_of, searched * _SAMPLES)
    lists = SampledLists._make(map(np.concatenate, zip(*of_cuts, strict=True)))
    return weights, with_second_stage(
        lists, weights, task.inputs(kind), _PERIOD_PLAN, generator, task.threads
    )


def _next_head(task: Task, cut: _Cut, cases: NextCases, generator: np.random.Generator) -> Head:
    kind = ListKind(NEXT, True)
    inputs, weights = task.inputs(kind), task.prior(kind)
    for count in (_FIRST_ROUND, None):
        queries, targets = cases.queries[:count], cases.targets[:count, None]
        ids = cut.scorer.cheap_candidates(weights, queries, _NEXT_CANDIDATES, task.threads)
        lists = sampled_lists(cut.scorer, queries, ids, ids == targets, 1, generator, task.threads)
        weights = refined_weights(lists, weights, inputs, generator)
    if task.leaves_out(SECOND_STAGE):
        return Head(weights)
    return with_second_stage(lists, weights, inputs, _NEXT_PLAN, generator, task.threads)


def _with_content(
    task: Task,
    cut: _Cut,
    cases: NextCases | None,
    heads: Heads,
    features: Features,
    generator: np.random.Generator,
) -> tuple[Heads, NDArray]:
    """Fits the content's weights, and each head's bias for cold-start items."""
    cold, whole, really_new = with_hidden_items(cut.parts, features, generator)
    trial = Trial(cold, cut.users, cut.pairs.barred, generator, task.threads, whole)
    trial = trial.with_content_weights(*without_cold_items(task.rows, cut.parts, cold, generator))
    (_, _, wanted, _, is_repeat), biases = cut.pairs, {}
    if PERIOD in task.horizons:
        unseen, with_repeats = list_kinds([PERIOD])
        # A hidden item's repeats could not happen to a new one.
        possible = wanted.where(~is_repeat | (cold.counts[wanted.indices] > 0))
        biases[unseen] = trial.bias(wanted.where(~is_repeat), heads[unseen], False, really_new)
        biases[with_repeats] = trial.bias(possible, heads[with_repeats], True, really_new)
    if cases:
        kinds, targets = list_kinds([NEXT]), cases.targets
        trial = replace(trial, users=cases.queries, leads=[], most_users=_BIAS_CASES)
        wanted = Rows(np.arange(len(targets) + 1), targets, wanted.columns)
        biases |= dict.fromkeys(kinds, trial.bias(wanted, heads[kinds[0]], True, really_new))
    assert trial.scorer.content
    heads = {kind: head._replace(bias=biases[kind]) for kind, head in heads.items()}
    return heads, trial.scorer.content.weights

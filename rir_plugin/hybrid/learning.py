"""Learns the hybrid's heads, from events that signals built on the earlier ones must predict."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .content.hiding import Features, with_hidden_items, without_cold_items
from .content.weights import Trial
from .cuts import Cut, Cutter, Pairs
from .heads import HORIZONS, NEXT, PERIOD, Head, Heads, ListKind, list_kinds
from .held_out import NextCases, held_out, next_cases
from .lists import sampled_lists
from .periods import MOST_USERS, Period, PeriodFit
from .scoring import Screening
from .second_stage import Plan, refined_weights, with_second_stage
from .settings import SECOND_STAGE
from .signals import declared
from .task import Task

_NEXT_SCREENING = Screening(wanted=50, screened=100, favourites=50, remembered=10)
_FIRST_ROUND = 2000  # cases, whose weights choose the candidates of all
_EARLIER_EPOCHS, _CUT_EPOCHS = 2, 5  # of the taste: at the earliest cut, and up to the latest
_BIAS_CASES = 1000
_LEAST_OF_SALES = 0.1  # the real logs all have more
_NEXT_PLAN = Plan(hidden=32, epochs=7)


class Lessons(NamedTuple):
    """What the heads are learnt from."""

    cut: Cut  # the latest
    cases: NextCases | None
    unseen: PeriodFit  # which has had the earlier periods


def lessons_of(task: Task, cutter: Cutter, generator: np.random.Generator) -> Lessons | None:
    """Goes through the cuts, the earliest first. None if there is nothing to learn."""
    if task.settings.blend:
        return None
    marks = held_out(task, generator)
    if not marks.is_aside.any() or marks.is_aside.all():
        return None
    unseen = PeriodFit(task, False, generator.spawn(1)[0])
    waiting: list[Period] = []

    def learn() -> None:
        """A period is learnt from while the next one's signals are built, and is then dropped."""
        if waiting:
            unseen.learn(waiting.pop(), is_last=False)

    # Earlier periods, lest the second stage learn what rose in just one.
    for place in range(len(task.moments) - 1 if task.horizons == HORIZONS else 0, 0, -1):
        moment, end = task.moments[place], task.moments[place - 1].time
        is_earlier = task.log.times < moment.time
        is_later = ~is_earlier & (task.log.times < end)
        # The taste goes on to the latest cut, so it must not meet what that one holds out.
        pairs = Pairs.from_marks(task, is_earlier & ~marks.is_aside, is_later, moment)
        users = np.flatnonzero((later := pairs.unseen).counts)
        if len(users := np.sort(generator.permutation(users)[:MOST_USERS])):
            later = later.where(np.isin(later.owners(), users))
            signals = cutter.cut(pairs, users, _EARLIER_EPOCHS, learn, None)[1:3]
            waiting.append(Period(*signals, later, pairs.barred))
            del signals
        del pairs, later, is_earlier, is_later  # before the next cut needs as much
    has_next = NEXT in task.horizons
    pairs = Pairs.from_marks(task, ~marks.is_aside, marks.is_later, marks.moment)
    cut = cutter.cut(pairs, marks.users, _CUT_EPOCHS, learn, marks.items if has_next else None)
    return Lessons(cut, next_cases(task, marks, cut.users, generator) if has_next else None, unseen)


def learnt_heads(
    task: Task,
    lessons: Lessons | None,
    features: Callable[[], Features | None],
    generator: np.random.Generator,
) -> tuple[Heads, NDArray | None]:
    """Fits each head. Returns them, with the weights of any content."""
    priors = {kind: Head(np.nan_to_num(task.prior(kind))) for kind in list_kinds(task.horizons)}
    if lessons is None:
        return priors, None
    (cut, cases, unseen), generators = lessons, generator.spawn(2)
    for_next, for_unseen, with_repeats = task.together(
        lambda: cases and _next_head(task, cut, cases, generators[0]),
        lambda: PERIOD in task.horizons and _unseen_head(cut, unseen),
        lambda: cut.pairs.is_repeat.any() and _repeats_head(task, cut, generators[1]),
    )
    heads = dict.fromkeys(list_kinds([NEXT]), for_next) if for_next else {}
    if for_unseen:
        heads[ListKind(PERIOD, False)], kind = for_unseen, ListKind(PERIOD, True)
        # Where nothing says how repeats go, they keep their prior.
        is_fitted = task.inputs(ListKind(PERIOD, False)).signals
        weights = np.where(is_fitted, unseen.weights, priors[kind].weights)
        heads[kind] = with_repeats or Head(weights)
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


def _unseen_head(cut: Cut, fit: PeriodFit) -> Head:
    fit.learn(Period(cut.scorer, cut.users, cut.pairs.unseen, cut.pairs.barred), is_last=True)
    return fit.head()


def _repeats_head(task: Task, cut: Cut, generator: np.random.Generator) -> Head:
    fit, later = PeriodFit(task, True, generator), cut.pairs.wanted.where(cut.pairs.is_known)
    fit.learn(Period(cut.scorer, cut.users, later, None), is_last=True)
    return fit.head()


def _next_head(task: Task, cut: Cut, cases: NextCases, generator: np.random.Generator) -> Head:
    kind = ListKind(NEXT, True)
    inputs, weights = task.inputs(kind), task.prior(kind)
    for count in (_FIRST_ROUND, None):
        queries, targets = cases.queries[:count], cases.targets[:count, None]
        ids = cut.scorer.candidates(
            weights, queries, None, cases.wanted, _NEXT_SCREENING, task.threads
        )
        users, worth = cases.users[:count], ids == targets
        lists = sampled_lists(cut.scorer, queries, users, ids, worth, 1, generator, task.threads)
        weights = refined_weights(lists, weights, inputs, generator)
    if task.leaves_out(SECOND_STAGE):
        return Head(weights)
    return with_second_stage(lists, weights, inputs, _NEXT_PLAN, generator, task.threads)


def _with_content(
    task: Task,
    cut: Cut,
    cases: NextCases | None,
    heads: Heads,
    features: Features,
    generator: np.random.Generator,
) -> tuple[Heads, NDArray]:
    """Fits the content's weights, and each head's bias for cold-start items."""
    assert cut.parts
    cold, whole, really_new = with_hidden_items(cut.parts, features, generator)
    trial = Trial(cold, cut.users, cut.pairs.barred, generator, task.threads, whole)
    hidden = without_cold_items(task.rows, cut.pairs.seen, cut.parts, cold, generator)
    trial = trial.with_content_weights(*hidden)
    wanted, is_repeat, biases = cut.pairs.wanted, cut.pairs.is_repeat, {}
    if PERIOD in task.horizons:
        unseen, with_repeats = list_kinds([PERIOD])
        # A hidden item's repeats could not happen to a new one.
        possible = wanted.where(~is_repeat | (cold.counts[wanted.indices] > 0))
        biases[unseen] = trial.bias(wanted.where(~is_repeat), heads[unseen], False, really_new)
        biases[with_repeats] = trial.bias(possible, heads[with_repeats], True, really_new)
    if cases:
        kinds = list_kinds([NEXT])
        trial = replace(trial, users=cases.queries, leads=[], most_users=_BIAS_CASES)
        wanted = replace(cases.wanted, columns=wanted.columns)
        biases |= dict.fromkeys(kinds, trial.bias(wanted, heads[kinds[0]], True, really_new))
    assert trial.scorer.content
    heads = {kind: head._replace(bias=biases[kind]) for kind, head in heads.items()}
    return heads, trial.scorer.content.weights

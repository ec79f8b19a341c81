"""Learns a cart's heads from later orders, of which a half must predict the rest."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...data.orders import Orders
from ...history.histories import Clock, Histories, Log, UserLog
from ...search.index import Filter
from ..heads import Head
from ..lists import sampled_lists
from ..second_stage import FEWEST_LISTS, Inputs, Plan, refined_weights, with_second_stage
from ..task import SHARE
from ..weights import ideal_gains
from .companions import Companions
from .scoring import SHORTLIST, CartIndex, CartQueries, CartScorer
from .signals import CONTEXT, OF_USER, SIGNALS

_FEWEST_CASES, _MOST_CASES, _LINES_PER_CASE = 1000, 6000, 200
_MOST_HALVINGS = 3  # of one order
_MOST_HITS = 8  # of one list
_PLAN = Plan(hidden=16, epochs=7)


class CartHeads(NamedTuple):
    """What scores a cart of someone new, and one of a known user."""

    anonymous: Head
    known: Head


PRIORS = CartHeads._make(
    Head(np.array([getattr(s, name) for s in SIGNALS], float)) for name in CartHeads._fields
)


class CartTask(NamedTuple):
    """What the learning is given."""

    orders: Orders
    log: UserLog
    users: int
    kinds: int
    purchases: int | None  # the target's place among the kinds
    has_second_stage: bool
    threads: int
    # From the orders before a cut, and its time.
    companions: Callable[[Orders, float], Companions]


def learnt_cart_heads(task: CartTask, generator: np.random.Generator) -> CartHeads:
    orders = task.orders
    is_later = orders.are_latest(SHARE)
    later = np.flatnonzero(is_later & (orders.items.counts > 1))
    if len(later) * _MOST_HALVINGS < FEWEST_LISTS:
        return PRIORS
    earlier = orders.take(np.flatnonzero(~is_later))
    cut = orders.times[is_later][0]
    scorer = CartScorer(task.companions(earlier, cut))
    histories = _histories(task, earlier, cut, orders.users[later])
    wanted = min(max(len(orders.items.indices) // _LINES_PER_CASE, _FEWEST_CASES), _MOST_CASES)
    has_past = np.diff(histories.indptr)[orders.users[later]] > 0  # a guest's row is the last

    def head(numbers: NDArray, is_known: bool) -> Head:
        numbers = np.tile(generator.permutation(numbers), _MOST_HALVINGS)[:wanted]
        cases = orders.take(numbers)
        carts, rest = cases.halved(generator)
        rows = cases.users if is_known else np.full(len(numbers), task.users)
        queries = CartQueries.from_histories(carts, rows, histories, task.purchases)
        prior = PRIORS[is_known]
        ids = CartIndex(scorer, prior).first_stage(queries, SHORTLIST, Filter(), task.threads)[0]
        hits = (ids >= 0) & rest.holds(np.arange(len(ids))[:, None], ids)
        if hits.any(axis=1).sum() < FEWEST_LISTS:
            return prior
        worth = hits / ideal_gains(rest.counts)[:, None]
        # One person's orders are alike, so they must be in one fold.
        people = np.where(cases.users < 0, -1 - numbers, cases.users)
        lists = sampled_lists(
            scorer, queries, people, ids, worth, _MOST_HITS, generator, task.threads
        )
        used = Inputs(
            np.array([is_known or s not in OF_USER for s in SIGNALS]), np.ones(len(CONTEXT), bool)
        )
        weights = refined_weights(lists, prior.weights, used, generator)
        if not task.has_second_stage:
            return Head(weights)
        return with_second_stage(lists, weights, used, _PLAN, generator, task.threads)

    return CartHeads(head(later, False), head(later[has_past], True))


def _histories(task: CartTask, earlier: Orders, cut: float, users: NDArray) -> Histories:
    """These users' histories before the cut, and an empty one for nobody after all users."""
    is_wanted = np.zeros(task.users + 1, bool)
    is_wanted[users[users >= 0]] = True
    if earlier.times[0] < cut:
        log = task.log._replace(indptr=np.pad(task.log.indptr, (0, 1), "edge"))
        is_earlier = log.times < cut
        clock = Clock.from_times(np.sort(log.times[is_earlier]))
        log = log.where(is_earlier & log.for_each_event(is_wanted))
    else:
        lines = Log.from_pairs(earlier.users[earlier.items.owners()], earlier.items.indices, cut)
        log, clock = lines.take(is_wanted[lines.users]).by_user(task.users + 1), Clock(cut, 0)
    return Histories.from_log(log, task.kinds, clock)

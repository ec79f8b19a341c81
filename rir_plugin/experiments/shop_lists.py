"""The lists that a shop shows, each with what its customers went on to take."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows, checked_rows
from ..data.options import SHOP_LISTS
from ..evaluation.carts import CartCases
from ..evaluation.cases import Cases, answers
from ..evaluation.timeline import Parts
from ..history.due import Due
from ..models.base import Model
from ..models.capabilities import capabilities_of
from ..models.factors import quick_to_score
from ..models.ranker import without_themselves
from ..persistence.registry import ranker_for
from ..rules.searching import stacked
from ..search.index import FILTERED, Filter, Ranking, best_among

LENGTH = 10
_MOST_CASES = 20_000
_LACKS = {
    "home": "no known user went on to take a known item that was new to them",
    "again": "it needs a split by time, and users who took an item again",
    "cart": "it needs a split by time, and later orders with two known items",
}


class ShopList(NamedTuple):
    """One of the shop's lists, with its cases."""

    name: str  # one of SHOP_LISTS, or "next"
    wanted: Rows  # what each case went on to take
    people: NDArray  # whom each is from
    given: Rows | None  # what each had in the cart, or had just looked at
    ranked: Callable[[Any], Ranking | None]  # a model's list for each; None if it has none

    def listed(self, model: Any) -> NDArray[np.int32] | None:
        """The items of a model's lists, with -1 where they ran out."""
        ranking = self.ranked(model)
        return ranking and np.where(ranking[1] > FILTERED, ranking[0], -1)

    def hits(self, ids: NDArray) -> NDArray[np.bool_]:
        return (ids >= 0) & self.wanted.holds(np.arange(len(ids))[:, None], ids.clip(0))


def shop_lists(parts: Parts, names: Sequence[str] | None, seed: int) -> list[ShopList]:
    """The lists of those names or, with None, all for which the test part has cases."""
    generator = np.random.default_rng([seed, 3])

    def sample(cases: NDArray) -> NDArray:
        return np.sort(generator.permutation(cases)[:_MOST_CASES])

    if parts.cases and not isinstance(parts.cases, CartCases):
        if names:
            raise ValueError("this split judges the next event, and none of a shop's other lists")
        return [_of_cases("next", parts.cases.take(sample(np.arange(len(parts.cases)))))]
    makers = {"home": _home, "again": _again, "cart": _cart, "together": _together}
    usual = ("cart", "together") if parts.cases else SHOP_LISTS
    lists = {name: makers[name](parts, sample, seed) for name in names or usual}
    for name in (name for name in names or () if lists[name] is None):
        raise ValueError(f"the list {name} can't be judged: {_LACKS.get(name, _LACKS['cart'])}")
    return [listed for listed in lists.values() if listed is not None]


Sample = Callable[[NDArray], NDArray]


def _home(parts: Parts, sample: Sample, seed: int) -> ShopList | None:
    wanted, count = checked_rows(parts.test, "the test part"), min(LENGTH, parts.train.shape[1])
    if not len(users := sample(np.flatnonzero(wanted.counts))):
        return None

    def ranked(model: Any) -> Ranking:
        return quick_to_score(model).recommend(users, parts.seen[users], N=count)

    return ShopList("home", wanted.take(users), users, None, ranked)


def _again(parts: Parts, sample: Sample, seed: int) -> ShopList | None:
    if parts.repeats is None or parts.events is None or parts.cases or not parts.repeats.nnz:
        return None
    wanted, count = checked_rows(parts.repeats, "the repeats"), min(LENGTH, parts.train.shape[1])
    users, due = sample(np.flatnonzero(wanted.counts)), Due.from_events(parts.events, parts.target)
    had = checked_rows(parts.train.multiply(parts.seen).tocsr(), "the training part")

    def ranked(model: Any) -> Ranking:
        if not isinstance(model, Model):  # a baseline is judged as it is
            lists = quick_to_score(model).recommend
            return lists(users, parts.seen[users], N=count, filter_already_liked_items=False)
        ranker, rows = ranker_for(model), []
        for user in users.tolist():
            items = had.row(user)
            scores = ranker.scores(np.array([user]), items, True)[0] if len(items) else items
            if due is not None:
                scores = due.blended(user, items, scores, capabilities_of(model).has_signals)
            rows.append(best_among(items, scores, count))
        return stacked(rows, count)

    return ShopList("again", wanted.take(users), users, None, ranked)


def _cart(parts: Parts, sample: Sample, seed: int) -> ShopList | None:
    if parts.later is None or not len(cases := CartCases.from_parts(parts, seed)):
        return None
    return _of_cases("cart", cases.take(sample(np.arange(len(cases)))))


def _together(parts: Parts, sample: Sample, seed: int) -> ShopList | None:
    if parts.later is None or not len(cases := CartCases.from_parts(parts, seed, 1)):
        return None
    cases = cases.take(sample(np.arange(len(cases))))
    as_carts = _of_cases("together", replace(cases, users=np.full_like(cases.users, -1)))

    def ranked(model: Any) -> Ranking | None:
        if not isinstance(model, Model):
            return as_carts.ranked(model)
        items, places = np.unique(cases.carts.indices, return_inverse=True)
        ranking = ranker_for(model).bought_with(
            items, min(LENGTH + 1, cases.carts.columns), Filter()
        )
        ids, scores = without_themselves(ranking, items, LENGTH)
        return ids[places], scores[places]

    return as_carts._replace(ranked=ranked)


def _of_cases(name: str, cases: Cases) -> ShopList:
    def ranked(model: Any) -> Ranking | None:
        return cases.lists(model, LENGTH) if answers(model, cases) else None

    return ShopList(name, cases.wanted, cases.people, cases.batch().items, ranked)

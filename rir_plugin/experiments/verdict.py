"""How many more hits a model's lists have than best-sellers, and how sure that is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from ..data.id_map import Ids
from ..evaluation.metrics import figures_of_lists
from .shop_lists import LENGTH, ShopList

Verdict = dict[str, Any]  # of one list, as JSON holds it
TITLES = {
    "home": "Home page",
    "again": "Buy again",
    "cart": "Cart",
    "together": "Bought together",
    "next": "Next click",
}
BEST_SELLERS = "best-sellers"
_SAMPLES = 3
_FEWEST_PEOPLE = 20  # for an interval to mean something


def verdict_on(listed: ShopList, lists: Mapping[str, NDArray], best_sellers: NDArray) -> Verdict:
    """Compares the first of some models' lists, which are by label, with those of best-sellers."""
    (label, ids), *_ = lists.items()
    owners = np.unique(listed.people, return_inverse=True)[1]
    ours, theirs = (np.bincount(owners, listed.hits(i).sum(axis=1)) for i in (ids, best_sellers))
    verdict: Verdict = {"list": listed.name, "model": label, "cases": len(ids), "people": len(ours)}
    verdict |= {
        "hits": int(ours.sum()),
        "hits_of_best_sellers": int(theirs.sum()),
        "interval": None,
    }
    if len(ours) >= _FEWEST_PEOPLE:  # the 95% interval of the difference in hits
        width = stdtrit(len(ours) - 1, 0.975) * (ours - theirs).std(ddof=1) * len(ours) ** 0.5
        verdict["interval"] = [float((ours - theirs).sum() + side * width) for side in (-1, 1)]
    every = (
        {**lists, BEST_SELLERS: best_sellers}
        if not any(i is best_sellers for i in lists.values())
        else lists
    )
    return verdict | {"models": {name: _figures(listed, ids) for name, ids in every.items()}}


def _figures(listed: ShopList, ids: NDArray) -> dict[str, float]:
    judged = (ids, np.zeros(ids.shape)), listed.wanted
    figures = figures_of_lists([judged], max(listed.wanted.columns, LENGTH), [ids.shape[1]])
    ndcg, hit_rate = (
        float(figures[f"{name}@{ids.shape[1]}"].mean()) for name in ("ndcg", "hit_rate")
    )
    return {"hits": int(listed.hits(ids).sum()), "hit_rate": hit_rate, "ndcg": ndcg}


def in_words(verdict: Verdict) -> str:
    hits, theirs, interval = verdict["hits"], verdict["hits_of_best_sellers"], verdict["interval"]
    gain = f"{abs(hits - theirs):,} {'more' if hits > theirs else 'fewer'} hits than best-sellers"
    if hits == theirs:
        gain = "as many hits as best-sellers"
    elif theirs:
        gain += f", or {abs(hits / theirs - 1):.0%} {'more' if hits > theirs else 'fewer'}"
    text = (
        f"{gain[0].upper()}{gain[1:]}: {hits:,} against {theirs:,}, in {verdict['cases']:,} lists."
    )
    if interval is None:
        return f"{text} That is too few customers to tell."
    low, high = (f"{abs(end):,.0f} {'more' if end >= 0 else 'fewer'}" for end in interval)
    is_sure = interval[0] > 0 or interval[1] < 0
    sureness = "That is very unlikely to be chance" if is_sure else "That could be chance"
    text += f" {sureness}: with 95% confidence, the truth is between {low} and {high}."
    if verdict["list"] == "together" and hits < theirs:
        text += " This list passes over best-sellers on purpose, since they suit every page alike."
    return text


def samples_of(
    listed: ShopList, ids: NDArray, item_ids: Ids, seed: int
) -> list[dict[str, list[str]]]:
    """A few cases at random, and not the best: what was given, listed and taken."""

    def named(items: NDArray) -> list[str]:
        return item_ids[items[(items >= 0) & (items < len(item_ids))]].tolist()

    cases = np.random.default_rng([seed, 4]).permutation(len(ids))[:_SAMPLES].tolist()
    return [
        {
            "given": named(listed.given.row(case)) if listed.given else [],
            "listed": named(ids[case]),
            "taken": named(listed.wanted.row(case)),
        }
        for case in cases
    ]

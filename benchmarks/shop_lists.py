"""NDCG@10 of a shop's lists on the orders of a log's last tenth, beside plain counts."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, seconds

from rir_plugin import HybridRIR, Recommender, read_events
from rir_plugin.evaluation.carts import CartCases
from rir_plugin.evaluation.metrics import figures_of_lists
from rir_plugin.evaluation.timeline import Parts, Timeline
from rir_plugin.experiments.baselines.orders import CoOccurrence
from rir_plugin.experiments.baselines.shop import BuyAgain
from rir_plugin.experiments.shop_lists import shop_lists
from rir_plugin.search.index import Ranking

PLAIN = 3000  # neighbours, which is nearly all
HALF_LIVES = (0.1, 0.3, 1, 3)  # of buying again, whose best on the test counts


def ndcg(ranking: Ranking, wanted: object) -> float:
    return figures_of_lists([(ranking, wanted)], wanted.columns, [10])["ndcg@10"].mean()


def compared(ours: float, theirs: list[float]) -> list[str]:
    return [f"{ours:.4f}", f"{max(theirs):.4f}", f"{ours / max(theirs):.2f}x"]


def fitted(model: object, parts: Parts) -> object:
    model.fit(parts.train, events=parts.events)
    return model


def print_lists(name: str, parts: Parts, hybrid: HybridRIR) -> None:
    counts = [fitted(CoOccurrence(power=power, neighbours=PLAIN), parts) for power in (0, 0.5)]
    again = [fitted(BuyAgain(half_life=half_life), parts) for half_life in HALF_LIVES]
    every = CartCases.from_parts(parts, 0)
    known = every.take(every.users >= 0)
    anonymous = replace(every, users=np.full_like(every.users, -1))
    for title, cases, peers in [("Anonymous", anonymous, counts), ("Known", known, counts + again)]:
        ours, *theirs = (ndcg(cases.lists(model, 10), cases.wanted) for model in [hybrid, *peers])
        print_row(name, f"{title} cart", f"{len(cases):,}", *compared(ours, theirs), "")
    best_sellers = np.argsort(-parts.train.getnnz(axis=0))[:20]
    lists = shop_lists(parts, ["together", "again"], 0)
    for listed, peers in zip(lists, (counts[1:], again), strict=True):
        rankings = [listed.ranked(model) for model in [hybrid, *peers]]
        ours, *theirs = (ndcg(ranking, listed.wanted) for ranking in rankings)
        share = f"{np.isin(rankings[0][0], best_sellers).mean():.1%}"
        print_row(name, listed.name, f"{len(listed.wanted):,}", *compared(ours, theirs), share)


def print_alternatives(log: Path, path: Path, column: str) -> None:
    shop = Recommender(HybridRIR(random_state=0)).fit(log, item_features=path)
    values, users = shop.item_features.set_index("item")[column], shop.interactions.matrix.getnnz(0)
    generator = np.random.default_rng(0)
    for title, weights in (("by their users", users), ("evenly", users > 0)):
        items = generator.choice(shop.item_ids, 1000, p=weights / weights.sum())
        lists = shop.similar(items[pd.notna(values.reindex(items)).to_numpy()])
        share = (lists["item"].map(values) == lists["similar_item"].map(values)).mean()
        print(f"Alternatives with the item's {column}, for items drawn {title}: {share:.1%}")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--validation", action="store_true", help="judge the tenth before")
    arguments.add_argument("--items", type=Path, help="the last log's table, for its alternatives")
    arguments.add_argument("--column", default="product_type", help="that they should share")
    options = arguments.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # of guests
    print_header("Log", "List", "Cases", "HybridRIR", "Peer", "Ratio", "For 20 best-sellers")
    for path in map(Path, options.data):
        parts = Timeline(read_events(path), False).split(0.1)
        parts = parts.past.split(0.1) if options.validation else parts
        models = [
            HybridRIR(random_state=0, num_threads=options.threads, without=w)
            for w in ("", "orders")
        ]
        rounds = [
            [seconds(lambda m=m, p=parts: fitted(m, p)) for m in models]
            for _ in range(options.rounds)
        ]
        print_lists(name := path.name.partition(".")[0], parts, models[0])
        ours, bare = np.min(rounds, axis=0)
        print_row(name, "Fit (s)", "", f"{ours:.2f}", f"{bare:.2f}", f"{ours / bare:.2f}x", "")
    if options.items:
        print_alternatives(path, options.items, options.column)


if __name__ == "__main__":
    main()

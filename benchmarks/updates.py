"""An update's time as the model grows, or the quality of a month of daily updates on a log."""

import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row

from rir_plugin import RIR, HybridRIR, Recommender, read_events

DAY, DAYS, PERIOD = 86_400, 30, 10


def generated(generator: np.random.Generator, count: int, users: int, items: int) -> pd.DataFrame:
    ids = generator.integers(users, size=count), (generator.random(count) ** 3 * items).astype(int)
    return pd.DataFrame({"user": ids[0], "item": ids[1], "time": 1.7e9 + np.arange(count)})


def speed() -> None:
    """A tenth of the users and a hundredth of the items in an update are new."""
    print_header("Model", "Its events", "First update (ms)", "100 events", "10,000", "Next list")
    for kind in (RIR, HybridRIR):
        for size in (100_000, 1_000_000, 4_000_000):
            generator, users, items = np.random.default_rng(0), size // 20, size // 100
            log = generated(generator, size, users, items)
            recommender, times = Recommender(kind(iterations=1)).fit(log, False), defaultdict(list)
            for count in [100] * 12 + [10_000] * 3:
                day = generated(generator, count, int(1.1 * users), int(1.03 * items))
                day["time"] += size
                started = time.perf_counter()
                recommender.update(day)
                updated = time.perf_counter()
                recommender.recommend_one(log["user"][0])
                times[count].append(updated - started)
                times["list"].append(time.perf_counter() - updated)
            figures = times[100][0], *(np.median(times[key]) for key in (100, 10_000, "list"))
            print_row(kind.__name__, f"{size:,}", *(f"{1000 * figure:.0f}" for figure in figures))


def ndcgs(recommender: Recommender, wanted: pd.DataFrame) -> pd.Series:
    """With repeats, and with best-sellers for a user whom it does not know."""
    sizes = wanted.groupby("user").size()
    hits = recommender.recommend(sizes.index, include_seen=True, fallback=True).merge(wanted)
    gains = (1 / np.log2(hits["rank"] + 1)).groupby(hits["user"]).sum()
    ideals = np.cumsum(1 / np.log2(np.arange(10) + 2))[sizes.clip(upper=10) - 1]
    return gains.reindex(sizes.index, fill_value=0) / ideals


def decay(path: Path) -> None:
    """Each day is predicted from all before it, for the users whom a refit knows."""
    log = read_events(path, value_column="none").to_frame()
    days = (log["time"] - log["time"].max()) // DAY + DAYS
    for kind in (HybridRIR, RIR):

        def fit(before: int, kind: type = kind) -> Recommender:
            return Recommender(kind(random_state=0)).fit(log[days < before], False)

        frozen, updated, found = fit(0), fit(0), defaultdict(list)
        for day in range(DAYS):
            today = log[days == day]
            wanted = today[today["user"].isin(updated.user_ids)][["user", "item"]].drop_duplicates()
            if len(wanted):
                for way, model in (("refit", fit(day)), ("updated", updated), ("frozen", frozen)):
                    found[way, day // PERIOD].extend(ndcgs(model, wanted))
            updated.update(today)
        shares = [
            f"{np.mean(found[way, period]) / np.mean(found['refit', period]):.0%}"
            for way in ("updated", "frozen")
            for period in range(DAYS // PERIOD)
        ]
        refit = np.mean([v for period in range(DAYS // PERIOD) for v in found["refit", period]])
        growth = f"{(days >= 0).sum() / (days < 0).sum():.0%}"
        print_row(
            path.stem,
            growth,
            kind.__name__,
            f"{refit:.4f}",
            ", ".join(shares[:3]),
            ", ".join(shares[3:]),
        )


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("logs", nargs="*", type=Path, help="with times; with none, the speed")
    if not (logs := arguments.parse_args().logs):
        return speed()
    print_header("Log", "Growth", "Model", "Daily refits", "Daily updates", "Neither")
    for path in logs:
        decay(path)
    return None


if __name__ == "__main__":
    main()

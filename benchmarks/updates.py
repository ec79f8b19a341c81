"""An update's time as the model grows, or the quality of a month of daily updates on a log."""

import io
import shutil
import tempfile
import time
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row

from rir_plugin import RIR, HybridRIR, Recommender, read_events
from rir_plugin.cli import main as rir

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


def command(*arguments: object) -> str:
    """Runs `rir`, and gives what it printed."""
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(io.StringIO()) as messages:
        if rir([str(argument) for argument in arguments]):
            raise RuntimeError(messages.getvalue())
    return printed.getvalue()


def decay(path: Path, folder: Path) -> None:
    """Each day is predicted from all before it. The nightly job exports the last seven days."""
    log = read_events(path, value_column="none").to_frame()
    days = (log["time"] - log["time"].max()) // DAY + DAYS
    export, daily = folder / "export.parquet", folder / "daily.npz"
    ways = {folder / "nightly.npz": [], folder / "never-refitted.npz": ["--no-refit"]}
    for model in ("hybrid", "rir"):
        figures, refits = defaultdict(list), 0
        for day in range(DAYS):
            log[days < day].to_parquet(export)
            command("fit", export, "--model", model, "--force", "-o", daily)
            for file in () if day else ways:
                shutil.copy(daily, file)
            recommenders = {file: Recommender.load(file) for file in (daily, *ways)}
            today = log[(days == day) & log["user"].isin(recommenders[daily].user_ids)]
            for file, recommender in recommenders.items() if len(today) else ():
                wanted = today[["user", "item"]].drop_duplicates()
                figures[file, day // PERIOD].extend(ndcgs(recommender, wanted))
            log[(days > day - 7) & (days <= day)].to_parquet(export)
            refits += sum("refitted on" in command("update", f, export, *ways[f]) for f in ways)
        periods = range(DAYS // PERIOD)
        shares = [
            ", ".join(f"{np.mean(figures[f, p]) / np.mean(figures[daily, p]):.0%}" for p in periods)
            for f in ways
        ]
        quality = np.mean([value for period in periods for value in figures[daily, period]])
        growth = f"{(days >= 0).sum() / (days < 0).sum():.0%}"
        print_row(path.stem, growth, model, f"{quality:.4f}", shares[0], refits, shares[1])


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("logs", nargs="*", type=Path, help="with times; with none, the speed")
    if not (logs := arguments.parse_args().logs):
        return speed()
    print_header(
        "Log", "Growth", "Model", "Daily `rir fit`", "`rir update`", "Its refits", "`--no-refit`"
    )
    for path in logs:
        with tempfile.TemporaryDirectory() as folder:
            decay(path, Path(folder))
    return None


if __name__ == "__main__":
    main()

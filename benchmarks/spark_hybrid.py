"""SparkHybridRIR's time, memory and bytes on generated logs, beside MLlib's ALS at rank 64.

Executors are separate processes. Bytes are Spark's own counts, beside docs/spark.md's model.
"""

import json
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import pandas as pd
from common import against, parser, print_header, print_row, seconds
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame, SparkSession
from rir_plugin.adapters.spark import SparkHybridRIR
from scaling import in_new_process, peak_megabytes
from spark_als import RANK, cost_of, start_spark

from rir_plugin.experiments.synthetic import short_histories

ROBOT_EVENTS, SHORTEST_TASK = 1_000_000, 200  # in ms; a quicker one is all overhead


def generate(path: Path, events: int, options: Any) -> float:
    """Writes a log. Returns the bytes that the model says a fit shuffles."""
    log = short_histories(events)
    log["user"] //= options.events_per_user // 10
    log["item"] %= options.items
    if options.skewed:
        hot = log.drop_duplicates("user").query("user % 3 == 0").assign(item=0)
        robot = log.sample(ROBOT_EVENTS, replace=True, random_state=0).assign(user=-1)
        log = pd.concat([log, hot, robot]).sort_values("time")
    log.to_parquet(path, index=False, row_group_size=1 << 19)
    blocks = options.blocks or max(-(-len(log) // 5_000_000), 2)
    fits = [(0.7, 2), (0.8, 0), (0.9, 3), (1, 3)] if len(log) > 1e6 else [(1, 6)]
    total = 32 * len(log)
    for share, epochs in fits:
        part = log[: int(share * len(log))]
        pairs = part.drop_duplicates(["user", "item"])
        users, items = (
            (blocks * (1 - (1 - 1 / blocks) ** pairs[side].value_counts())).sum()
            for side in ("user", "item")
        )
        total += epochs * ((4 * RANK + 16) * users + 4 * RANK * items)
        total += 24 * len(pairs) * (epochs > 0) + 4 * min(blocks, 21) * len(part) + 100 * items
    return total


def worst_stage(session: SparkSession, after: int) -> tuple[float, int]:
    """The greatest ratio of a later stage's longest task to its median, and the last stage."""
    context = session.sparkContext
    url = f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/stages"
    query = "?status=complete&withSummaries=true&quantiles=0.5,1"
    stages = json.load(build_opener(ProxyHandler({})).open(url + query))
    spans = (
        s["taskMetricsDistributions"]["executorRunTime"] for s in stages if s["stageId"] > after
    )
    ratios = [longest / max(median, SHORTEST_TASK) for median, longest in spans]
    return max(ratios, default=1), max(stage["stageId"] for stage in stages)


def drained(frame: DataFrame) -> None:
    frame.write.format("noop").mode("overwrite").save()


def peer_seconds(frame: DataFrame, options: Any) -> tuple[float, float]:
    """MLlib's ten epochs and its lists, scaled up from fewer epochs and a share of the users."""
    pairs, models = frame.groupBy("user", "item").count(), []
    peer = ALS(rank=RANK, implicitPrefs=True, ratingCol="count").setNumBlocks(options.threads)
    short, long = (
        seconds(lambda n=n: models.append(peer.setMaxIter(n).fit(pairs)))
        for n in (1, options.peer_epochs)
    )
    asked = models[1].userFactors.selectExpr("id as user").where(f"id % {options.peer_step} = 0")
    lists = seconds(lambda: drained(models[1].recommendForUserSubset(asked, 10)))
    return short + 9 * (long - short) / (options.peer_epochs - 1), lists * options.peer_step


def measure(session: SparkSession, frame: DataFrame, size: int, model: float, options: Any) -> None:
    hybrid, fitted = SparkHybridRIR().setNumBlocks(options.blocks), []
    before, lists = worst_stage(session, -1)[1], []

    def fit() -> None:
        fitted.append(hybrid.fit(frame))

    def recommend() -> None:
        lists.extend(
            [peak_megabytes(), seconds(partial(drained, fitted[0].recommendForAllUsers(10)))]
        )

    cost = cost_of(session, fit, recommend)
    print_row(
        *(
            f"{size:,}",
            f"{cost.seconds:.1f}",
            f"{lists[1]:.1f}",
            f"{worst_stage(session, before)[0]:.1f}x",
        ),
        *(f"{cost.shuffled / 1e6:,.0f} ({model / 1e6:,.0f})", f"{cost.stored / 1e6:,.0f}"),
        f"{cost.driver_heap / 1e6:.0f}, {lists[0]:.0f}",
    )
    if size == options.peer_at:
        both = zip(peer_seconds(frame, options), (cost.seconds, lists[1]), strict=True)
        print_row("MLlib's", *(against(theirs, ours, 1) for theirs, ours in both), *[""] * 4)


def main() -> None:
    arguments = parser(__doc__, data=False)
    add = arguments.add_argument
    add("--events", type=float, nargs="+", default=[1e6, 1e7])
    add("--events-per-user", type=int, default=100)
    add("--items", type=int, default=40_000)
    add("--blocks", type=int)
    add("--skewed", action="store_true", help="add a robot, and an item that a third of users have")
    add("--peer-at", type=float, default=1e7, help="the size at which MLlib runs too")
    add("--peer-epochs", type=int, default=10)
    add("--peer-step", type=int, default=1, help="MLlib lists for one user in so many")
    options = arguments.parse_args()
    session = start_spark(f"local-cluster[{options.threads},1,6144]", with_pages=True)
    lapack = session.sparkContext._jvm.dev.ludovic.netlib.lapack.LAPACK.getInstance()
    print(f"MLlib solves with {lapack.getClass().getSimpleName()}.\n")
    print_header(
        *("Events", "Fit (s)", "Top tens (s)", "Longest task over the median"),
        *("Shuffled (MB)", "Stored (MB)", "Driver's heap, Python (MB)"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for number, size in enumerate(map(int, options.events)):
            model = in_new_process(generate, path := Path(folder, f"{size}"), size, options)
            frame = session.read.parquet(str(path))
            if not number:  # to start the workers and the compiler
                few = frame.sample(min(1e5 / size, 1), 0).repartition(options.threads)
                drained(SparkHybridRIR(maxIter=1).fit(few).recommendForAllUsers(1))
                ALS(rank=RANK, maxIter=1, implicitPrefs=True, ratingCol="time").fit(few)
            measure(session, frame, size, model, options)


if __name__ == "__main__":
    main()

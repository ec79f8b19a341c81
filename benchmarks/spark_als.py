"""SparkRIR beside MLlib's implicit ALS in one Spark, on generated power-law data at rank 64.

An epoch is the difference between a longer and a shorter fit. Executors are separate processes,
so that the driver's memory is its own. Bytes are Spark's own counts, beside docs/spark.md's model.
"""

import atexit
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from common import parser, print_header, print_row, seconds
from pyspark.ml.recommendation import ALS
from pyspark.sql import SparkSession
from rir_plugin.adapters.spark import SparkRIR
from scaling import in_new_process, peak_megabytes

from rir_plugin.experiments.synthetic import power_law_matrix

RANK = 64


class Cost(NamedTuple):
    seconds: float
    shuffled: float  # bytes
    stored: float  # at the peak
    driver_heap: float  # after a collection, at the peak


def start_spark(master: str, with_pages: bool = False) -> SparkSession:
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.executor.memory": "6g",
        "spark.executorEnv.OPENBLAS_NUM_THREADS": 1,
        "spark.sql.execution.arrow.pyspark.enabled": True,
        "spark.ui.enabled": with_pages,
        "spark.ui.showConsoleProgress": False,
        "spark.log.level": "ERROR",
    }
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    atexit.register(session.stop)
    return session


def generate(path: Path, interactions: int, blocks: list[int]) -> dict[int, tuple[float, float]]:
    """Writes the data. For each block count, returns the model's bytes shuffled and stored."""
    matrix = power_law_matrix(interactions // 100, interactions // 200, interactions)
    entries = matrix.tocoo()
    table = pa.table({"user": entries.row, "item": entries.col, "rating": entries.data})
    pyarrow.parquet.write_table(table, path, row_group_size=1 << 20)
    predicted = {}
    for count in blocks:
        users, items = (
            np.sum(count * (1 - (1 - 1 / count) ** matrix.getnnz(axis))) for axis in (1, 0)
        )
        stored = 32 * matrix.nnz + sum(matrix.shape) * (8 * RANK + 100) + 12 * users + 24 * items
        predicted[count] = (4 * RANK + 16) * users + 4 * RANK * items, stored
    return predicted


def is_of_fit(name: str) -> bool:
    """Whether a stored RDD is one of a fit's blocks, and no table of its model."""
    return name == "PythonRDD" or "piece" in name


def cost_of(session: SparkSession, fit: Callable[[], Any], use: Callable[[], Any] = str) -> Cost:
    """`use` runs after the fit, while its results are still stored."""
    context, done, peaks = session.sparkContext, threading.Event(), [(0, 0)]
    status, jvm = context._jsc.sc().statusStore(), context._jvm
    pools = jvm.java.lang.management.ManagementFactory.getMemoryPoolMXBeans()

    def shuffled() -> int:
        context._jsc.sc().listenerBus().waitUntilEmpty()
        executors = status.executorList(False)
        return sum(executors.apply(n).totalShuffleWrite() for n in range(executors.size()))

    def watch() -> None:
        while not done.wait(0.25):
            held = context._jsc.sc().getRDDStorageInfo()
            stored = sum(r.memSize() + r.diskSize() for r in held if is_of_fit(r.name()))
            usages = filter(None, (pool.getCollectionUsage() for pool in pools))
            peaks.append((stored, sum(usage.getUsed() for usage in usages)))

    before, watcher = shuffled(), threading.Thread(target=watch)
    watcher.start()
    time = seconds(fit)
    done.set()
    watcher.join()
    cost = Cost(time, shuffled() - before, *np.max(peaks, axis=0))
    use()
    for rdd in context._jsc.getPersistentRDDs().values():
        rdd.unpersist(True)
    return cost


def epoch_of(session: SparkSession, model: Any, frame: Any, more: int) -> tuple[Cost, Cost]:
    """Of an epoch, and of the longer fit."""
    short, long = (cost_of(session, partial(model.setMaxIter(n).fit, frame)) for n in (1, 1 + more))
    return Cost(*np.subtract(long, short) / more), long


def main() -> None:
    arguments = parser(__doc__, data=False)
    add = arguments.add_argument
    add("--interactions", type=int, nargs="+", default=[1_000_000, 10_000_000])
    add("--blocks", type=int, nargs="+", default=[2, 10])
    add("--peer-at", type=int, default=10_000_000, help="the size at which MLlib runs too")
    options = arguments.parse_args()
    session = start_spark(f"local-cluster[{options.threads},1,6144]")
    lapack = session.sparkContext._jvm.dev.ludovic.netlib.lapack.LAPACK.getInstance()
    print(f"MLlib solves with {lapack.getClass().getSimpleName()}.\n")
    kinds = partial(SparkRIR, rank=RANK), partial(ALS, rank=RANK, implicitPrefs=True)
    print_header(
        *("Interactions", "Blocks", "Epoch (s)", "MLlib's", "Ten epochs (s)"),
        *("Shuffled an epoch (MB)", "Model", "Stored (MB)", "Model", "Driver's heap, Python (MB)"),
    )
    with tempfile.TemporaryDirectory() as folder:
        for number, size in enumerate(options.interactions):
            path = Path(folder, f"{size}.parquet")
            predicted = in_new_process(generate, path, size, options.blocks)
            frame = session.read.parquet(str(path))
            if not number:  # to start the workers and the compiler
                for kind in kinds:
                    cost_of(
                        session, partial(kind(maxIter=2).setNumBlocks(2).fit, frame.sample(0.2))
                    )
            for blocks in options.blocks:
                ours, theirs = (kind().setNumBlocks(blocks) for kind in kinds)
                epoch, fit = epoch_of(session, ours, frame, 9)
                peer, python = "not run", peak_megabytes()
                if size == options.peer_at:
                    time = epoch_of(session, theirs, frame, 2)[0].seconds
                    peer = f"{time:.1f} ({time / epoch.seconds:.1f}x)"
                sizes = epoch.shuffled, predicted[blocks][0], fit.stored, predicted[blocks][1]
                print_row(
                    *(f"{size:,}", blocks, f"{epoch.seconds:.2f}", peer, f"{fit.seconds:.1f}"),
                    *(f"{count / 1e6:,.1f}" for count in sizes),
                    f"{fit.driver_heap / 1e6:.0f}, {python:.0f}",
                )


if __name__ == "__main__":
    main()

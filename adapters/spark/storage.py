"""What a fit keeps in Spark's storage, how its lineage is cut, and how all of it is let go."""

import functools
import gc
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from pyspark import RDD, SparkContext, StorageLevel
from pyspark.sql import DataFrame


def file_system(context: SparkContext, path: str) -> tuple[Any, Any]:
    """Hadoop's file system for a path, and its form of it. PySpark has no interface to these."""
    location = context._jvm.org.apache.hadoop.fs.Path(path)
    return location.getFileSystem(context._jsc.hadoopConfiguration()), location


def can_cut_lineage(context: SparkContext) -> bool:
    """Whether an RDD may forget how it was computed.

    Without files, a lost executor's part could not be rebuilt. Local mode has none to lose.
    """
    return bool(context.getCheckpointDir()) or context.master.partition("[")[0] == "local"


def check_interval(context: SparkContext, interval: int, epochs: int) -> None:
    if 0 < interval < epochs and not can_cut_lineage(context):
        message = "checkpointInterval has no effect on a cluster without setCheckpointDir"
        warnings.warn(message, stacklevel=4)


def pinned(frame: DataFrame) -> DataFrame:
    """Computes a frame at once and, where that is safe, frees it of what it came from."""
    context = frame.sparkSession.sparkContext
    if context.getCheckpointDir():
        return frame.checkpoint()
    if can_cut_lineage(context):
        return frame.localCheckpoint()
    frame.persist().count()
    return frame


def routed(pairs: RDD, blocks: int) -> RDD:
    """Moves each (block, value) to the partition of that number."""
    return pairs.partitionBy(blocks, int)


def part_by_part(rdd: RDD) -> Iterator[Any]:
    """The values, two partitions at a time. `toLocalIterator` keeps them all in Java's heap."""
    numbers = range(rdd.getNumPartitions())
    for first in numbers[::2]:
        yield from rdd.context.runJob(rdd, iter, list(numbers[first : first + 2]))


@functools.cache
def settle_worker() -> None:
    """Keeps a worker's imports out of its garbage collections.

    Spark collects garbage after each task, and walking all imports outlasts most tasks.
    """
    gc.collect()
    gc.freeze()


def by_block(task: Callable[[int, Iterator[Any]], Any], *sources: RDD) -> RDD:
    """Makes each block's one value, by `task(block, values)` on the sources' values in order.

    The sources are partitioned alike, so their union shuffles nothing.
    """
    joined = sources[0]
    for source in sources[1:]:
        joined = joined.union(source)

    def run(block: int, pairs: Iterator[tuple[int, Any]]) -> list[tuple[int, Any]]:
        settle_worker()
        result = task(block, (value for _, value in pairs))
        for _ in pairs:  # Spark starts a new worker after any that left input unread
            pass
        return [(block, result)]

    return joined.mapPartitionsWithIndex(run, preservesPartitioning=True)


class Storage:
    """The RDDs and frames that a fit has cached or checkpointed.

    As a context manager, it releases whatever it still holds.
    """

    def __init__(self, context: SparkContext) -> None:
        self._context = context
        self._held: list[RDD] = []
        self._files: dict[str, list[RDD]] = {}

    def __enter__(self) -> "Storage":
        return self

    def __exit__(self, *_: object) -> None:
        for rdd in list(self._held):
            self.release(rdd)
        for name in list(self._files):
            self.drop_checkpoints(name, keep=0)

    def hold(self, rdd: RDD | DataFrame) -> Any:
        self._held.append(rdd.persist(StorageLevel.MEMORY_AND_DISK))
        return rdd

    def release(self, rdd: RDD) -> None:
        self._held.remove(rdd)
        rdd.unpersist(blocking=True)

    def cut(self, name: str, rdd: RDD) -> None:
        """Cuts the lineage of `rdd`, at the next job that computes it."""
        if self._context.getCheckpointDir():
            rdd.checkpoint()
            self._files.setdefault(name, []).append(rdd)
        elif can_cut_lineage(self._context):
            rdd.localCheckpoint()

    def drop_checkpoints(self, name: str, keep: int) -> None:
        """Deletes all checkpoints of that name but the last `keep`."""
        written = self._files.get(name, [])
        while len(written) > keep:
            if path := written.pop(0).getCheckpointFile():
                system, location = file_system(self._context, path)
                system.delete(location, True)


def permission_for(context: Any, system: Any, location: Any) -> Any:
    """The permission of the folder that is there, or else a private one.

    A model's folder holds the interactions.
    """
    if system.exists(location):
        return system.getFileStatus(location).getPermission()
    return context._jvm.org.apache.hadoop.fs.permission.FsPermission("700")

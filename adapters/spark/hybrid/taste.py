"""The items' side of the taste, fitted to the shards' pairs as SparkRIR fits it."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pandas.util import hash_array
from pyspark import TaskContext

from rir_plugin.hybrid.parts import Taste, last_epochs
from rir_plugin.hybrid.shards.shard import Shard
from rir_plugin.runtime.threads import even_blocks, thread_count
from rir_plugin.solvers.settings import RIRSettings
from rir_plugin.solvers.start import OF_COLD_START, has_left_zero

from ..graph import Graph, checked_size
from ..layout import Block
from ..storage import Storage, by_block, part_by_part, routed
from ..training import train
from .blocks import Blocks, Shared

_ROWS_AT_ONCE = 1 << 14


class ClusterTaste:
    """Fits the taste at the cuts and then on all events. Each fit goes on from the one before."""

    def __init__(
        self, items: int, settings: RIRSettings, blocks: tuple[int, int], interval: int
    ) -> None:
        self._items, self._settings, self._blocks, self._interval = (
            items,
            settings,
            blocks,
            interval,
        )
        self._latest: Taste | None = None
        self._epochs = 0

    def at_cut(self, shards: Blocks, epochs: int) -> Taste:
        """The taste after so many epochs in all. An earlier cut's serves if it has had them."""
        if (more := min(epochs, self._settings.iterations) - self._epochs) > 0 or not self._latest:
            return self._going_on(shards, more)
        return self._latest

    def finished(self, shards: Blocks) -> Taste:
        return self._going_on(shards, last_epochs(self._settings.iterations, self._epochs))

    def _going_on(self, shards: Blocks, epochs: int) -> Taste:
        settings, self._epochs = replace(self._settings, iterations=epochs), self._epochs + epochs
        self._latest = _taste_of(
            shards, self._items, settings, self._blocks, self._interval, self._latest
        )
        return self._latest


def _taste_of(
    shards: Blocks,
    items: int,
    settings: RIRSettings,
    blocks: tuple[int, int],
    interval: int,
    earlier: Taste | None,
) -> Taste:
    """Each partition has at most one shard, which becomes a block of users."""
    rank, seed = settings.factors, hash_array(np.array([settings.random_state], np.uint64))
    context = shards.frame.sparkSession.sparkContext
    is_warm = earlier is not None and has_left_zero(earlier.factors)
    parts_at_end = items // _ROWS_AT_ONCE // 4 + 1

    def warm_start(block: Block, vectors: NDArray) -> None:
        assert start.value
        taste, numbers = start.value, block.ids.to_numpy(False).astype(int)
        is_fitted = taste.counts[numbers] > 0
        vectors *= OF_COLD_START
        vectors[is_fitted, :rank] = taste.factors[numbers[is_fitted]]

    def laid_out(shard: Shard) -> pa.Table:
        rows = shard.rows
        values = np.ones(len(rows.indices)) if rows.values is None else rows.values
        seeds = hash_array(np.arange(items, dtype=np.uint64) + seed)[rows.indices]
        pairs = {"user": rows.owners(), "item": rows.indices, "value": values, "seed": seeds}
        block = checked_size(Block.of_users([pa.table(pairs)], blocks[1]), settings, "User")
        return pa.table(
            {"number": [TaskContext.get().partitionId()], "block": [pickle.dumps(block)]}
        )

    def of_users(_: int, received: Iterator[bytes]) -> Block:
        return next(map(pickle.loads, received), None) or Block.of_users([], blocks[1])

    def of_items(number: int, received: Iterator[Any]) -> list[Any]:
        """The factors in small parts, which a default driver can take."""
        block, vectors = next(received), next(received).vectors
        parts = block.ids.to_numpy(False), block.rows.counts, vectors[:, :rank]
        spans = enumerate(even_blocks(len(vectors), _ROWS_AT_ONCE), number)
        return [(n % parts_at_end, [part[rows] for part in parts]) for n, rows in spans]

    pieces = shards.map(laid_out).to_frame("number long, block binary").rdd
    factors, counts = np.zeros((items, rank), np.float32), np.zeros(items, np.int64)
    with Shared(context, earlier) as start, Storage(context) as storage:
        users = by_block(of_users, routed(pieces, blocks[0]))
        graph = Graph.from_users(users, settings, blocks, storage)
        _, fitted = train(
            graph, settings, interval, storage, False, warm_start if is_warm else None
        )
        parts = by_block(of_items, graph.items.blocks, fitted.factors).flatMap(lambda pair: pair[1])
        for _, (numbers, users_of_items, vectors) in part_by_part(routed(parts, parts_at_end)):
            factors[numbers], counts[numbers] = vectors, users_of_items
    return Taste(factors, counts, graph.objective, thread_count(settings.num_threads))

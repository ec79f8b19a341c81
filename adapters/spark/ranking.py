"""Users' best items, from every pair of a chunk of users and a chunk of items."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql

from rir_plugin.arrays.rows import Rows
from rir_plugin.search.floats import DotIndex
from rir_plugin.search.index import Filter

from .packing import list_column, lists, matrix, packed, unpacked
from .tables import Tables
from .training import task_threads

_CHUNK_NUMBERS = 1 << 22  # of factors, or of results


def best_items(tables: Tables, users: DataFrame, user_count: int, count: int) -> DataFrame:
    """Each user's best items, as columns id and best, which lists (item, rating).

    `users` may have the column seen.
    """
    rank, count = tables.settings.factors, min(count, tables.item_count)
    item_rows = max(1, _CHUNK_NUMBERS // rank)
    user_chunks = max(
        -(-user_count * max(rank, min(count, item_rows)) // _CHUNK_NUMBERS),
        min(users.sparkSession.sparkContext.defaultParallelism, user_count // 1000 + 1),
    )
    pairs = _chunks(
        users, sql.pmod(sql.xxhash64("id"), user_chunks), user_chunks, "users"
    ).crossJoin(
        _chunks(
            tables.items.drop("count"),
            sql.floor(sql.col("number") / item_rows),
            -(-tables.item_count // item_rows),
            "items",
        ).hint("shuffle_replicate_nl")  # and never through the driver
    )

    def search(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            for pair in zip(batch["users"], batch["items"], strict=True):
                asking, offered = (unpacked(chunk.as_buffer()) for chunk in pair)
                yield from _search(asking, offered.sort_by("number"), count).to_batches()

    user_type, item_type = (t.schema["id"].dataType.simpleString() for t in (users, tables.items))
    lists = pairs.mapInArrow(
        search, f"id {user_type}, best array<struct<lag:float,item:{item_type}>>"
    )
    merged = sql.slice(sql.sort_array(sql.flatten(sql.collect_list("best"))), 1, count)
    rated = sql.transform(merged, lambda best: sql.struct(best["item"], -best["lag"]))
    return lists.groupBy("id").agg(rated.alias("best"))


def _chunks(frame: DataFrame, chunk: Column, chunks: int, name: str) -> DataFrame:
    spark = frame.sparkSession
    is_large = spark.conf.get("spark.sql.execution.arrow.useLargeVarTypes").lower() == "true"
    # Before 4.3, applyInArrow wants the small type whatever that option says.
    is_large &= tuple(map(int, spark.version.split(".")[:2])) >= (4, 3)
    kind = pa.large_binary() if is_large else pa.binary()

    def pack(table: pa.Table) -> pa.Table:
        return pa.table({name: pa.array([packed(table)], kind)})

    grouped = frame.withColumn("chunk", chunk).repartition(chunks, "chunk").groupBy("chunk")
    return grouped.applyInArrow(pack, f"{name} binary")


def _search(users: pa.Table, items: pa.Table, count: int) -> pa.Table:
    """Searches one block of items, which have consecutive numbers.

    A lag is minus a score, so that the best sorts first.
    """
    seen = None
    if "seen" in users.column_names:
        offsets, numbers = lists(users["seen"])
        seen = Rows(offsets, numbers - np.int32(items["number"][0].as_py()), len(items))
    queries, index = matrix(users["features"]), DotIndex(matrix(items["features"]))
    places, scores = index.search(
        queries, min(count, len(index)), Filter(None, seen), task_threads()
    )
    real = places >= 0
    fields = [pa.array(-scores[real]), items["id"].take(places[real]).combine_chunks()]
    offsets = np.concatenate([[0], np.cumsum(real.sum(axis=1))])
    best = list_column(offsets, pa.StructArray.from_arrays(fields, ["lag", "item"]))
    return pa.table({"id": users["id"], "best": best})

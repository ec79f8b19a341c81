"""A fitted model's two data frames (docs/reference/files.md), made from the blocks of its fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DataType, StructType

from rir_plugin.runtime.threads import even_blocks
from rir_plugin.solvers.objective import Objective
from rir_plugin.solvers.settings import RIRSettings

from .graph import Graph, column_facts
from .packing import frame_of, list_column, matrix_column
from .storage import by_block, pinned
from .training import Moving, task_threads

USER_COLUMNS = "features array<float>, terms array<float>, seen array<int>, values array<double>"
ITEM_COLUMNS = "features array<float>, number int, count long"
_ROWS_AT_ONCE = 8192


@dataclass(frozen=True)
class Tables:
    """A fitted model as two data frames, of users and of items, with its settings."""

    users: DataFrame
    items: DataFrame
    user_count: int
    item_count: int
    settings: RIRSettings
    objective: Objective

    @classmethod
    def from_fit(
        cls, frame: DataFrame, graph: Graph, sides: tuple[Moving, Moving], settings: RIRSettings
    ) -> "Tables":
        """Makes the tables from the factors that were fitted to `frame`."""
        rank, offsets, rotation = settings.factors, graph.item_offsets, sides[1].rotation

        def users(_: int, received: Iterator[Any]) -> list[Any]:
            block, factors = next(received), next(received)
            numbers, rows = column_facts(received)[1].astype(np.int32), block.rows
            return [
                block.ids,
                matrix_column(factors.vectors[:, :rank]),
                matrix_column(factors.weights),
                list_column(rows.indptr, numbers[rows.indices]),
                list_column(rows.indptr, rows.values),
            ]

        def items(source: int, received: Iterator[Any]) -> list[Any]:
            block, factors = next(received), next(received)
            return [
                block.ids,
                matrix_column(factors.rotated(rotation, task_threads())[:, :rank]),
                np.arange(offsets[source], offsets[source + 1], dtype=np.int32),
                block.rows.counts,
            ]

        user_blocks = by_block(users, graph.users.blocks, sides[0].factors, graph.item_facts)
        item_blocks = by_block(items, graph.items.blocks, sides[1].factors)
        return cls(
            _frame(frame, user_blocks, schema(frame.schema["user"].dataType, USER_COLUMNS)),
            _frame(frame, item_blocks, schema(frame.schema["item"].dataType, ITEM_COLUMNS)),
            graph.users.count,
            graph.items.count,
            settings,
            graph.objective,
        )


def schema(id_type: DataType, columns: str) -> StructType:
    return StructType.fromDDL(f"id {id_type.simpleString()}, {columns}")


def _frame(fitted: DataFrame, blocks: RDD, columns: StructType) -> DataFrame:
    wanted = to_arrow_schema(columns)

    def pieces(pair: tuple[int, list[Any]]) -> Iterator[pa.Table]:
        table = pa.table(pair[1], wanted.names)
        for rows in even_blocks(len(table), _ROWS_AT_ONCE):
            yield table.take(np.arange(rows.start, rows.stop)).cast(wanted)

    return pinned(frame_of(fitted.sparkSession, blocks.flatMap(pieces), columns))

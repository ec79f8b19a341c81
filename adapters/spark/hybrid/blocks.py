"""Python values in the partitions of a data frame, and values that every task can read."""

import functools
import itertools
import pickle
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import pyarrow as pa
from pyspark import SparkContext, TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

from ..storage import Storage, part_by_part, settle_worker

Value = TypeVar("Value")
Batches = Iterator[pa.RecordBatch]
# A value is pickled and cut into rows, so that Java's heap never needs the whole of one.
_PIECES = "route long, source int, value int, place int, piece binary"
_PIECE_BYTES, _BYTES_AT_ONCE = 1 << 22, 1 << 24
_unpickled: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


class Shared(Generic[Value]):
    """A value that is broadcast in pieces. A worker unpickles it once.

    As a context manager, it frees the driver's heap of it at the end.
    """

    def __init__(self, context: SparkContext, value: Value) -> None:
        self._pieces = [context.broadcast(piece) for piece in _cut(value, _BYTES_AT_ONCE)]

    def __enter__(self) -> "Shared[Value]":
        return self

    def __exit__(self, *_: object) -> None:
        for piece in self._pieces:
            piece.destroy()

    @property
    def value(self) -> Value:
        if (first := self._pieces[0]) not in _unpickled:
            _unpickled[first] = pickle.loads(b"".join(piece.value for piece in self._pieces))
        return _unpickled[first]


@dataclass(frozen=True)
class Blocks:
    """Some values in each partition. Steps that follow each other run in one Python worker."""

    frame: DataFrame
    values: Callable[[Batches], Iterable[Any]]  # from a partition's rows

    @classmethod
    def of_partitions(cls, frame: DataFrame) -> "Blocks":
        """An Arrow table for each partition that has rows."""

        def table(batches: Batches) -> list[pa.Table]:
            filled = [batch for batch in batches if len(batch)]
            return [pa.Table.from_batches(filled)] if filled else []

        return cls(frame, table)

    def map(self, step: Callable[[Any], Any]) -> "Blocks":
        return self.flat_map(lambda value: [step(value)])

    def flat_map(self, step: Callable[[Any], Iterable[Any]]) -> "Blocks":
        values = self.values
        return Blocks(self.frame, lambda rows: (new for old in values(rows) for new in step(old)))

    def held(self, storage: Storage) -> "Blocks":
        """Blocks that are computed once."""
        pieces = storage.hold(self.map(lambda value: (0, value))._pieces())
        return Blocks(pieces, lambda batches: (value for _, value in _joined(_rows(batches))))

    def routed(self, count: int) -> "Blocks":
        """From pairs of a block's number and a value: that number, with all its values in order."""
        routes = _routes(self.frame.sparkSession, count)
        numbers = {route: number for number, route in enumerate(routes)}

        def received(batches: Batches) -> Iterator[tuple[int, list[Any]]]:
            for route, pairs in itertools.groupby(_joined(_rows(batches)), lambda pair: pair[0]):
                yield numbers[route], [value for _, value in pairs]

        pieces = self.map(lambda pair: (routes[pair[0]], pair[1]))._pieces()
        return Blocks(pieces.repartition(count, "route"), received)

    def collect(self, most_bytes: float) -> list[Any]:
        """The values, in order. Large ones come in small parts, which a default driver can take."""
        pieces = self.map(lambda value: (0, value))._pieces()
        if most_bytes <= 2 * _BYTES_AT_ONCE:
            rows = _rows(pieces.toArrow().to_batches())
        else:
            parts = int(most_bytes // _BYTES_AT_ONCE)
            rows = list(part_by_part(pieces.repartition(parts).rdd))
        return [value for _, value in _joined(rows)]

    def to_frame(self, schema: StructType | str) -> DataFrame:
        """The rows of values that are Arrow tables."""
        values = self.values

        def batches(given: Batches) -> Batches:
            settle_worker()
            for table in values(given):
                yield from table.to_batches()

        return self.frame.mapInArrow(batches, schema)

    def _pieces(self) -> DataFrame:
        """The rows of values that are pairs of a route and anything."""
        values = self.values

        def tables(batches: Batches) -> Iterator[pa.Table]:
            source, names = TaskContext.get().partitionId(), _PIECES.split()[::2]
            for number, (route, value) in enumerate(values(batches)):
                for place, piece in enumerate(_cut(value, _PIECE_BYTES)):
                    numbers = (pa.array([n], pa.int32()) for n in (source, number, place))
                    yield pa.table([[route], *numbers, [piece]], names)

        return Blocks(self.frame, tables).to_frame(_PIECES)


def _cut(value: Any, size: int) -> Iterator[bytes]:
    data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return (data[first : first + size] for first in range(0, len(data), size))


def _rows(batches: Iterable[pa.RecordBatch]) -> list[Any]:
    columns = ([column.to_pylist() for column in batch.columns] for batch in batches)
    return [row for of_batch in columns for row in zip(*of_batch, strict=True)]


def _joined(rows: list[Any]) -> Iterator[tuple[int, Any]]:
    """Each value with its route, in an order that arrival does not change. It empties `rows`."""
    rows.sort(key=lambda row: row[:4], reverse=True)
    taken = (rows.pop() for _ in range(len(rows)))
    for (route, _, _), pieces in itertools.groupby(taken, lambda row: row[:3]):
        yield route, pickle.loads(b"".join(row[4] for row in pieces))


@functools.lru_cache(4)
def _routes(session: SparkSession, count: int) -> list[int]:
    """For each partition, a number that Spark hashes to it. Block numbers would collide."""
    numbers = session.range(50 * count, numPartitions=1)
    homes = numbers.groupBy(sql.pmod(sql.hash("id"), count)).agg(sql.min("id"))
    return [route for _, route in sorted(homes.collect())]

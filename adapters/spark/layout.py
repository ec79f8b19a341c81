"""Blocks the interactions twice, by user and by item, with the routes between the two.

Ids are sorted within each block, so a block that Spark builds again is the same to the bit.
"""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import scipy.sparse
from numpy.typing import NDArray

from rir_plugin.arrays.rows import Rows, checked_rows
from rir_plugin.data.encoding import sorted_distinct
from rir_plugin.data.weighting import summed
from rir_plugin.solvers.blocks import Routes

from .packing import packed

_ROWS_AT_ONCE = 1 << 21


def split_by_user(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Packs rows of user, item, value, seed and block into one table for each block."""
    for _, group in itertools.groupby(_numbered(batches), lambda pair: pair[0] // _ROWS_AT_ONCE):
        table = pa.Table.from_batches(batch for _, batch in group).sort_by("block")
        blocks, firsts, sizes = np.unique(table["block"], return_index=True, return_counts=True)
        table = table.drop_columns("block")
        for block, first, size in zip(blocks.tolist(), firsts, sizes, strict=True):
            yield pa.record_batch({"block": [block], "table": [packed(table.slice(first, size))]})


def _numbered(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, pa.RecordBatch]]:
    first = 0
    for batch in batches:
        yield first, batch
        first += len(batch)


def _nothing() -> Rows:
    return Rows(np.zeros(1, np.int64), np.empty(0, np.int32), 0, np.empty(0))


class Share(NamedTuple):
    """The entries that one block of users has with one block of items."""

    source: int
    item_ids: pa.Array
    seeds: NDArray[np.uint64]
    matrix: Any  # those items by the users on the route


@dataclass(frozen=True)
class Block:
    """One block of users or of items.

    Its columns are the other side's rows, by block and then by id.
    """

    ids: pa.Array
    rows: Rows
    starts: NDArray[np.int64]  # the first column of each block of the other side
    routes: Routes
    # Of the items that it holds or, for users, has as columns.
    item_ids: pa.Array
    seeds: NDArray[np.uint64]

    @classmethod
    def of_users(cls, pieces: Iterable[pa.Table], item_blocks: int) -> "Block":
        """The block of some tables with the columns user, item, value and seed."""
        if not (tables := [table for table in pieces if len(table)]):
            return cls._empty(item_blocks)
        table = pa.concat_tables(tables)
        (users, user_ids), (items, item_ids) = (
            sorted_distinct(table["user"]),
            sorted_distinct(table["item"]),
        )
        seeds = np.empty(len(item_ids), np.uint64)
        seeds[items] = table["seed"].to_numpy().view(np.uint64)
        homes = (seeds % np.uint64(item_blocks)).astype(np.int64)
        order = np.argsort(homes, kind="stable")
        columns, values = np.argsort(order).astype(np.int32)[items], table["value"].to_numpy()
        if (values != np.rint(values)).any():  # repeats must add up in an order of our own
            by_value = np.argsort(values)
            users, columns, values = users[by_value], columns[by_value], values[by_value]
        matrix = summed(users, columns, values, (len(user_ids), len(item_ids)))
        matrix = checked_rows(matrix, "the interactions").to_scipy()
        active, used = matrix.getnnz(axis=1) > 0, matrix.getnnz(axis=0) > 0
        if not (active.all() and used.all()):
            matrix, user_ids, order = matrix[active][:, used], user_ids.filter(active), order[used]
        starts = np.searchsorted(homes[order], np.arange(item_blocks + 1))
        by_item = matrix.tocsc()
        spans = itertools.pairwise(by_item.indptr[starts])
        routes = [np.unique(by_item.indices[first:end]).astype(np.int32) for first, end in spans]
        rows = checked_rows(matrix, "the interactions")
        return cls(user_ids, rows, starts, routes, item_ids.take(order), seeds[order])

    def shares(self, source: int) -> Iterator[tuple[int, Share]]:
        """Splits a block of users' entries, and gives each part with its block of items."""
        by_item = self.rows.transposed().to_scipy()
        for target, route in enumerate(self.routes):
            items = np.arange(self.starts[target], self.starts[target + 1])
            if len(items):
                matrix = by_item[items][:, route]
                yield target, Share(source, self.item_ids.take(items), self.seeds[items], matrix)

    @classmethod
    def of_items(cls, received: Iterable[Share], user_blocks: int) -> "Block":
        shares, empty = sorted(received, key=lambda share: share.source), cls._empty(user_blocks)
        if not shares:
            return empty
        places, ids = sorted_distinct(pa.chunked_array([share.item_ids for share in shares]))
        seeds = np.empty(len(ids), np.uint64)
        seeds[places] = np.concatenate([share.seeds for share in shares])
        routes, widths, parts = empty.routes, np.zeros(user_blocks + 1, np.int64), []
        for share in shares:
            route, places = np.split(places, [len(share.seeds)])
            routes[share.source], widths[share.source + 1] = route, share.matrix.shape[1]
            entries = share.matrix.tocoo()
            parts.append(
                (route[entries.row], entries.col + widths.sum() - entries.shape[1], entries.data)
            )
        items, users, values = map(np.concatenate, zip(*parts, strict=True))
        matrix = scipy.sparse.csr_matrix((values, (items, users)), (len(ids), widths.sum()))
        return cls(
            ids, checked_rows(matrix, "the interactions"), widths.cumsum(), routes, ids, seeds
        )

    @classmethod
    def _empty(cls, others: int) -> "Block":
        none, routes = pa.nulls(0), [np.empty(0, np.int32)] * others
        return cls(
            none, _nothing(), np.zeros(others + 1, np.int64), routes, none, np.empty(0, np.uint64)
        )

"""The interactions as blocks on the executors, weighed for one objective."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pyspark import RDD
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rir_plugin.arrays.rows import MOST_IDS
from rir_plugin.solvers.blocks import Census, Links, whole_objective
from rir_plugin.solvers.objective import Negatives, Objective, Users
from rir_plugin.solvers.problem import unit_sums, units_from, with_strengths
from rir_plugin.solvers.settings import RIRSettings

from .layout import Block, split_by_user
from .packing import unpacked
from .storage import Storage, by_block, routed

# Spark can't pass a value of 2 GB to Python, and a block is one value.
MOST_BLOCK_BYTES = 1.8e9
ENTRY_BYTES = 16


class Side(NamedTuple):
    """The blocks of all users or of all items, with their links to the other side."""

    blocks: RDD  # of Block
    links: RDD  # of Links
    count: int  # type: ignore[assignment]


@dataclass(frozen=True)
class Graph:
    """The interactions, laid out in blocks of users and blocks of items for a fit."""

    users: Side
    items: Side
    objective: Objective
    item_offsets: NDArray[np.int64]  # items are numbered block after block
    item_facts: RDD  # for each block of users, from `_facts_of_items`

    @classmethod
    def from_frame(
        cls, frame: DataFrame, settings: RIRSettings, counts: tuple[int, int], storage: Storage
    ) -> "Graph":
        """Lays out a frame from `columns.interactions`. `counts` has the numbers of blocks."""
        return cls.from_users(_user_blocks(frame, counts, settings), settings, counts, storage)

    @classmethod
    def from_users(
        cls, users: RDD, settings: RIRSettings, counts: tuple[int, int], storage: Storage
    ) -> "Graph":
        """Lays out the items' side too, from a Block of users in each partition."""
        storage.hold(users)
        shares = routed(users.flatMap(lambda pair: pair[1].shares(pair[0])), counts[1])
        items = storage.hold(
            by_block(
                lambda _, got: checked_size(Block.of_items(got, counts[0]), settings, "Item"),
                shares,
            )
        )
        shaped = Objective.shaped_by(settings)
        census = items.map(lambda pair: Census.from_rows(pair[1].rows, shaped)).collect()
        offsets = np.cumsum([0, *(block.items for block in census)])
        if not offsets[-1]:
            raise ValueError("no pair has values that add up to more than zero")
        if offsets[-1] > MOST_IDS:
            raise ValueError(f"there are {offsets[-1]:,} items; the limit is {MOST_IDS:,}")
        scaled, negatives = whole_objective(census)

        facts = routed(
            items.flatMap(lambda pair: _facts_of_items(pair[0], pair[1], offsets)), counts[0]
        )
        user_links = storage.hold(
            by_block(lambda _, got: _user_links(got, scaled, negatives), users, facts)
        )
        item_links = storage.hold(by_block(lambda _, got: _item_links(next(got), scaled), items))
        sums = np.sum(user_links.map(lambda pair: _user_sums(pair[1], scaled)).collect(), axis=0)
        units = units_from(sums[1:], negatives.items)
        return cls(
            Side(users, user_links, int(sums[0])),
            Side(items, item_links, negatives.items),
            with_strengths(scaled, settings, units),
            offsets,
            facts,
        )


def _user_blocks(frame: DataFrame, counts: tuple[int, int], settings: RIRSettings) -> RDD:
    def hashed(name: str) -> Any:
        # Of the id's text, so that its type changes nothing.
        return sql.xxhash64(sql.col(name).cast("string"), sql.lit(str(settings.random_state)))

    marked = frame.withColumns(
        {"seed": hashed("item"), "block": sql.pmod(hashed("user"), sql.lit(counts[0]))}
    )
    pieces = marked.mapInArrow(split_by_user, "block long, table binary").rdd
    return by_block(
        lambda _, got: checked_size(
            Block.of_users(map(unpacked, got), counts[1]), settings, "User"
        ),
        routed(pieces, counts[0]),
    )


def checked_size(block: Block, settings: RIRSettings, side: str) -> Block:
    size = len(block.rows.indices) * ENTRY_BYTES + block.ids.nbytes + block.item_ids.nbytes
    size += len(block.rows) * 4 * (settings.factors + 24) + block.seeds.nbytes
    if size > MOST_BLOCK_BYTES:
        raise ValueError(f"a block takes {size / 1e9:.1f} GB; raise num{side}Blocks")
    return block


def _facts_of_items(
    source: int, block: Block, offsets: NDArray[np.int64]
) -> Iterator[tuple[int, tuple[int, NDArray]]]:
    """Sends each block of users the count and the number of each item that it has."""
    facts = np.column_stack([block.rows.counts, np.arange(offsets[source], offsets[source + 1])])
    for target, route in enumerate(block.routes):
        if len(route):
            yield target, (source, facts[route])


def column_facts(received: Iterator[tuple[int, NDArray]]) -> NDArray[np.int64]:
    """The counts and the numbers of a user block's columns."""
    in_order = [facts for _, facts in sorted(received, key=lambda pair: pair[0])]
    return np.concatenate([np.empty((0, 2), np.int64), *in_order]).T


def _user_links(received: Iterator[Any], objective: Objective, negatives: Negatives) -> Links:
    block = next(received)
    counts, _ = column_facts(received)
    negatives = negatives._replace(weights=objective.negative_weights(counts, np.float32))
    users = objective.users(block.rows, counts, negatives, np.float32)
    return Links(users.rows, block.starts, users.weights)


def _item_links(block: Block, objective: Objective) -> Links:
    rows = block.rows
    return Links(
        objective.with_confidences(rows, rows.owners(), rows.counts, np.float32), block.starts
    )


def _user_sums(links: Links, objective: Objective) -> NDArray[np.float64]:
    assert links.weights is not None
    return np.append(len(links.rows), unit_sums(objective, Users(links.rows, links.weights)))

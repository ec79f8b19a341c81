"""A fitted hybrid: the items' side on the driver, and a data frame of people."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import DataType, StructType

from rir_plugin.hybrid.parts import Taste
from rir_plugin.kernels.arguments import Statistic
from rir_plugin.recommender.sharing import with_users_back
from rir_plugin.recommender.snapshot import Snapshot
from rir_plugin.runtime.locks import cached_property
from rir_plugin.runtime.memory import require_memory
from rir_plugin.runtime.threads import even_blocks
from rir_plugin.solvers.fold_in import UserFoldIn

from ..packing import lists
from ..storage import pinned
from ..training import task_threads
from .blocks import Blocks, Shared
from .people import LISTS, Vocabulary, in_order

_ROWS_AT_ONCE, _BYTES_AT_ONCE = 8192, 1 << 24


@dataclass(frozen=True)
class Fitted:
    """All that a SparkHybridRIRModel is."""

    people: DataFrame  # the features are null for a guest, and for one whose pairs all cancel
    bare: Snapshot  # with no users
    item_type: DataType
    summary: dict[str, Any]

    @property
    def users(self) -> DataFrame:
        return self.people.where(sql.col("features").isNotNull())

    @property
    def vocabulary(self) -> Vocabulary:
        store, origin = self.bare.history.store, self.bare.ledger.origin or {}
        return Vocabulary(len(self.bare.items), len(store.items), store.kind_names, origin)

    @cached_property
    def shared(self) -> Shared:
        """The model, and its items' ids as text."""
        ids = pa.array(self.bare.items.ids, pa.large_string())
        return Shared(self.people.sparkSession.sparkContext, (self.bare.model, ids))

    def snapshot_with(self, people: DataFrame, is_everyone: bool) -> Snapshot:
        """Collects some rows of `people`."""
        rank, item_ids = self.bare.model.factors, self.bare.history.store.items.ids
        rows, events = people.agg(sql.count("*"), sql.sum(sql.size("item"))).head()
        if not rows:
            return self.bare
        require_memory(200 * events + rows * (16 * rank + 200), "to_local")
        parts = Blocks.of_partitions(people).collect(30 * events + rows * 4 * rank)
        table = in_order(pa.concat_tables(parts))
        events = self.vocabulary.events(table, item_ids)
        tastes, statistics = (
            lists(table[name].drop_null())[1].reshape(-1, width).copy()
            for name, width in (("features", rank), ("terms", len(Statistic)))
        )
        return with_users_back(self.bare, events, tastes, statistics, is_everyone)


def people_schema(id_type: DataType, roles: list[str]) -> StructType:
    of_events = (f"`{role}` array<{kind}>" for role, kind in LISTS.items() if role in roles)
    of_tastes = "features array<float>", "terms array<float>"
    columns = f"id {id_type.simpleString()}", "key long", *of_events, *of_tastes
    return StructType.fromDDL(", ".join(columns))


def people_with_tastes(
    tables: Blocks, log: StructType, vocabulary: Vocabulary, taste: Taste
) -> DataFrame:
    """The frame of people, with the last step of each user's taste."""
    schema = people_schema(log["user"].dataType, log.names)
    shared = Shared(tables.frame.sparkSession.sparkContext, taste)
    wanted = to_arrow_schema(schema)

    def with_tastes(table: pa.Table) -> Iterator[pa.Table]:
        (factors, counts, objective, _), threads = shared.value, task_threads()
        merged = vocabulary.merged(table)
        users = np.flatnonzero(merged.is_user)
        folded = UserFoldIn(objective, factors, counts, threads).solve(
            merged.rows.take(users), threads
        )
        is_user = np.pad(merged.is_user, (0, len(table) - len(merged.is_user)))
        ends = np.append(0, np.cumsum(is_user, dtype=np.int32)).astype(np.int32)
        for name, numbers in zip(("features", "terms"), folded, strict=True):
            offsets, mask = ends * numbers.shape[1], pa.array(~is_user)
            column = pa.ListArray.from_arrays(offsets, numbers.ravel(), mask=mask)
            table = table.append_column(name, column)
        at_once = min(_ROWS_AT_ONCE, 1 + len(table) * _BYTES_AT_ONCE // table.nbytes)
        for rows in even_blocks(len(table), at_once):
            yield table.take(np.arange(rows.start, rows.stop)).select(wanted.names).cast(wanted)

    return pinned(tables.flat_map(with_tastes).to_frame(schema))

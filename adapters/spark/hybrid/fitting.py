"""A hybrid's fit on Spark. The driver gets the items' side, and a sample of the users."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyspark.sql import functions as sql

from rir_plugin.arrays.rows import MOST_IDS
from rir_plugin.data.orders import Orders
from rir_plugin.history.histories import Clock, Histories
from rir_plugin.history.pasts import Pasts
from rir_plugin.history.sales import sales_trend
from rir_plugin.hybrid.cuts import Cutter, LocalCutter
from rir_plugin.hybrid.learning import learnt_heads, lessons_of
from rir_plugin.hybrid.model import HybridRIR
from rir_plugin.hybrid.orders.companions import Companions
from rir_plugin.hybrid.orders.state import OrderState, learnt_from_orders, orders_to_learn
from rir_plugin.hybrid.parts import GrowingTaste, Taste
from rir_plugin.hybrid.settings import HybridSettings
from rir_plugin.hybrid.shards.merging import Merged
from rir_plugin.hybrid.shards.shard import Shard
from rir_plugin.hybrid.state import HybridState
from rir_plugin.hybrid.task import Task
from rir_plugin.kernels.arguments import Statistic
from rir_plugin.models.base import with_state
from rir_plugin.models.states import FloatState, FoldInFacts
from rir_plugin.recommender.sharing import without_users
from rir_plugin.settings import plain_values

from ..storage import Storage
from .blocks import Blocks, Shared
from .counting import Counting, Counts
from .cutting import ClusterCutter
from .fitted import Fitted, people_with_tastes
from .log import CheckedLog, Spelling
from .people import People, Vocabulary, in_order
from .taste import ClusterTaste

_LONGEST = 0.1  # of the sample: a user with more events is left out of it


class Plan(NamedTuple):
    """How a fit is to be spread."""

    blocks: tuple[int, int]  # of users and of items
    sample_events: int
    checkpoint_interval: int


@dataclass(frozen=True)
class _Sample:
    """The users whom the driver learns from, and what they settle for the whole log."""

    merged: Merged
    keys: NDArray[np.uint64]
    task: Task
    vocabulary: Vocabulary
    is_whole: bool


def fit_on_spark(log: CheckedLog, settings: HybridSettings, plan: Plan) -> Fitted:
    context, spelling = log.frame.sparkSession.sparkContext, log.spelling
    with Storage(context) as storage:
        rows = Blocks.of_partitions(log.frame.repartition(plan.blocks[0], "key"))
        people = rows.map(lambda table: People.from_rows(table, spelling)).held(storage)
        item_ids, items = _item_ids(people, spelling)
        sample = _sample(people, item_ids, items, log, settings, plan.sample_events)
        shared_ids, vocabulary = Shared(context, item_ids), sample.vocabulary
        tables = people.map(lambda part: part.numbered(shared_ids.value))
        shards, sales_clock = _shards(tables, sample)
        counting = Counting(shards.held(storage), items, plan.blocks[1])
        counts = counting.counts(settings, sample.task.clock)
        state, taste = _trained(sample, counting, counts, plan)
        frame = people_with_tastes(tables, log.frame.schema, vocabulary, taste)
    buyers, sales = counts.buyers_and_sales
    bare = without_users(
        with_state(HybridRIR(**plain_values(settings)), state),
        (item_ids.to_numpy(False), spelling.kind_names),
        vocabulary.origin,
        np.array([counts.users, buyers], np.int64),
        sales_trend(sales_clock, sales),
    )
    summary: dict[str, Any] = log.summary | {"sampled_events": len(sample.merged.events)}
    summary |= {"users": frame.where("features is not null").count(), "items": items}
    return Fitted(frame, bare, log.frame.schema["item"].dataType, summary)


def _trained(
    sample: _Sample, counting: Counting, counts: Counts, plan: Plan
) -> tuple[HybridState, Taste]:
    """The state of a hybrid with no users, and the taste to fold them into."""
    task, settings = sample.task, sample.task.settings
    tastes = ClusterTaste(counting.items, settings, plan.blocks, plan.checkpoint_interval)
    generator = np.random.default_rng(settings.random_state)
    cutter: Cutter = LocalCutter(task, GrowingTaste(settings), False)
    if not sample.is_whole:
        task = replace(task, first_times=counts.first_times)
        cutter = ClusterCutter(task, sample.keys, counting, tastes)
    heads, _ = learnt_heads(task, lessons_of(task, cutter, generator), lambda: None, generator)
    taste, orders = tastes.finished(counting.shards), _from_orders(sample, counting, generator)
    neighbours = counting.neighbours(settings, counts)
    nobody = Histories.from_log(task.log.take(np.empty(0, int)), len(task.kinds), task.clock)
    pasts = Pasts.from_histories(nobody, counting.items, counts.trend_sums)
    parts = _without_users(taste), pasts, neighbours, task.kinds, heads
    return HybridState(*parts, orders=orders, has_alternatives=True), taste


def _item_ids(people: Blocks, spelling: Spelling) -> tuple[pa.Array, int]:
    """All ids as text, and how many of the first have a pair that is kept."""
    listed = people.map(lambda part: part.items(spelling)).to_frame("id string, is_kept boolean")
    table = listed.groupBy("id").agg(sql.max("is_kept").alias("is_kept")).toArrow()
    if not (count := pc.sum(table["is_kept"]).as_py()):
        raise ValueError("no pair has values that add up to more than zero")
    if len(table) > MOST_IDS:
        raise ValueError(f"there are {len(table):,} items; the limit is {MOST_IDS:,}")
    table = table.set_column(0, "id", table["id"].cast(pa.large_string()))
    return table.sort_by([("is_kept", "descending"), ("id", "ascending")])[
        "id"
    ].combine_chunks(), count


def _sample(
    people: Blocks,
    item_ids: pa.Array,
    items: int,
    log: CheckedLog,
    settings: HybridSettings,
    wanted: int,
) -> _Sample:
    counts = log.summary
    rows = counts["rows"] - counts["skipped_rows_without_user"] + counts["rows_of_guests_orders"]
    share, longest = wanted / rows, wanted if rows <= wanted else int(_LONGEST * wanted)
    parts = people.map(lambda part: part.sample(share, longest)).collect(50 * min(rows, wanted))
    table = in_order(pa.concat_tables(part.numbered(item_ids) for part in parts))
    vocabulary = Vocabulary(items, len(item_ids), log.spelling.kind_names, log.spelling.origin)
    if not len((merged := vocabulary.merged(table)).rows.indices):
        raise ValueError(
            "all pairs are negative feedback"
            if rows <= wanted
            else f"no user of up to {longest:,} events was sampled; raise sampleEvents"
        )
    task = Task.from_events(merged.rows, merged.events, settings, None, log.kind_counts)
    vocabulary = vocabulary._replace(origin=merged.pairs.origin or {})
    return _Sample(merged, _keys(table, merged), task, vocabulary, rows <= wanted)


def _keys(table: pa.Table, merged: Merged) -> NDArray[np.uint64]:
    return table["key"].to_numpy().view(np.uint64)[: len(merged.rows)]


def _shards(tables: Blocks, sample: _Sample) -> tuple[Blocks, Clock]:
    """The shards, and the clock of their sales."""
    task, events, vocabulary = sample.task, sample.merged.events, sample.vocabulary
    clock = Clock(0, 0) if events.times is None else Clock.from_times(np.sort(events.times))
    has_orders = not task.leaves_out("orders") and orders_to_learn(events, task.rows, task.target)
    choices = task.kinds, clock, task.rows.values is not None, bool(has_orders)

    def shard(table: pa.Table) -> Shard:
        return Shard.from_merged(merged := vocabulary.merged(table), _keys(table, merged), *choices)

    return tables.map(shard), clock


def _from_orders(
    sample: _Sample, counting: Counting, generator: np.random.Generator
) -> OrderState | None:
    def companions(orders: Orders, before: float) -> Companions:
        # With no times, only the sample knows which orders it has held out.
        if before < np.inf and (sample.is_whole or orders.times[0] == before):
            return Companions.from_orders(orders, generator, sample.task.threads)
        return counting.companions(Clock.from_times(orders.times), before)

    return learnt_from_orders(sample.task, sample.merged.events, companions, generator)


def _without_users(taste: Taste) -> FloatState:
    statistics = np.empty((0, len(Statistic)), np.float32)
    facts = FoldInFacts(taste.objective, statistics, taste.counts)
    return FloatState(taste.factors[:0], taste.factors, facts)

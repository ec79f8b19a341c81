"""Tables that are counted in ranges, from shards, against those of the whole log."""

import collections

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import read_events
from rir_plugin.arrays.rows import Rows
from rir_plugin.data.orders import Orders
from rir_plugin.history.histories import Clock
from rir_plugin.hybrid.neighbours import count_neighbours
from rir_plugin.hybrid.orders.companions import Companions, item_sums, order_weights
from rir_plugin.hybrid.shards.merging import Merged, merged_pairs
from rir_plugin.hybrid.shards.shard import OF_NEARNESS, Shard
from rir_plugin.hybrid.shards.tables import CompanionJob, NeighbourJob, even_ranges
from support.logs import log
from support.shop import grocer_log


def shards_of(log, count):
    events = read_events(log)
    events.origin["target"], items = None, len(events.item_ids)
    keys = np.random.default_rng(0).permutation(len(events.user_ids)).astype(np.uint64)
    parts = (
        Merged.from_events(events.take(events.users % count == n), items) for n in range(count)
    )
    return [Shard.from_merged(part, keys, [], Clock(0, 0), False, True) for part in parts]


def table_of(job, parcels):
    """As a dense array, with an entry's numbers along the last axis."""
    received, items = collections.defaultdict(list), job.ranges[-1].stop
    for number, runs in parcels:
        received[number].append(runs)
    parts = [(job.ranges[n], job.rows(n, runs, 1)) for n, runs in received.items()]
    table = np.zeros((items, items, 4))
    for span, (lengths, ids, *columns) in parts:
        numbers = np.column_stack(columns)
        table[np.repeat(np.arange(items)[span], lengths), ids, : numbers.shape[1]] = numbers
    return table


def dense(rows, *more):
    table, numbers = np.zeros((len(rows), len(rows), 4)), np.column_stack([rows.values, *more])
    table[rows.owners(), rows.indices, : numbers.shape[1]] = numbers
    return table


@pytest.mark.parametrize("is_ordered", [True, False])
@pytest.mark.parametrize("window", [1, 4])
def test_neighbours_from_any_shards_are_those_of_the_whole_log(is_ordered, window):
    log, clock, tables = grocer_log(30, 300), Clock(2e9, 1e6 * is_ordered), []
    for count in (1, 3, 200):
        shards = shards_of(log, min(count, 10))
        items = shards[0].rows.columns
        totals = sum(shard.sums(clock, window, 1) for shard in shards)[:, OF_NEARNESS].copy()
        ranges, is_wanted = even_ranges(totals[:, 2], count), np.arange(items) % 7 > 0
        job = NeighbourJob(ranges, is_wanted, totals, is_ordered, window, 9, True)
        tables.append(table_of(job, (pair for shard in shards for pair in job.sent(shard))))
    assert_array_equal(tables[1], tables[0])
    assert_array_equal(tables[2], tables[0])

    whole, by_key = shards_of(log, 1)[0], np.argsort(shards[0].keys)
    table, shares, _ = count_neighbours(
        whole.log.take(by_key), items, is_ordered, window, 9, 1, np.flatnonzero(is_wanted)
    )
    assert len(table.indices) > 3 * items
    assert_allclose(tables[0], dense(table, *[shares] * is_ordered), rtol=1e-6)


def companions_from(shards, clock, ranges):
    parts = [(shard.orders, order_weights(shard.orders, clock)) for shard in shards]
    sums = sum(item_sums(*part) for part in parts)
    job = CompanionJob(even_ranges(sums[:, 0], ranges), sums)
    return table_of(job, (pair for part in parts for pair in job.sent(*part))), sums


def test_companions_from_any_shards_are_those_of_all_orders():
    log = grocer_log(30, 300)
    orders = Orders.from_events(read_events(log), None)
    whole = Companions.from_orders(orders, np.random.default_rng(0), 1)
    for count in (1, 3, 10):
        table, sums = companions_from(shards_of(log, count), Clock.from_times(orders.times), count)
        assert_allclose(table, dense(whole.table), atol=1)  # of 65535
        assert_allclose(sums, np.hstack([whole.totals, whole.habits]), rtol=1e-6)


def test_a_huge_order_is_dealt_into_the_same_parts_in_any_shard():
    log = grocer_log(6, 300)
    log["order_id"] = log["user"]
    assert shards_of(log, 1)[0].orders.items.counts.min() > 50
    tables = [companions_from(shards_of(log, n), Clock(2e9, 1e8), n)[0] for n in (1, 3)]
    assert_array_equal(*tables)


def test_ranges_cover_the_items_and_leave_a_best_seller_nearly_alone():
    events = np.ones(1000)
    events[500] = 4000
    ranges = even_ranges(events, 4)
    assert [n for span in ranges for n in range(1000)[span]] == list(range(1000))
    assert sorted(events[span].sum() for span in ranges)[-1] < 4200


def test_a_cut_shard_has_the_pairs_of_its_events():
    (shard,) = shards_of(grocer_log(30, 300), 1)
    cut = shard.where(shard.log.times < np.median(shard.log.times))
    owners = Rows(cut.log.indptr, cut.log.items, 0).owners()
    assert_array_equal(cut.rows.indices[cut.entries], cut.log.items)
    assert_array_equal(cut.rows.owners()[cut.entries], owners)
    assert len(set(cut.entries)) == len(cut.rows.indices) < len(shard.rows.indices)


def test_people_who_returned_everything_keep_those_returns():
    returns = log("a,x,1,2 a,x,2,-2 b,y,3,-1", "user item time quantity")
    pairs = merged_pairs(read_events(returns))
    assert not pairs.matrix.nnz and pairs.seen.toarray().tolist() == [[1, 0], [0, 1]]

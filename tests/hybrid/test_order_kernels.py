"""The table of companions and a cart's signals and search, against literal versions."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.data.orders import Orders
from rir_plugin.history.histories import Clock, Histories, Log
from rir_plugin.hybrid.heads import Head
from rir_plugin.hybrid.orders import companions as module
from rir_plugin.hybrid.orders.companions import Companions
from rir_plugin.hybrid.orders.scoring import SHORTLIST, CartIndex, CartQueries, CartScorer
from rir_plugin.hybrid.orders.signals import CONTEXT, OF_CART, OF_USER, SIGNALS
from rir_plugin.kernels.arguments import Network
from rir_plugin.search.index import Filter


def some_orders(seed, count=60, items=30, share=0.15):
    generator = np.random.default_rng(seed)
    lines = generator.random((count, items)) < share * 2 * generator.random((count, 1))
    lines[np.arange(count), generator.integers(items - 1, size=count)] = True
    users = generator.integers(-1, 6, count).astype(np.int32)
    return Orders(
        checked_rows(csr_matrix(lines, dtype="f"), "lines"), users, np.sort(generator.random(count))
    )


def counted(orders, threads=1):
    return Companions.from_orders(orders, np.random.default_rng(0), threads)


@given(st.integers(0, 99), st.sampled_from([3, 150]))
def test_the_table_has_the_best_companions_and_their_shares(monkeypatch, seed, kept):
    monkeypatch.setattr(module, "KEPT", kept)
    orders, sums = some_orders(seed), defaultdict(float)
    present, unit = Clock.from_times(orders.times)
    for number, time in enumerate(orders.times):
        items = orders.items.row(number).tolist()
        small = min(5 / len(items), 1) ** 0.5
        for pair in itertools.product(items, repeat=2):
            sums[pair] += np.array([1, small, small * 0.5 ** ((present - time) / unit / 0.3)])
    table, totals, *_ = counted(orders)
    for item in range(30):
        claims = {
            other: weights[1:].sum() * (sums[other, other][0] + 3) ** -0.2
            for (first, other), weights in sums.items()
            if first == item != other
        }
        row = table.take(np.array([item]))
        assert_allclose(sorted(map(claims.get, row.indices)), sorted(claims.values())[-kept:], 1e-5)
        assert_allclose(totals[item], sums.get((item, item), 0), 1e-5)
        for other, shares in zip(row.indices, row.values, strict=True):
            assert_allclose(shares / 65535, sums[item, other] / sums[item, item], atol=1e-5)


def test_a_huge_order_is_counted_in_parts_that_hold_each_line_once():
    lines = checked_rows(
        csr_matrix(np.arange(20_000) < np.array([[2], [20_000]]), dtype="f"), "lines"
    )
    orders = Orders(lines, np.zeros(2, np.int32), np.arange(2.0))
    (table, totals, *_), other = counted(orders), counted(orders, 3)
    assert set(table.counts[2:]) == {49} and set(totals[2:, 0]) == {1}
    assert np.array_equal(table.indices, other.table.indices)


def some_queries(orders, seed, items):
    generator = np.random.default_rng(seed)
    owners = orders.items.owners()
    log = Log(
        orders.users[owners], orders.items.indices, orders.times[owners], owners.astype("b") % 2
    )
    log = log.take(log.users >= 0)
    histories = Histories.from_log(log.by_user(7), 2, Clock.from_times(log.times))
    carts = checked_rows(csr_matrix(generator.random((7, items)) < 3 / items), "carts")
    return CartQueries.from_histories(carts, np.arange(7), histories, 1), histories


def literal_sums(companions, histories, cart, user, item):
    table, totals = companions.table, companions.totals.astype(float)
    ties = []
    for source in cart:
        row = table.take(np.array([source]))
        for shares in row.values[row.indices == item] / 65535:
            together, others = shares[0] * totals[source, 0], totals[item, 0] + 3
            cosine = together / np.sqrt((totals[source, 0] + 3) * others)
            ties.append(
                [*shares * totals[source] / (totals[source] + 3), cosine, together / others]
            )
    plain, small, lately, cosines, dependent = np.reshape(ties, (-1, 5)).T
    size = max(len(cart), 1)
    sums = [plain.sum() / size, small.sum() / size, lately.sum() / size, small.max(initial=0)]
    sums += [np.sqrt(small).sum() / size, cosines.sum() / size, (cosines**2).sum()]
    sums += [len(ties) / size, dependent.max(initial=0)]
    row = slice(*histories.indptr[user : user + 2])
    had, times, counts = histories.items[row].tolist(), histories.times[row], histories.counts[row]
    if item not in had:
        return sums + [0] * len(OF_USER)
    (events, decayed, _, bought), time = counts[had.index(item)], times[had.index(item)]
    age = max(histories.clock.present - time, 0) / histories.clock.unit
    beside = np.isin(had, cart)[times == time].sum() / size
    staple = events / (counts[:, 0].max() + 1)
    return [*sums, 1, events, decayed, bought, 1 / (1 + 20 * age), staple, beside]


@pytest.mark.parametrize("seed", range(3))
def test_the_signals_are_those_of_the_method(level, seed):
    orders = some_orders(seed)
    companions, (queries, histories) = counted(orders), some_queries(orders, seed, 30)
    signals, _ = CartScorer(companions).inputs(
        queries, np.tile(np.arange(30, dtype="i"), (7, 1)), 1
    )
    scales = np.array([signal.scale for signal in (*OF_CART, *OF_USER)])
    for user, item in np.ndindex(7, 30):
        if item not in (cart := queries.items.row(user)):
            expected = np.log1p(scales * literal_sums(companions, histories, cart, user, item))
            assert_allclose(signals[user, item, : len(scales)], expected, atol=2e-4)


@pytest.mark.parametrize("has_network", [False, True])
@given(st.integers(0, 99), st.sampled_from([1, 10, 150, 400]), st.sampled_from([0.03, 0.7, 1]))
def test_the_search_is_exact_under_any_filter(level, has_network, seed, count, share):
    orders, generator = some_orders(seed, 100, 300, 0.02), np.random.default_rng(seed)
    scorer, (queries, _) = CartScorer(counted(orders)), some_queries(orders, seed, 300)
    weights, network = generator.normal(size=len(SIGNALS)), None
    signals, contexts = scorer.inputs(queries, np.tile(np.arange(300, dtype="i"), (7, 1)), 1)
    scores = signals[..., : len(SIGNALS)] @ weights
    scores[queries.items.owners(), queries.items.indices] = -np.inf
    if has_network:
        shapes = (len(SIGNALS), 16), (len(CONTEXT) + 1, 16), 16
        network = Network(*(generator.normal(0, 0.3, shape).astype("f") for shape in shapes), 0.75)
        of_context = contexts @ network.of_context[:-1] + network.of_context[-1]
        units = signals[..., : len(SIGNALS)] @ network.of_signals + of_context[:, None]
        outputs = np.maximum(units, 0) @ network.output
        places = np.argsort(-scores, kind="stable").argsort()
        scores += 0.75 * np.where(places < SHORTLIST, outputs / np.hypot(1, outputs), -1)
    is_allowed = generator.random(300) < share
    allowed, denied = (np.flatnonzero(mask).astype("i") for mask in (is_allowed, ~is_allowed))
    scores[:, denied] = -np.inf
    for among in (Filter(allowed), Filter(denied=denied)):
        ids, listed = CartIndex(scorer, Head(weights, network)).search(queries, count, among, 2)
        for row, best in enumerate(-np.sort(-scores)[:, :count]):
            real = ids[row][ids[row] >= 0]
            assert len(set(real)) == len(real) == np.isfinite(best).sum()
            assert_allclose(listed[row, : len(real)], best[: len(real)], atol=1e-3)
            assert_allclose(scores[row, real], best[: len(real)], atol=1e-3)

"""The hybrid's table, histories, signals and loss, against literal versions of docs/method.md."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.history.histories import Clock, Histories, Log
from rir_plugin.history.pasts import Pasts
from rir_plugin.hybrid.neighbours import neighbour_table
from rir_plugin.hybrid.scoring import Geometry, Scorer, user_queries
from rir_plugin.hybrid.signals import declared
from rir_plugin.hybrid.weights import Lists, derivatives
from rir_plugin.search.index import Filter

USERS, ITEMS, CLOCK = 6, 150, Clock(present=50.0, unit=20.0)
SEEDS = st.integers(0, 2**32)


def random_log(generator, count, items=ITEMS):
    users = generator.integers(USERS - 1, size=count, dtype=np.int32)  # the last has no event
    items = (generator.random(count) ** 3 * items).astype(np.int32)
    times = np.sort(generator.integers(51, size=count)).astype(float)
    return Log(users, items, times, generator.integers(-1, 2, count, dtype=np.int8))


@given(SEEDS, st.integers(0, 300), st.booleans(), st.integers(1, 12), st.sampled_from([2, 200]))
def test_the_table(seed, count, ordered, window, kept):
    log, counts = random_log(np.random.default_rng(seed), count), np.zeros((ITEMS, ITEMS))
    for user in range(USERS):
        items = log.items[log.users == user]
        for at, other in np.ndindex(len(items), len(items)):
            if items[at] != items[other] and abs(other - at) <= window:
                weight = abs(other - at) ** -0.5 * (0.5 if other < at else 1)
                counts[items[at], items[other]] += (
                    weight if ordered else 20 / min(len(items), 2 * window)
                )
    whole = counts * np.outer((counts.sum(axis=1) + 3) ** -0.6, (counts.sum(axis=0) + 3) ** -0.4)
    found = neighbour_table(log, (USERS, ITEMS), ordered, window, kept, 2).to_scipy().toarray()
    assert_allclose(found, whole * (found > 0), rtol=1e-5)
    assert_allclose(np.sort(found)[:, -kept:], np.sort(whole)[:, -kept:], rtol=1e-5)
    assert (found > 0).sum(axis=1).max() <= kept


def literal_history(log, user):
    """For each item, the latest first: its last time, and its counts."""
    found = {}
    for _, item, time, kind in zip(*log.take(log.users == user), strict=True):
        weight = 0.5 ** ((CLOCK.present - time) / (0.5 * CLOCK.unit))
        counts = found.pop(item, (0, 0))[1] + np.array(
            [1, weight, *weight * (kind == np.arange(2))]
        )
        found[item] = time, counts
    return dict(reversed(found.items()))


@given(SEEDS, st.integers(0, 100), st.integers(0, 100))
def test_histories_are_the_same_from_one_log_or_two(seed, count, cut):
    log = random_log(np.random.default_rng(seed), count)
    first, second = log.take(slice(cut)), log.take(slice(cut, None))
    earlier = Histories.from_log(
        first, USERS, 2, CLOCK._replace(present=first.times.max(initial=0))
    )
    for found in (Histories.from_log(log, USERS, 2, CLOCK), earlier.adding(second, USERS, CLOCK)):
        for user in range(USERS):
            expected, own = literal_history(log, user), slice(*found.indptr[user : user + 2])
            assert found.items[own].tolist() == list(expected)
            assert found.times[own].tolist() == [time for time, _ in expected.values()]
            assert_allclose(
                found.counts[own], np.reshape([c for _, c in expected.values()], (-1, 4)), rtol=1e-5
            )


@given(SEEDS, st.integers(0, 100), st.lists(st.integers(0, 9), max_size=8))
def test_a_visit_is_events_that_happen_now(seed, count, items):
    past = Pasts.from_histories(
        Histories.from_log(random_log(np.random.default_rng(seed), count), USERS, 2, CLOCK), ITEMS
    )
    own, items = past.take(np.array([1])), np.array(items, np.int32)
    expected = own.adding(Log.from_pairs(items * 0, items, CLOCK.present), 1, CLOCK)
    for name in ("indptr", "items", "times", "counts"):
        assert_allclose(getattr(own.after_session(items), name), getattr(expected, name), rtol=1e-6)


@given(
    SEEDS, st.sampled_from([3, 24, 64]), st.sampled_from([0.0, 1.0]), st.sampled_from([1, 10, 150])
)
def test_signals_and_the_search(level, seed, factors, dense, count):
    generator = np.random.default_rng(seed)
    log, tastes = random_log(generator, 200), generator.normal(size=(USERS, factors))
    tastes[-1] = 0
    vectors = generator.normal(size=(ITEMS, factors)) * generator.lognormal(size=(ITEMS, 1))
    histories, table = (
        Histories.from_log(log, USERS, 2, CLOCK),
        neighbour_table(log, (USERS, ITEMS), True, 10, 20, 1),
    )
    counts = np.bincount(histories.items, minlength=ITEMS)
    signals = Scorer(
        Geometry.from_factors(vectors, counts, 2),
        counts,
        Pasts.from_histories(histories, ITEMS),
        table,
    )
    users = user_queries(tastes, histories)
    found = signals.signal_values(users, np.tile(np.arange(ITEMS, dtype=np.int32), (USERS, 1)), 2)

    centred = vectors - vectors[counts > 0].mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    near, names = table.to_scipy().toarray(), [signal.name for signal in declared(["a", "b"])]
    by_name = {name: np.zeros((USERS, ITEMS)) for name in names}
    by_name["popularity"][:], decayed = np.log1p(counts), {0.15: 0.3, 0.02: 0.3}
    for user in range(USERS - 1):
        history, taste = literal_history(log, user), centred @ tastes[user]
        had, places = list(history), np.arange(len(history))
        recent, lasting, even = (base**places / np.sum(base**places) for base in (0.7, 0.95, 1.0))
        by_name["taste"][user] = taste / np.sqrt(np.mean(taste[counts > 0] ** 2))
        by_name["recent taste"][user] = directions @ (recent @ directions[had])
        by_name["lasting taste"][user] = directions @ (lasting @ directions[had])
        by_name["neighbours"][user] = np.log1p(300 * (even @ near[had]))
        by_name["recent neighbours"][user] = np.log1p(300 * (recent @ near[had]))
        for item, (time, own) in history.items():
            repeats = "had", "times had", "had lately", "had lately as a", "had lately as b"
            for name, value in zip(repeats, (1, *np.log1p(own)), strict=True):
                by_name[name][user, item] = value
            for half_life in decayed:
                weight = 0.5 ** ((CLOCK.present - time) / CLOCK.unit / half_life)
                decayed[half_life] = decayed[half_life] + weight * (np.arange(ITEMS) == item)
    by_name["trend"][:], by_name["sharp trend"][:] = np.log(decayed[0.15]), np.log(decayed[0.02])
    expected = np.dstack([by_name[name] for name in names])
    assert_allclose(found, expected, atol=1e-4)

    weights = generator.normal(size=len(names)) * ([dense] * 3 + [1] * (len(names) - 3))
    seen, usable = generator.random((USERS, ITEMS)) < 0.2, generator.random(ITEMS) < 0.8
    rule = Filter(np.flatnonzero(usable).astype(np.int32), checked_rows(csr_matrix(seen), "seen"))
    ids, scores = signals.index(weights).search(users, count, rule, 2)
    every = np.where(usable & ~seen, expected @ weights, -np.inf)
    assert_allclose(scores, -np.sort(-every)[:, :count], atol=1e-3)
    assert_allclose(scores[ids >= 0], np.take_along_axis(every, ids, 1)[ids >= 0], atol=1e-3)
    assert_array_equal(ids, signals.index(weights).search(users, ITEMS, rule, 1)[0][:, :count])


def test_the_derivatives_are_those_of_the_loss():
    generator = np.random.default_rng(0)
    values, weights = generator.normal(size=(4, 30, 3)).astype(np.float32), generator.normal(size=3)
    real, hits, ideals = (
        np.arange(30) < [[30], [30], [9], [30]],
        np.arange(30) % [[7], [30], [30], [4]] == 1,
        1 + generator.random(4),
    )
    ranks = np.argsort(np.argsort(-np.where(real, values @ weights, -1e9)))
    worth = 1 / np.log2(ranks + 2) / (1 + (ranks / 15) ** 2)

    def loss(at):
        scores = values @ at
        return sum(
            abs(worth[u, hit] - worth[u, miss])
            / ideals[u]
            * np.logaddexp(0, scores[u, miss] - scores[u, hit])
            for u, hit in np.argwhere(hits)
            for miss in np.flatnonzero(real[u] & ~hits[u])
        )

    def slope(function, at):
        return (
            np.array([function(at + step) - function(at - step) for step in 1e-3 * np.eye(3)])
            / 2e-3
        )

    found = derivatives(Lists(values, real, hits, ideals), weights)
    assert found[0] == pytest.approx(slope(loss, weights), abs=1e-3)
    assert_allclose(found[1], slope(lambda at: slope(loss, at), weights), atol=1e-3)

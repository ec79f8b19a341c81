"""The hybrid's table, habits, histories and loss, against literal versions of docs/method.md."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from rir_plugin.history.histories import Histories, Log
from rir_plugin.hybrid.neighbours import count_neighbours
from rir_plugin.hybrid.weights import Lists, derivatives
from support.signals import CLOCK, ITEMS, USERS, literal_history, random_log

SEEDS = st.integers(0, 2**32)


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
    table = count_neighbours(log.by_user(USERS), ITEMS, ordered, window, kept, 2).table
    found = table.to_scipy().toarray()
    assert_allclose(found, whole * (found > 0), rtol=1e-5)
    assert_allclose(np.sort(found)[:, -kept:], np.sort(whole)[:, -kept:], rtol=1e-5)
    assert (found > 0).sum(axis=1).max() <= kept


@given(SEEDS, st.integers(0, 300), st.integers(1, 12), st.sampled_from([2, 200]))
def test_the_transitions_and_the_habits(seed, count, window, kept):
    log = random_log(np.random.default_rng(seed), count)
    counts, habits = np.zeros((ITEMS, ITEMS, 3)), np.zeros((ITEMS, 6))
    for user in range(USERS):
        items = log.items[log.users == user]
        for at, other in np.ndindex(len(items), len(items)):
            if items[at] != items[other] and abs(offset := other - at) <= window:
                kind = 0 if offset == 1 else 1 if offset > 1 else 2
                counts[items[at], items[other], kind] += 1 / abs(offset)
            habits[items[at], 3] += other == at + 1 and items[at] == items[other]
        for column, counted in ((2, np.unique(items)), (4, items[:1]), (5, items[-1:])):
            habits[counted, column] += 1
    for item in set(log.items):
        habits[item, :2] = log.times[log.items == item].min(), np.sum(log.items == item)
    table, transitions, counted = count_neighbours(log.by_user(USERS), ITEMS, True, window, kept, 2)
    shares = counts / (counts.sum(axis=1, keepdims=True) + 3)
    assert_allclose(transitions / 65535, shares[table.owners(), table.indices], atol=1e-5)
    assert_allclose(counted, habits)


@given(SEEDS, st.integers(0, 100), st.integers(0, 100))
def test_histories_are_the_same_from_one_log_or_two(seed, count, cut):
    log = random_log(np.random.default_rng(seed), count)
    first, second = log.take(slice(cut)), log.take(slice(cut, None))
    earlier = Histories.from_log(
        first.by_user(USERS), 2, CLOCK._replace(present=first.times.max(initial=0))
    )
    for found in (
        Histories.from_log(log.by_user(USERS), 2, CLOCK),
        earlier.adding(second, USERS, CLOCK),
    ):
        for user in range(USERS):
            expected, own = literal_history(log, user), slice(*found.indptr[user : user + 2])
            assert found.items[own].tolist() == list(expected)
            assert found.times[own].tolist() == [time for time, _ in expected.values()]
            assert_allclose(
                found.counts[own], np.reshape([c for _, c in expected.values()], (-1, 4)), rtol=1e-5
            )


def test_the_derivatives_are_those_of_the_loss(level):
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

    found = derivatives([Lists(values, real, hits, ideals)], weights, True, 1)
    assert found[0] == pytest.approx(slope(loss, weights), abs=1e-3)
    assert_allclose(found[1], slope(lambda at: slope(loss, at), weights), atol=1e-3)


@pytest.mark.parametrize("kept", [20, 150])
def test_long_rows_keep_their_best_neighbours(kept):
    generator = np.random.default_rng(kept)
    users, items = generator.integers(300, size=20_000), 5000 * generator.random(20_000) ** 4
    log = Log.from_pairs(users, items.astype(int), 0.0)
    every, best = (
        count_neighbours(log.by_user(300), 5000, True, 10, n, 2).table for n in (5000, kept)
    )
    assert every.counts.max() > 1000
    for item in range(0, 5000, 23):
        values = every.values[every.indptr[item] : every.indptr[item + 1]]
        chosen = np.isin(every.row(item), best.row(item))
        assert sorted(every.row(item)[chosen]) == sorted(best.row(item))
        assert chosen.sum() == min(kept, len(values))
        assert values[chosen].min(initial=np.inf) >= values[~chosen].max(initial=0)

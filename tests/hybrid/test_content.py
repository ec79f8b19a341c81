"""The content's map, signals and search, against literal versions of docs/method.md."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from rir_plugin.features.encoder import unit_rows
from rir_plugin.history.histories import Clock, Histories, Log
from rir_plugin.history.pasts import Pasts
from rir_plugin.hybrid.content.descriptions import Content, ridge
from rir_plugin.hybrid.heads import Head
from rir_plugin.hybrid.neighbours import count_neighbours
from rir_plugin.hybrid.scoring import Geometry, Scorer, user_queries
from rir_plugin.hybrid.signals import declared
from rir_plugin.search.index import Filter

USERS, ITEMS, DESCRIBED = 5, 100, 90


def sparse_rows(generator, *shape):
    values = generator.random(shape) * (generator.random(shape) < 0.15)
    return unit_rows(csr_matrix(values, dtype=np.float32))


def test_the_steps_lead_to_the_ridge_regression():
    generator = np.random.default_rng(0)
    words, vectors = sparse_rows(generator, 40, 9), generator.normal(size=(40, 3))
    targets, both = generator.normal(size=(40, 2)), np.hstack([words.toarray(), vectors])
    expected = np.linalg.solve(both.T @ both + np.eye(12), both.T @ targets)
    assert ridge(words, vectors, targets, 12) == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 2**32), st.sampled_from([3, 40]))
def test_signals_and_the_search(level, seed, factors):
    generator = np.random.default_rng(seed)
    log = Log.from_pairs(
        generator.integers(USERS - 1, size=80), generator.integers(ITEMS, size=80), 0
    )
    histories = Histories.from_log(log.by_user(USERS), 0, Clock(0, 1))
    counts = np.bincount(histories.items, minlength=ITEMS)
    vectors, tastes = (
        generator.normal(size=(ITEMS, factors)),
        generator.normal(size=(USERS, factors)),
    )
    blocks = [sparse_rows(generator, DESCRIBED, 20)]
    content = Content.fitted([], blocks, vectors, counts[:DESCRIBED])
    cold = content.cold | (generator.random(DESCRIBED) < 0.2)
    content = replace(content, cold=cold, weights=generator.normal(size=6))
    table = count_neighbours(log.by_user(USERS), ITEMS, True, 10, 20, 1)
    geometry = Geometry.from_factors(vectors, counts, 1, content)
    signals = Scorer(
        geometry, counts, Pasts.from_histories(histories, ITEMS).trends, table, content
    )
    users, every = (
        user_queries(tastes, histories),
        np.tile(np.arange(ITEMS, dtype=np.int32), (USERS, 1)),
    )

    new = np.pad(cold, (0, ITEMS - DESCRIBED)) * 3 / (3 + counts)
    centred = vectors - vectors[counts > 0].mean(axis=0)
    directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    words, mapped = (
        np.pad(part, ((0, ITEMS - DESCRIBED), (0, 0)))
        for part in (blocks[0].toarray(), content.items.mapped)
    )
    expected = np.zeros((USERS, ITEMS, 6))
    expected[:, :DESCRIBED, 4], expected[:, :, 5] = (
        content.items.sales,
        np.log1p((words > 0).sum(axis=1)),
    )
    for user in range(USERS):
        had = histories.rows.row(user)
        spread = np.average((centred @ tastes[user]) ** 2, weights=(counts > 0) * (1 - new)) ** 0.5
        expected[user, :, 0] = words @ np.sqrt(words[had].sum(axis=0) / (words[had].sum() or 1))
        expected[user, :, 1] = content.mapping.length * mapped @ tastes[user] / spread
        for place, base in ((2, 0.7), (3, 0.95)):
            shares = base ** np.arange(len(had))
            expected[user, :, place] = mapped @ (shares / shares.sum() @ directions[had])
    assert_allclose(signals.content_values(users, every, 2), expected, atol=2e-4)

    weights = generator.normal(size=len(declared([])))
    scores = signals.signal_values(users, every, 1) @ weights + new * (
        expected @ content.weights + 0.5
    )
    ids, found = signals.index(Head(weights, None, 0.5)).search(users, 12, Filter(), 2)
    assert_allclose(found, -np.sort(-scores)[:, :12], atol=1e-3)
    assert_allclose(found, np.take_along_axis(scores, ids, 1), atol=1e-3)

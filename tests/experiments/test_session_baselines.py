"""Sequential rules and session kNN, against their definitions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from rir_plugin import read_events
from rir_plugin.arrays.rows import Rows
from rir_plugin.experiments.baselines.sessions import SequentialRules, SessionNeighbours
from rir_plugin.models.sessions import SessionBatch
from support.shop import shop_log

EVENTS = read_events(shop_log(30, 48, 200))
MATRIX = EVENTS.to_interactions(target="none").matrix
SEQUENCES = [EVENTS.items[EVENTS.users == user].tolist() for user in range(MATRIX.shape[0])]
ITEMS = MATRIX.shape[1]


def place_weights(sequence, fade):
    weights = np.zeros(ITEMS)
    for place, item in enumerate(dict.fromkeys(reversed(sequence))):
        weights[item] = fade**place * (fade**place >= 0.01)
    return weights


def by_rules(sequence, user):
    rules = np.zeros((ITEMS, ITEMS))
    for items in SEQUENCES:
        for at, later in np.ndindex(len(items), len(items)):
            rules[items[at], items[later]] += (later - at) ** -1.5 if 0 < later - at <= 3 else 0
    rules /= np.bincount(EVENTS.items) ** 0.2
    return place_weights(sequence, 0.3) @ (rules / rules.sum(axis=1, keepdims=True).clip(1e-9))


def by_neighbours(sequence, user):
    had, ages = MATRIX.toarray() > 0, EVENTS.times.max() - EVENTS.times
    ends = np.array([ages[n == EVENTS.users].min() for n in range(len(had))]) / ages[100]
    is_sampled = had & np.array([(had & (ends < end)[:, None]).sum(axis=0) < 4 for end in ends])
    alike = is_sampled @ (place_weights(sequence, 0.7) / had.sum(axis=0) ** 0.5)
    alike *= 0.5 ** (ends / 2) / np.sqrt(had.sum(axis=1)) * (np.arange(len(had)) != user)
    return alike * (alike >= np.sort(alike)[-5]) @ had


@pytest.mark.parametrize("include_seen", [False, True])
@pytest.mark.parametrize(
    ("model", "literal"),
    [
        (SequentialRules(sharpness=1.5, power=0.2, window=3), by_rules),
        (SessionNeighbours(half_life=2, neighbours=5, power=0.5, sample=4), by_neighbours),
    ],
)
def test_it_ranks_by_its_literal_score(model, literal, include_seen):
    model.fit(MATRIX, events=EVENTS)
    users, sessions = np.array([-1, 3, 7, -1], np.int32), [[4, 9, 4], [11], [], []]
    items = Rows(np.array([0, 3, 4, 4, 4]), np.array([4, 9, 4, 11], np.int32), ITEMS)
    stored = csr_matrix(MATRIX[users].toarray() * (users >= 0)[:, None])
    ids, scores = model.top_items_after_each(SessionBatch(users, stored, items), 30, include_seen)
    for user, session, listed, listed_scores in zip(users, sessions, ids, scores, strict=True):
        sequence = (SEQUENCES[user] if user >= 0 else []) + session
        expected = literal(sequence, user)
        expected[[] if include_seen else sequence] = -1
        assert_allclose(listed_scores.clip(0), -np.sort(-expected)[:30], rtol=1e-5)
        assert_allclose(listed_scores.clip(0), expected[listed], rtol=1e-5)
        assert len(set(listed)) == 30

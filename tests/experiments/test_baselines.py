"""The papers' baselines, against their objectives written out entry by entry."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import evaluate, random_split
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.experiments.baselines import base, dcf, pph, sql_rank
from rir_plugin.experiments.catalogue import family
from support.reference import small_matrix

VALUES = small_matrix()
ROWS = checked_rows(csr_matrix(VALUES), "rows")


def slopes_of(function, point):
    steps = 1e-6 * np.eye(point.size).reshape(-1, *point.shape)
    return (
        np.reshape([function(point + h) - function(point - h) for h in steps], point.shape) / 2e-6
    )


def entries(rated):
    return zip(rated.owners(), rated.indices, rated.values, strict=True)


def test_a_queue_is_a_users_items_in_any_order_and_then_others():
    generator, firsts = np.random.default_rng(0), set()
    for _ in range(40):
        lists = sql_rank.queue(ROWS, 3, generator)
        firsts.add(lists.row(1)[0])
        for user, own in enumerate(map(ROWS.row, range(len(ROWS)))):
            head, tail = np.split(lists.row(user), [len(own)])
            assert sorted(head) == own.tolist()
            assert len(tail) == (0 if user == 1 else 3 * len(own))  # user 1 has every item
            assert not VALUES[user, tail].any()
    assert len(firsts) > 8


def test_sql_rank_has_the_gradient_of_its_likelihood():
    generator = np.random.default_rng(0)
    lists, factors = sql_rank.queue(ROWS, 2, generator), generator.normal(size=(20, 3))

    def literal(factors):
        total = 0
        for user in range(9):
            odds = np.exp(1 / (1 + np.exp(-factors[9:][lists.row(user)] @ factors[user])))
            total -= sum(np.log(odds[place] / odds[place:].sum()) for place in range(len(odds)))
        return total

    sides = factors[:9], factors[9:]
    loss, slopes = sql_rank.list_loss(lists, base.entry_scores(lists, *sides, 2))
    assert loss == pytest.approx(literal(factors))
    gradient = np.vstack(base.factor_gradients(lists, slopes, *sides))
    assert_allclose(gradient, slopes_of(literal, factors), atol=1e-6)


def test_pph_has_the_gradient_of_its_objective():
    generator = np.random.default_rng(0)
    rated, factors = base.with_negatives(ROWS, 1, generator), generator.normal(size=(20, 3))

    def literal(factors):
        errors = sum((rating - factors[u] @ factors[9 + i]) ** 2 for u, i, rating in entries(rated))
        return errors + 0.7 * sum((row @ row - 1) ** 2 for row in factors)

    loss, gradient = pph.constant_norm_loss(rated, factors, 0.7, 1)
    assert loss == pytest.approx(literal(factors))
    assert_allclose(gradient, slopes_of(literal, factors), atol=1e-5)


def test_pph_ranks_items_of_one_direction_by_norm():
    users, items = pph.quantised(np.array([[1, -2.0]]), np.outer([1, 5, 5, 5, 9], [1, -1]))
    assert_array_equal(users @ items.T, [[0, 2, 2, 2, 4]])


def test_dcf_stops_where_no_single_flip_helps():
    generator = np.random.default_rng(0)
    rated = base.with_negatives(ROWS, 1, generator)
    rated.values[:] *= 5
    users, items = (base.signs(generator.normal(size=(count, 5))) for count in VALUES.shape)
    pulls = generator.normal(size=users.shape)

    def literal(users):
        errors = sum((rating - users[u] @ items[i]) ** 2 for u, i, rating in entries(rated))
        return errors - 2 * np.sum(users * pulls)

    before = literal(users)
    for block, matrices, sums in dcf.quadratics(rated, items):
        dcf.flip_bits(users[block], matrices, sums + pulls[block])
    assert literal(users) < before
    for place in itertools.product(range(9), range(5)):
        flipped = users.copy()
        flipped[place] *= -1
        assert literal(flipped) >= literal(users)


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("sql-rank", {"factors": 4}),
        ("dcf", {"bits": 8, "user_balance": 1, "item_balance": 1}),
        ("pph", {"bits": 8}),
        ("rankals", {"factors": 4, "calculate_training_loss": True}),
    ],
)
def test_each_descends_and_finds_the_groups(clustered, name, params):
    train, test = random_split(clustered, random_state=0)
    model, losses = family(name).build(params | {"random_state": 0}), []
    model.fit(train, False, lambda epoch, seconds, loss: losses.append(loss))
    assert losses[-1] < losses[0]
    if name != "sql-rank":  # whose lists change each epoch
        assert np.diff(losses).max() <= 1e-5 * abs(losses[0])
    assert evaluate(model, train, test, auc=True)["auc"] > 0.65
    model.fit(csr_matrix(VALUES), False)  # with an empty user and a full one
    assert np.isfinite(model.user_factors).all()

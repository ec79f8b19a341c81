"""What is particular to the logit loss: the bound, the sample and long histories."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

from rir_plugin import RIR
from rir_plugin.solvers import steps
from rir_plugin.solvers.objective import Objective
from support.paths import SAVED
from support.reference import Reference, small_matrix, solved
from support.solver_case import STRENGTHS, Case


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("gap", [0, 1e-6, 0.009, 0.24, -0.26, 3, -20, 90, -1000, 1e5])
def test_the_kernels_bound_lies_above_the_loss_and_touches_it(level, dtype, gap):
    one_pair = np.array([[1.0, 0.0]])
    solver = Case(one_pair, "logit", factors=1, rir_weight=0, dtype=dtype).solver
    solver.user_factors[0, 0], solver.item_factors[:, 0] = 1, (gap, 0)
    solver.user_step(steps.STAY)
    curvature, target = solver.entries.values[0].astype(float)  # in the positive's score

    def bound(x):
        return curvature * (x**2 - gap**2) / 2 - target * (x - gap) + np.logaddexp(0, -gap)

    points = np.concatenate([np.linspace(-30, 30, 601), gap + np.linspace(-1, 1, 21)])
    slack = 1e-5 * (1 + abs(gap))
    assert (bound(points) >= np.logaddexp(0, -points) - slack).all()
    assert bound(-gap) == pytest.approx(np.logaddexp(0, gap), abs=slack)  # the tightest such bound
    assert curvature == pytest.approx(np.tanh(gap / 2) / (2 * gap) if gap else 0.25, rel=1e-5)


@pytest.mark.parametrize("solver", ["als", "cd", "cg"])
def test_huge_scores_do_not_overflow(level, solver):
    case = Case(small_matrix(), "logit", solver, scale=100, dtype=np.float32)
    before = case.objective()
    assert np.isfinite(case.solver.user_step(case.solver.plan, with_loss=True))
    case.solver.item_step()
    assert case.objective() < before


def test_negatives_are_fresh_unseen_uniform_and_as_many_as_the_positives():
    values = small_matrix()
    values[3] = 1
    values[3, 6] = 0
    solver = Case(values, "logit").solver
    drawn = np.zeros(values.shape)
    for solver.epochs in range(600):
        sample = solver.sample(final=False)
        for user in range(2, len(values)):
            liked, negatives = np.split(sample.row(user), 2)
            assert liked.tolist() == np.flatnonzero(values[user]).tolist()
            np.add.at(drawn[user], negatives, 1)
    assert not sample.counts[:2].any()
    assert not drawn[values > 0].any()
    for counts, row in zip(drawn[2:], values[2:], strict=True):
        expected = counts.sum() / np.sum(row == 0)
        assert np.abs(counts[row == 0] - expected).max() < 4.5 * np.sqrt(expected)


def test_a_long_historys_negatives_are_unseen_and_uniform():
    values = (np.arange(300) % [[3], [4]] == 0) * 1.0
    solver, drawn = Case(values, "logit").solver, np.zeros(values.shape)
    for solver.epochs in range(300):
        for user in range(2):
            np.add.at(drawn[user], np.split(solver.sample(final=False).row(user), 2)[1], 1)
    assert not drawn[values > 0].any()
    for counts in (drawn[user][values[user] == 0] for user in range(2)):
        assert np.abs(counts - counts.mean()).max() < 4.5 * np.sqrt(counts.mean())


def test_a_file_that_names_no_block_folds_in_as_it_was_trained():
    model = RIR.load(SAVED / "v1-logit-long.npz")
    row = csr_matrix((np.arange(700) % [[2], [7]] == 0) * 1.0)
    assert_allclose(model.recalculate_user([0, 1], row), model.user_factors[:2], atol=2e-3)


def test_blocks_of_a_long_history_match_the_reference_on_those_pairs(level):
    count = 2 * Objective.shaped_by(RIR(loss="logit")).pair_block + 9
    values = np.zeros((1, count + 12))
    values[0, :count] = 1
    case = Case(values, "logit", factors=3)
    liked, negatives = np.split(case.solver.sample(final=False).row(0), 2)
    assert sorted(liked) == list(range(count)) != liked.tolist()

    spread = [
        term for term in Reference(values, **STRENGTHS).terms([[count]]) if term[4] != "logit"
    ]
    blocks = [slice(b * count // 3, (b + 1) * count // 3) for b in range(3)]
    pairs = [
        (0, i, j, 1 / (b.stop - b.start), "logit")
        for b in blocks
        for i in liked[b]
        for j in negatives[b]
    ]
    case.reference.terms = lambda negatives: spread + pairs
    users, items = case.state()
    expected = solved(*case.reference.user_systems(users, items)) @ items.T
    loss = case.solver.user_step(case.solver.plan, with_loss=True)
    assert_allclose(case.scores(), expected, atol=1e-9)
    assert loss == pytest.approx(case.objective())


def test_a_user_with_100_000_items_needs_linear_memory():
    values = np.zeros((3, 150_000), np.float32)
    values[0, :100_000] = values[1, :5] = values[2, 140_000:140_010] = 1
    model = RIR(4, iterations=2, loss="logit", random_state=0)
    tracemalloc.start()
    model.fit(csr_matrix(values), show_progress=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # and all pairs at once would be 40 GB, which no kernel could allocate
    scores = model.item_factors @ model.user_factors[0]
    assert scores[:100_000].mean() > scores[100_000:].mean()


def test_the_last_user_step_finds_the_minimum_for_its_sample(level):
    values = small_matrix()
    case = Case(values, "logit", scale=2, negative_exponent=0.3)
    sample = case.solver.sample(final=True)
    negatives = [sample.row(user)[count:] for user, count in enumerate((values > 0).sum(axis=1))]
    case.solver.user_step(steps.converging(5, np.float64))
    users, items = case.state()
    assert_allclose(users, solved(*case.reference.user_systems(users, items, negatives)), atol=1e-7)


def test_refreshing_the_bound_once_a_sweep_reaches_as_low_a_loss_as_at_every_coordinate():
    case = Case(small_matrix(3, 8, 8), "logit", "cd", factors=3)
    users, items = case.state()
    for _ in range(30):
        case.solver.user_step(case.solver.plan)
        case.solver.item_step()
        for k in range(3):  # users don't depend on each other
            matrices, sides = case.reference.user_systems(users, items, case.negatives)
            users[:, k] += (sides[:, k] - np.sum(matrices[:, k] * users, 1)) / matrices[:, k, k]
        for item, k in np.ndindex(items.shape):
            matrices, sides = case.reference.item_systems(users, items, case.negatives)
            items[item, k] += (sides[item, k] - matrices[item, k] @ items[item]) / matrices[
                item, k, k
            ]
    assert case.objective() <= 1.001 * case.reference.objective(users, items, case.negatives)

"""The discrete solver against the literal objective."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import DPR, DiscreteRIR
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.experiments.synthetic import power_law_matrix
from rir_plugin.solvers.basis import padded_copy
from rir_plugin.solvers.codes.balance import balanced
from rir_plugin.solvers.codes.discrete import DiscreteSolver
from rir_plugin.solvers.objective import Objective
from rir_plugin.solvers.problem import Problem
from support.models import CODE_MODELS, fitted
from support.reference import Reference, small_matrix


def random_signs(seed, *shape):
    return np.random.default_rng(seed).choice([-1.0, 1.0], shape)


def flip_literally(codes, objective):
    """Row by row and bit by bit, keeps each flip that lowers the objective."""
    for row in codes:
        flipped = True
        while flipped:
            flipped = False
            for bit in range(len(row)):
                before = objective()
                row[bit] *= -1
                if objective() < before - 1e-6:
                    flipped = True
                else:
                    row[bit] *= -1


@pytest.mark.parametrize("bits", [1, 5, 18])
@pytest.mark.parametrize(
    ("normalization", "rir_weight", "balance"),
    [("avg", 0, (0.7, 1.3)), ("sqrt", 1.9, (0, 0)), ("sqrt", 0.3, (2, 3))],
)
def test_each_flip_is_the_one_that_the_literal_objective_makes(
    level, bits, normalization, rir_weight, balance
):
    values, margin = small_matrix(bits, 7, 6), 1.7 * bits
    reference = Reference(values, rir_weight, 0, normalization, margin=margin)
    objective = Objective(
        normalization=normalization,
        rir_weight=rir_weight,
        margin=margin,
        user_balance=balance[0],
        item_balance=balance[1],
    )
    problem = Problem.from_objective(
        checked_rows(csr_matrix(values), "values"), objective, np.float32
    )
    users, items = random_signs(1, 7, bits), random_signs(2, 6, bits)
    starts = (padded_copy(codes, np.float32) for codes in (users, items))
    solver = DiscreteSolver(problem, *starts, bits, 2)
    solver.balance_step()

    def literal():
        pairs = ((users, solver.user_linear_terms), (items, solver.item_linear_terms))
        pulled = sum(np.sum(codes * pull[:, :bits]) for codes, pull in pairs if pull is not None)
        return reference.objective(users, items) - pulled

    start = literal()
    for _ in range(2):
        flip_literally(users, literal)
        solver.user_step()
        assert_array_equal(solver.user_codes[:, :bits], users)
        flip_literally(items, literal)
        solver.item_step()
        assert_array_equal(solver.item_codes[:, :bits], items)
        solver.balance_step()
        assert solver.objective() == pytest.approx(literal(), rel=1e-6)
    assert literal() < start


@given(
    rows=st.integers(1, 40),
    bits=st.integers(1, 20),
    rank=st.integers(1, 20),
    seed=st.integers(0, 99),
)
def test_the_balance_step_meets_its_constraints_at_the_highest_trace(rows, bits, rank, seed):
    codes = random_signs(seed, rows, rank)[:, np.arange(bits) % rank]  # columns repeat
    target = balanced(padded_copy(codes, np.float32), bits, 1)[:, :bits]
    assert_allclose(target.mean(axis=0), 0, atol=1e-3)
    possible = min(bits, rows - 1)
    variances = np.linalg.svd(target, compute_uv=False) ** 2 / rows
    assert_allclose(variances, np.arange(len(variances)) < possible, atol=1e-3)
    nuclear_norm = np.linalg.svd(codes - codes.mean(axis=0), compute_uv=False).sum()
    assert np.sum(codes * target) == pytest.approx(np.sqrt(rows) * nuclear_norm, rel=1e-4, abs=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("exponent", range(-44, -14, 2))
def test_the_balance_step_meets_its_constraints_where_squares_underflow(exponent):
    codes = np.random.default_rng(0).normal(1, 1, (50, 20)) * 10.0**exponent
    target = balanced(padded_copy(codes, np.float32), 20, 1)[:, :20]
    assert_allclose(target.mean(axis=0), 0, atol=1e-3)
    assert_allclose(target.T @ target / 50, np.eye(20), atol=1e-3)


@pytest.mark.parametrize(
    "model",
    [DPR(16), DPR(16, initialization="random"), DPR(130), DPR(8, 0, 0), DiscreteRIR(16)],
    ids=repr,
)
def test_the_objective_never_rises_and_the_fit_stops_when_no_bit_flips(clustered, model):
    model.iterations, model.calculate_training_loss, model.random_state = 500, True, 0
    losses, codes = [], []

    def callback(epoch, seconds, loss):
        losses.append(loss)
        codes.append(model.user_codes.tobytes() + model.item_codes.tobytes())

    model.fit(clustered, False, callback)
    assert 2 <= len(losses) < 500
    assert np.diff(losses).max() <= 1e-6 * abs(losses[0])
    assert codes[-1] == codes[-2]
    assert len(set(codes)) == len(codes) - 1


@pytest.mark.parametrize("name", CODE_MODELS)
def test_a_seed_gives_the_same_codes_at_any_thread_count(level, name):
    matrix = power_law_matrix(5000, 700, 40_000)
    first, other = (fitted(CODE_MODELS[name], matrix, num_threads=n, iterations=2) for n in (1, 5))
    assert_array_equal(first.user_codes, other.user_codes)
    assert_array_equal(first.item_codes, other.item_codes)

"""Steps through 16-bit integers, against the literal objective and against floats."""

import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import RIR, kernels
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.experiments.synthetic import power_law_matrix
from rir_plugin.kernels.arguments import Fixed, ItemWeights, Method, Plan
from rir_plugin.models.trainer import Trainer
from rir_plugin.solvers import quantised, steps
from rir_plugin.solvers.basis import Basis, padded_copy
from support.reference import NORMALISE, small_matrix, solved
from support.solver_case import Case

pytestmark = pytest.mark.skipif(not kernels.quantised.AVAILABLE, reason="only on x86")

WEIGHTED = {"confidence": "log", "positive_exponent": 0.3, "negative_exponent": -0.4}
WIDTHS = [1, 5, 32, 48, 64, 65, 128, 200]


@pytest.fixture
def at_any_size(monkeypatch):
    monkeypatch.setattr(quantised, "LEAST_ENTRIES", 1)


def is_quantised(solver):
    return solver.progress()["coarse"]


def with_a_long_row():
    values = small_matrix(users=12, items=170)
    values[5, 20:] = 1
    return values


def small_case(values, factors, loss="square", dtype=np.float32, **weights):
    return Case(values, loss, "cg", factors, 0.3 * factors**-0.5, dtype=dtype, **weights)


def assert_near(found, expected, share):
    assert_allclose(found, expected, rtol=0, atol=share * np.abs(expected).max())


@pytest.mark.parametrize("factors", WIDTHS)
@pytest.mark.parametrize("weights", [{}, WEIGHTED])
def test_enough_steps_solve_both_sides(level, at_any_size, factors, weights):
    case = small_case(small_matrix(), factors, **weights)
    users, items = case.state()
    users = solved(*case.reference.user_systems(users, items, None))
    items = solved(*case.reference.item_systems(users, items, None))
    case.solver.user_step(steps.converging(factors, np.float32))
    case.solver.item_step(Plan(Method.GRADIENTS, 60))
    assert is_quantised(case.solver)
    assert_near(case.scores(), users @ items.T, 3e-3)


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("factors", WIDTHS)
@pytest.mark.parametrize("weights", [{}, WEIGHTED])
def test_a_step_is_that_of_float64(level, at_any_size, loss, factors, weights):
    found = []
    for dtype in (np.float32, np.float64):
        case = small_case(with_a_long_row(), factors, loss, dtype, **weights)
        value = case.solver.user_step(case.solver.plan, with_loss=True)
        case.solver.item_step()
        assert is_quantised(case.solver) == (dtype == np.float32)
        found.append((value, case.solver.statistics, case.scores()))
    for ours, exact in zip(*found, strict=True):
        assert_near(ours, exact, 5e-3)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from(list(NORMALISE)), st.booleans(), st.booleans())
def test_the_literal_objective_falls_and_is_the_reported_one(seed, normalization, weighted, logit):
    generator = np.random.default_rng(seed)
    values = generator.integers(1, 5, (14, 23)) * (generator.random((14, 23)) < generator.random())
    values[0, 0] = 1
    weights = {"normalization": normalization, **(WEIGHTED if weighted else {})}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(quantised, "LEAST_ENTRIES", 1)
        case = small_case(values, 6, "logit" if logit else "square", **weights)
    objectives = [case.objective()]
    for _ in range(4):
        reported = case.solver.user_step(case.solver.plan, with_loss=True)
        objectives.append(case.objective())
        assert reported == pytest.approx(objectives[-1], rel=2e-3)
        case.solver.item_step()
        objectives.append(case.objective())
    assert np.diff(objectives).max() < 1e-5 * objectives[0]


def spectra(size):
    generator = np.random.default_rng(size)
    yield generator.random(size)
    yield np.ones(size)
    yield np.repeat([1e6, 0], [1, size - 1])
    yield 1e-9 * 0.5 ** np.arange(size)
    yield np.zeros(size)


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 64, 90, 256])
@pytest.mark.parametrize("is_rotated", [True, False])
def test_the_basis_is_orthogonal_and_diagonalises(level, size, is_rotated):
    generator = np.random.default_rng(0)
    axes = np.linalg.qr(generator.normal(size=(size, size)))[0] if is_rotated else np.eye(size)
    for values in spectra(size):
        gram = padded_copy(padded_copy(axes * values @ axes.T, np.float32).T, np.float32)
        totals = padded_copy(generator.normal(size=(1, size)), np.float64)
        basis = quantised.Rotator([gram], size, 2).basis(gram[None], totals, 1, exactly=True)
        rotation, error = basis.rotation[:size, :size], 2e-5 * values.max()
        assert_allclose(rotation.T @ rotation, np.eye(size), atol=2e-5)
        assert_allclose(basis.spectrum[:size], np.sort(values)[::-1], atol=error)
        rotated = basis.rotation.T @ gram @ basis.rotation
        assert_allclose(rotated, np.diag(basis.spectrum), atol=error)
        assert_allclose(basis.total, totals[0] @ basis.rotation, atol=1e-4)


@pytest.mark.parametrize("count", [1, 31, 97, 1500])
@pytest.mark.parametrize("factors", [3, 48, 64, 130])
@pytest.mark.parametrize("alike", [False, True], ids=["random", "all on one axis"])
def test_a_turn_keeps_scores_and_finds_the_moments(level, count, factors, alike):
    generator = np.random.default_rng(0)
    fixed, moving = (generator.normal(size=(n, factors)) for n in (count, 40))
    if alike:  # the sums of integers are then at their greatest
        fixed[:], moving[:] = np.eye(factors)[0], -np.eye(factors)[0]
    moving *= 10.0 ** generator.integers(-6, 3, (40, 1))
    weights = generator.random((count, 2)).astype(np.float32) - np.float32([0, 0.5])
    sides = [padded_copy(side, np.float32) for side in (fixed, moving)]
    rotator = quantised.Rotator(sides, factors, 2)
    basis = rotator.rotated(sides[0], tuple(weights.T), sides[1], np.inf, steps.PLANS["cg"]).basis
    for row, before in zip(sides[1], moving, strict=True):
        error = 1e-3 * np.linalg.norm(before) * np.linalg.norm(fixed, axis=1).max()
        assert_allclose(sides[0] @ row, fixed @ before, atol=error)
    assert_near(np.diag(basis.spectrum), sides[0].T * weights[:, 0] @ sides[0], 1e-3)
    assert_near(basis.total, weights[:, 1] @ sides[0], 2e-3)


@pytest.mark.parametrize("users", [300, 20_000])
def test_a_long_row_of_equal_vectors_does_not_overflow(level, at_any_size, users):
    vectors = padded_copy(np.tile(np.eye(64)[0], (users, 1)), np.float32)
    spectrum = users * np.eye(64, dtype=np.float32)[0]
    basis = Basis(np.eye(64), spectrum, np.zeros(64, np.float32), users, 64)
    statistics = np.tile(np.float32([3, 2, 1, 0]), (users, 1))
    rows = checked_rows(csr_matrix(np.ones((8, users))), "rows")
    rows = replace(rows, values=None)
    weights, plan = ItemWeights(None, np.full(8, 1.0 * users)), steps.PLANS["cg"]
    fixed = quantised.with_copy(Fixed(vectors, basis, statistics), rows, plan, users, 2)
    items = padded_copy(np.tile(-np.eye(64)[0], (8, 1)), np.float32)
    steps.update_items(items, rows, weights, fixed, plan, 2)
    assert fixed.copy
    assert_allclose(items, np.tile(2 / (3 + 1) * np.eye(64)[0], (8, 1)), atol=2e-3)


@pytest.fixture(scope="module")
def large():
    """Both sides are beyond the caches, and some rows are long."""
    matrix = power_law_matrix(16_000, 16_000, 60_000).tolil()
    matrix[:5000, 7], matrix[9, :5000] = 1, 1
    return matrix.tocsr()


@pytest.mark.parametrize("loss", ["square", "logit"])
def test_the_bits_are_those_of_any_thread_count_and_of_a_resumed_fit(level, large, loss):
    rows = checked_rows(large, "rows")
    models = [RIR(64, num_threads=threads, random_state=0, loss=loss) for threads in (1, 3)]
    unbroken, broken = (Trainer(model, rows) for model in models)
    losses = [unbroken.epoch() for _ in range(4)]
    broken.epoch()
    broken.publish()
    resumed = Trainer(models[1], rows, broken.progress())
    assert [resumed.epoch() for _ in range(3)] == losses[1:]
    assert is_quantised(resumed)
    assert loss == "logit" or losses == sorted(losses, reverse=True)


def fitted(matrix, **given):
    model = RIR(**{"iterations": 3, "random_state": 0, "num_threads": 2} | given)
    trainer = Trainer(model, checked_rows(matrix, "rows"))
    trainer.run(False, None)
    return model, is_quantised(trainer)


def test_the_bits_are_the_same_in_small_calls_and_with_no_helper(large, monkeypatch):
    whole, _ = fitted(large)
    monkeypatch.setattr(quantised, "_PRODUCTS_A_CALL", 1 << 22)
    monkeypatch.setattr(steps, "_NUMBERS_A_CALL", 1 << 17)
    monkeypatch.setattr(quantised, "send", lambda task: False)
    assert_array_equal(fitted(large)[0].user_factors, whole.user_factors)


@pytest.mark.parametrize("loss", ["square", "logit"])
def test_fold_in_reproduces_the_users(large, loss):
    model, was_quantised = fitted(large, loss=loss)
    errors = model.recalculate_user(np.arange(300), large[:300]) - model.user_factors[:300]
    assert was_quantised
    lengths = np.linalg.norm(model.user_factors[:300], axis=1)
    assert (np.linalg.norm(errors, axis=1) < 1e-3 * lengths).all()


def test_helpers_rest_after_a_fit(large):
    fitted(large, num_threads=4)
    time.sleep(0.3)
    before = time.process_time()
    time.sleep(0.2)
    assert time.process_time() - before < 0.1


@pytest.mark.parametrize(
    "given",
    [
        {"regularization": 0},
        {"regularization": 1e-3},
        {"regularization": 1e15},
        {"rir_weight": 1e15},
        {"confidence": "linear"},
    ],
    ids=str,
)
def test_fits_that_rounding_could_harm_go_on_in_floats(given):
    matrix = power_law_matrix(2000, 500, 60_000)
    matrix.data[0] = 1e9
    model, was_quantised = fitted(matrix, factors=10, **given)
    assert not was_quantised
    assert np.isfinite(model.user_factors).all()
    assert np.isfinite(model.item_factors).all()

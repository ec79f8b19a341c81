"""Both float solvers against the literal objective."""

import mmap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import RIR
from rir_plugin.arrays.rows import Rows
from rir_plugin.experiments.synthetic import power_law_matrix
from rir_plugin.kernels.arguments import Fixed, Method, Plan, UserResults
from rir_plugin.solvers import steps
from rir_plugin.solvers.basis import Basis, moments
from rir_plugin.solvers.objective import Users
from support.reference import NORMALISE, Reference, small_matrix, solved, swept
from support.solver_case import STRENGTHS, Case

WEIGHTED = {"confidence": "log", "positive_exponent": 0.3, "negative_exponent": -0.4}


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("normalization", NORMALISE)
@pytest.mark.parametrize("weights", [{}, WEIGHTED, {"confidence": "linear"}])
def test_exact_steps_and_loss_equal_the_reference(level, loss, normalization, weights):
    case = Case(small_matrix(), loss, normalization=normalization, **weights)
    users, items = case.state()
    users = solved(*case.reference.user_systems(users, items, case.negatives))
    loss_value = case.solver.user_step(case.solver.plan, with_loss=True)
    assert_allclose(case.scores(), users @ items.T, atol=1e-9)
    assert loss_value == pytest.approx(case.objective(), rel=1e-10)

    items = solved(*case.reference.item_systems(users, items, case.negatives))
    case.solver.item_step()
    assert_allclose(case.scores(), users @ items.T, atol=1e-9)


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("factors", [1, 7, 16, 32, 48, 63, 65, 128, 200])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("plan", [Plan(Method.EXACT), Plan(Method.GRADIENTS, 60)])
def test_any_width_and_type_solves_both_sides(level, loss, factors, dtype, plan):
    case = Case(small_matrix(), loss, factors=factors, scale=factors**-0.5, dtype=dtype)
    case.solver.plan = plan
    users, items = case.state()
    users = solved(*case.reference.user_systems(users, items, case.negatives))
    items = solved(*case.reference.item_systems(users, items, case.negatives))
    case.solver.user_step(plan)
    case.solver.item_step()
    assert_allclose(case.scores(), users @ items.T, atol=1e-4 if dtype == np.float32 else 1e-9)


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("factors", [5, 19])
def test_coordinate_descent_equals_a_literal_sweep(level, loss, factors):
    case = Case(small_matrix(items=25), loss, "cd", factors, **WEIGHTED)
    users, items = case.state()
    case.solver.user_step(case.solver.plan)
    # The sweep runs in the solver's basis, which the unchanged side reveals.
    moved, rotated = case.state()
    users = users @ np.linalg.lstsq(items, rotated, rcond=None)[0]
    expected = swept(*case.reference.user_systems(users, rotated, case.negatives), users)
    assert_allclose(moved, expected, atol=1e-8)


@pytest.mark.parametrize("loss", ["square", "logit"])
@given(
    seed=st.integers(0, 10_000),
    solver=st.sampled_from(["als", "cd", "cg"]),
    normalization=st.sampled_from(list(NORMALISE)),
    rir_weight=st.sampled_from([0, 0.01, 1, 30]),
    regularization=st.sampled_from([0, 0.01, 3]),
    factors=st.integers(1, 20),
    weights=st.sampled_from([{}, WEIGHTED]),
)
def test_no_half_step_raises_the_objective(loss, seed, solver, factors, weights, **strengths):
    case = Case(small_matrix(seed, 7, 8), loss, solver, factors, **strengths, **weights)
    history = [case.objective()]
    for _ in range(3):
        case.solver.user_step(case.solver.plan)
        history.append(case.objective())
        case.solver.item_step()
        history.append(case.objective())
    assert np.diff(history).max() <= 1e-9 * history[0]
    assert history[-1] < history[0]


@pytest.mark.parametrize("solver", ["als", "cd", "cg"])
def test_the_callbacks_loss_is_the_models_objective(solver):
    values = small_matrix()
    reference = Reference(values, **STRENGTHS)
    model = RIR(
        4, solver, dtype=np.float64, calculate_training_loss=True, iterations=4, **STRENGTHS
    )
    pairs = []

    def callback(epoch, seconds, loss):
        pairs.append((loss, reference.objective(model.user_factors, model.item_factors)))

    model.fit(csr_matrix(values), False, callback)
    assert len(pairs) == 4
    assert_allclose(*np.transpose(pairs), rtol=1e-10)


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("solver", ["als", "cd", "cg"])
def test_a_seed_gives_the_same_bits_at_any_thread_count(level, loss, solver):
    matrix = power_law_matrix(9000, 700, 60_000)
    models = [
        RIR(24, solver, iterations=2, num_threads=threads, random_state=5, loss=loss)
        for threads in (1, 2, 7)
    ]
    for model in models:
        model.fit(matrix, show_progress=False)
        assert_array_equal(model.user_factors, models[0].user_factors)
        assert_array_equal(model.item_factors, models[0].item_factors)


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("confidence", ["log", "linear"])
def test_counts_up_to_a_million_give_the_same_model_in_float32(clustered, loss, confidence):
    clustered.data = np.rint(1e6 ** np.random.default_rng(0).random(clustered.nnz) ** 4)
    clustered.data[0] = 1e6
    start, scores = np.random.default_rng(1).normal(0, 0.1, (90, 8)), []
    for dtype in (np.float32, np.float64):
        model = RIR(8, dtype=dtype, loss=loss, confidence=confidence, random_state=0, iterations=8)
        model.item_factors = start
        model.fit(clustered, show_progress=False)
        scores.append(model.user_factors @ model.item_factors.T)
    assert_allclose(*scores, atol=2e-3 * np.abs(scores[1]).max())


def test_values_change_nothing_by_default(clustered):
    models = [RIR(8, random_state=0), RIR(8, random_state=0)]
    models[0].fit(clustered, show_progress=False)
    models[1].fit(clustered.astype(bool), show_progress=False)
    assert_array_equal(models[0].item_factors, models[1].item_factors)


def test_offsets_past_two_to_the_31_reach_the_right_entries():
    solver = Case(small_matrix()).solver
    users, far = solver.problem.users, 2**31 + 5
    # Untouched pages of an anonymous map take no memory.
    memory = mmap.mmap(-1, 4 * (far + len(users.rows.indices)), mmap.MAP_PRIVATE)
    indices = np.frombuffer(memory, np.int32)
    indices[far:] = users.rows.indices
    shifted = Users(Rows(users.rows.indptr + far, indices, users.rows.columns), users.weights)
    basis = Basis.from_moments(
        moments(solver.item_factors, None, None, 1), solver.factors, np.float64
    )
    items, found = Fixed(solver.item_factors @ basis.rotation, basis, None), []
    for block in (users, shifted):
        results = UserResults(np.zeros_like(solver.user_factors), solver.statistics)
        steps.square_users(results, block, items, solver.problem.objective, solver.plan, 2)
        found.append(results.factors)
    assert found[0].any()
    assert_array_equal(*found)

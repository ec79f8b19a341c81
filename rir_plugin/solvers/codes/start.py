"""Sets up the discrete solver for DPR and for DiscreteRIR."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...runtime.threads import thread_count
from ..basis import padded_copy, padded_zeros
from ..objective import Objective
from ..problem import Problem, given_or
from ..settings import DiscreteRIRSettings, DPRSettings, RIRSettings
from ..square import SquareSolver
from ..start import start_solver
from ..steps import PLANS
from .balance import balanced, rotate_to_corners
from .discrete import DiscreteSolver

FLOAT_EPOCHS = 6
# The mean square of the soft bits after each round of annealing.
_FIRMNESS = (0.55, 0.65, 0.74, 0.82, 0.88, 0.92)


class Signs(NamedTuple):
    """The codes of an earlier fit, as -1 and +1."""

    users: NDArray[np.float32]
    items: NDArray[np.float32]


def dpr_problem(rows: Rows, settings: DPRSettings) -> Problem:
    """DPR's problem. The balance is the float start's L2 penalty, so "auto" is in its unit."""
    objective = Objective(normalization="avg", margin=2.0 * settings.bits)
    problem = Problem.from_objective(rows, objective, np.float32)
    unit = 2 * settings.bits * problem.units().regularization / len(rows)
    shape = np.sqrt(len(rows) / rows.columns)
    objective = replace(
        problem.objective,
        user_balance=given_or(settings.user_balance, 0.4 * unit / shape) * len(rows),
        item_balance=given_or(settings.item_balance, 1.5 * unit * shape) * len(rows),
    )
    return problem.under(objective)


def start_dpr(rows: Rows, settings: DPRSettings, warm: Signs | None = None) -> DiscreteSolver:
    problem = dpr_problem(rows, settings)
    generator = np.random.default_rng(settings.random_state)
    bits, threads = settings.bits, thread_count(settings.num_threads)
    if warm:
        codes = _resized(warm, rows, bits)
    else:
        codes = [
            padded_copy(generator.random((count, bits), np.float32) - 0.5, np.float32)
            for count in (len(rows), rows.columns)
        ]
        if settings.initialization == "relaxed":
            _relax(problem, codes, bits, threads)
            # Every rotation of a solution is one too, so take the one that signs lose least of.
            rotate_to_corners(codes, bits, generator, threads)
    solver = DiscreteSolver(problem, codes[0], codes[1], bits, threads)
    solver.balance_step()
    if not warm:
        for matrix in codes:
            matrix[:, :bits] = np.where(matrix[:, :bits] < 0, np.float32(-1), np.float32(1))
    return solver


def _relax(problem: Problem, factors: list[NDArray], bits: int, threads: int) -> None:
    """The paper's Eq. 14: DPR in floats, with codes scaled down by the root of the margin."""
    margin = problem.objective.margin
    balance = (problem.objective.user_balance, problem.objective.item_balance)
    relaxed = replace(
        problem.objective,
        margin=1.0,
        user_regularization=balance[0] / margin,
        item_regularization=balance[1] / margin,
    )
    users, items = factors
    users[:] = 0
    items *= margin**-0.5
    solver = SquareSolver(problem.under(relaxed), users, items, bits, PLANS["cg"], threads)
    for epoch in range(FLOAT_EPOCHS):
        # A pull towards a random start would only hold the factors there.
        if epoch >= FLOAT_EPOCHS // 2:
            solver.user_linear_terms, solver.item_linear_terms = (
                np.float32(weight * margin**-1.5) * balanced(matrix, bits, threads)
                for weight, matrix in zip(balance, factors, strict=True)
            )
        solver.epoch()


def discrete_rir_problem(rows: Rows, settings: DiscreteRIRSettings) -> Problem:
    """DiscreteRIR's problem. "auto" was chosen on validation data (docs/method.md)."""
    problem = Problem.from_objective(rows, Objective(), np.float32)
    objective = replace(
        problem.objective,
        rir_weight=given_or(settings.rir_weight, 2 * problem.units().rir_weight),
        margin=given_or(settings.margin, 3.1 * settings.bits**0.8),
    )
    return problem.under(objective)


def float_settings(settings: DiscreteRIRSettings) -> RIRSettings:
    """The settings of the RIR that the codes start from."""
    return RIRSettings(
        settings.bits,
        regularization=settings.regularization,
        num_threads=settings.num_threads,
        random_state=settings.random_state,
    )


def start_discrete_rir(
    rows: Rows, settings: DiscreteRIRSettings, warm: Signs | None = None
) -> DiscreteSolver:
    problem = discrete_rir_problem(rows, settings)
    bits, threads = settings.bits, thread_count(settings.num_threads)
    floats = None
    if settings.rerank or not warm:
        floats = start_solver(rows, float_settings(settings))
        for epoch in range(FLOAT_EPOCHS):
            floats.epoch(last=settings.rerank > 0 and epoch + 1 == FLOAT_EPOCHS)
    if warm:
        codes = _resized(warm, rows, bits)
    else:
        assert floats is not None
        codes = [padded_copy(f, np.float32) for f in (floats.user_factors, floats.item_factors)]
        codes[1] -= codes[1].mean(axis=0, dtype=np.float64).astype(np.float32)
        rotate_to_corners(codes, bits, np.random.default_rng(settings.random_state), threads)
    solver = DiscreteSolver(problem, codes[0], codes[1], bits, threads)
    solver.floats = floats if settings.rerank else None
    if not warm:
        _anneal(solver)
    return solver


def _anneal(solver: DiscreteSolver) -> None:
    """Hardens the floats into bits by degrees, so that each side can make up for the other's loss.

    The temperature that gives a firmness varies with the data, so it is steered as it goes.
    """
    sides = ((solver.user_codes, solver.user_step), (solver.item_codes, solver.item_step))

    def mean_square(codes: NDArray) -> float:
        return float(np.einsum("ij,ij->i", codes, codes).mean(dtype=np.float64)) / solver.bits

    def odds(firmness: float) -> float:
        """How large the fields are that give it."""
        firmness = min(max(firmness, 0.01), 0.99)
        return (firmness / (1 - firmness)) ** 0.5

    for codes, _ in sides:
        codes *= 1.3 * odds(_FIRMNESS[0]) / max(mean_square(codes), 1e-30) ** 0.5
        codes /= np.sqrt(1 + codes * codes)
    schedules = np.full((2, 1), 4.0)  # one sweep for each side
    for firmness in _FIRMNESS[1:]:
        for (codes, step), schedule in zip(sides, schedules, strict=True):
            step(schedule)
            schedule *= odds(firmness) / odds(mean_square(codes))


def _resized(warm: Signs, rows: Rows, bits: int) -> list[NDArray]:
    """An earlier fit's codes in the new shape. New rows start at 0, until the first round."""
    codes = [padded_zeros(count, bits, np.float32) for count in (len(rows), rows.columns)]
    for start, given in zip(codes, warm, strict=True):
        start[: len(given), :bits] = given[: len(start)]
    return codes

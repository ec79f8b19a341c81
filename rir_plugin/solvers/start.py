"""Sets up a solver from settings, cold or warm."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.rows import Rows
from ..kernels import sampling
from ..runtime.threads import even_blocks, run, thread_count
from .basis import Basis, padded_width, padded_zeros
from .logit import LogitSolver
from .objective import Objective
from .problem import Problem
from .settings import RIRSettings
from .square import SquareSolver
from .steps import PLANS

OF_COLD_START = 0.1  # the size of a new item's start, beside items that are fitted


def memory_to_fit(
    rows: Rows, factors: int, size: int, copies: int = 1, sampled: bool = False
) -> float:
    """The bytes of a fit's factors, Gram matrices and entries, for numbers of `size` bytes."""
    width = padded_width(factors)
    entry = 12 + (24 + 12 * size if sampled else 0)
    row = (copies * size + 2) * width + 100  # with room for a quantised copy
    return (len(rows) + rows.columns) * row + 80 * width**2 + len(rows.indices) * entry


def fill_random(rows: NDArray, seeds: NDArray[np.uint64], factors: int, threads: int) -> None:
    """A cold start for padded item factors."""

    def fill(block: slice) -> None:
        sampling.fill_uniform(rows[block], seeds[block], factors, factors**-0.5)

    run(fill, even_blocks(len(rows), max(1, (1 << 19) // factors)), threads)


def expected_basis(weight: float, factors: int, dtype: DTypeLike) -> Basis:
    """The moments that rows from `fill_random` have on average, which will do for a first step."""
    total = padded_zeros(1, factors, dtype)[0]
    return Basis.unrotated(weight / (12 * factors), total, weight, factors)


def start_solver(
    rows: Rows,
    settings: RIRSettings,
    user_factors: NDArray | None = None,
    item_factors: NDArray | None = None,
) -> SquareSolver:
    """Sets up a solver. Given factors are copied, for the rows that the matrix has too."""
    factors, dtype = settings.factors, settings.dtype
    users, items = (padded_zeros(count, factors, dtype) for count in (len(rows), rows.columns))

    def fill(seeds: NDArray[np.uint64], threads: int) -> None:
        fill_random(items, seeds, factors, threads)

    solver = _solver_on(rows, settings, users, items, fill)
    if item_factors is not None and has_left_zero(item_factors):
        for start, given in ((users, user_factors), (items, item_factors)):
            if given is not None:
                start[: len(given), :factors] = given[: len(start)]
    else:
        solver.start_basis = expected_basis(solver.problem.negatives.total, factors, dtype)
    return solver


class Reached(NamedTuple):
    """All of a solver that a later one goes on from. The rest takes as much memory again."""

    user_factors: NDArray
    item_factors: NDArray
    item_counts: NDArray[np.int64]

    @classmethod
    def by(cls, solver: SquareSolver) -> "Reached":
        return cls(solver.user_factors, solver.item_factors, solver.problem.item_counts)


def continued_solver(earlier: Reached, rows: Rows, settings: RIRSettings) -> SquareSolver:
    """A solver for more entries of the same users and items. It takes over the earlier factors."""
    items = earlier.item_factors
    if not has_left_zero(items[:: max(len(items) // 1000, 1)]):
        return start_solver(rows, settings)

    def fill(seeds: NDArray[np.uint64], threads: int) -> None:
        """Or new users who have only new items would stay at zero."""
        unused = np.flatnonzero(earlier.item_counts == 0)
        starts = padded_zeros(len(unused), settings.factors, settings.dtype)
        fill_random(starts, seeds[unused], settings.factors, threads)
        items[unused] = OF_COLD_START * starts

    return _solver_on(rows, settings, earlier.user_factors, items, fill)


def has_left_zero(item_factors: NDArray) -> bool:
    """Zero is a stationary point, so a model that shrank to it starts cold."""
    return bool(np.abs(item_factors).max(initial=0) > 1e-6)


def _solver_on(
    rows: Rows,
    settings: RIRSettings,
    users: NDArray,
    items: NDArray,
    fill: Callable[[NDArray[np.uint64], int], None],
) -> SquareSolver:
    """A solver that owns these padded factors. `fill` gets a seed for each item, and threads."""
    generator = np.random.default_rng(settings.random_state)
    sampling_seed = int(generator.integers(2**63))
    plan, threads = PLANS[settings.solver], thread_count(settings.num_threads)
    seeds = generator.integers(2**64, size=len(items), dtype=np.uint64)

    def prepare() -> Problem:
        fill(seeds, max(threads // 2, 1))
        return Problem.from_settings(rows, settings)

    def transpose() -> Rows:
        return replace(rows, values=None).transposed(threads - threads // 2)

    # Neither keeps two threads busy. Confidences would have to be known before they are transposed.
    is_plain = settings.loss == "square" and not Objective.shaped_by(settings).has_confidences
    jobs: list[Callable[[], Any]] = [prepare, transpose] if is_plain else [prepare]
    problem, *transposed = run(lambda job: job(), jobs, threads)
    kind = SquareSolver if settings.loss == "square" else LogitSolver
    solver = kind(problem, users, items, settings.factors, plan, threads)
    if transposed:
        (solver.item_rows,) = transposed
    if isinstance(solver, LogitSolver):
        solver.seed = sampling_seed
    return solver

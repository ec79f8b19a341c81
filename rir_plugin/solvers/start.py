"""Sets up a solver from settings, cold or warm."""

import numpy as np
from numpy.typing import NDArray

from ..data.rows import Rows
from ..kernels.threads import thread_count
from .basis import padded_zeros
from .logit import LogitSolver
from .problem import Problem
from .settings import RIRSettings
from .square import SquareSolver
from .steps import PLANS


def memory_to_fit(
    rows: Rows, factors: int, size: int, copies: int = 1, sampled: bool = False
) -> float:
    """In bytes, for numbers of `size` bytes: the factors, the Gram matrices and the entries."""
    width = factors + -factors % 16
    entry = 12 + (24 + 12 * size if sampled else 0)
    row = copies * width * size + 100
    return (len(rows) + rows.columns) * row + 80 * width**2 + len(rows.indices) * entry


def start_solver(
    rows: Rows,
    settings: RIRSettings,
    user_factors: NDArray | None = None,
    item_factors: NDArray | None = None,
) -> SquareSolver:
    """Given factors are copied, for as many rows as they and the matrix share."""
    generator = np.random.default_rng(settings.random_state)
    sampling_seed = int(generator.integers(2**63))
    factors, dtype = settings.factors, settings.dtype
    users, items = (padded_zeros(count, factors, dtype) for count in (len(rows), rows.columns))
    generator.random(dtype=dtype, out=items)
    items -= 0.5
    items *= factors**-0.5
    items[:, factors:] = 0
    # Zero is a stationary point, so a model that shrank to it starts cold.
    if item_factors is not None and np.abs(item_factors).max(initial=0) > 1e-6:
        for start, given in ((users, user_factors), (items, item_factors)):
            if given is not None:
                start[: len(given), :factors] = given[: len(start)]

    problem = Problem.from_settings(rows, settings)
    plan, threads = PLANS[settings.solver], thread_count(settings.num_threads)
    if settings.loss == "square":
        return SquareSolver(problem, users, items, factors, plan, threads)
    solver = LogitSolver(problem, users, items, factors, plan, threads)
    solver.seed = sampling_seed
    return solver

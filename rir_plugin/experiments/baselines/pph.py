"""Preference Preserving Hashing (Zhang, Wang, Ruan and Si, 2014): floats first, then codes."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...settings import Range, number, setting, whole
from .base import Baseline, Report, entry_scores, factor_gradients, signs, with_negatives


def constant_norm_loss(
    rated: Rows, factors: NDArray, weight: float, threads: int
) -> tuple[float, NDArray]:
    """The squared errors plus `weight` times the squared gaps between 1 and each squared norm.

    `factors` has the users' rows and then the items'. So has the gradient.
    """
    users, items = factors[: len(rated)], factors[len(rated) :]
    errors = entry_scores(rated, users, items, threads) - rated.values
    gaps = np.einsum("ij,ij->i", factors, factors) - 1
    loss = np.sum(errors**2, dtype=np.float64) + weight * np.sum(gaps**2, dtype=np.float64)
    gradient = np.concatenate(factor_gradients(rated, 2 * errors, users, items))
    return float(loss), gradient + 4 * weight * gaps[:, None] * factors


def quantised(users: NDArray, items: NDArray) -> tuple[NDArray, NDArray]:
    """Signs, and two bits that say whether an item's norm is low, usual or high."""
    norms = np.linalg.norm(items, axis=1, keepdims=True)
    magnitudes = norms - (norms.mean() + norms.std() * np.array([-1, 1]))
    return signs(np.hstack([users, np.ones((len(users), 2))])), signs(
        np.hstack([items, magnitudes])
    )


@dataclass(eq=False, kw_only=True)
class PPH(Baseline):
    """Preference Preserving Hashing: factors of nearly constant norm, which are then quantised."""

    bits: int = setting(64, whole(3, 1024), "Length of the codes, two of them for the norm.")
    iterations: int = setting(48, whole(1), "Most steps of L-BFGS.")
    norm_weight: float = setting(
        10.0, number(0, 1e15), "Pull of all norms towards 1.", Range(0.1, 1000, 10, log=True)
    )
    negatives: int = setting(1, whole(0, 100), "Sampled low ratings for each interaction.")

    def _train(self, rows: Rows, generator: np.random.Generator, report: Report) -> None:
        rated = with_negatives(rows, self.negatives, generator)
        shape = (len(rows) + rows.columns, self.bits - 2)
        # Each row's curvature grows with its count, which L-BFGS would take long to learn.
        counts = np.concatenate([rated.counts, rated.column_counts()])
        scales = (1 + counts + self.norm_weight)[:, None] ** -0.5

        def factors_at(point: NDArray) -> NDArray:
            return (point.reshape(shape) * scales).astype(np.float32)

        def objective(point: NDArray) -> tuple[float, NDArray]:
            factors = factors_at(point)
            loss, gradient = constant_norm_loss(rated, factors, self.norm_weight, self.num_threads)
            return loss, (gradient * scales).ravel()

        def adopt(point: NDArray) -> None:
            self.user_factors, self.item_factors = quantised(
                *np.split(factors_at(point), [len(rows)])
            )

        def after_step(intermediate_result: scipy.optimize.OptimizeResult) -> None:
            adopt(intermediate_result.x)
            report(intermediate_result.fun)

        start = (generator.normal(0, 0.1 * shape[1] ** -0.5, shape) / scales).ravel()
        options = {"maxiter": self.iterations, "maxcor": 5}
        minimum = scipy.optimize.minimize(
            objective, start, jac=True, method="L-BFGS-B", callback=after_step, options=options
        )
        adopt(minimum.x)

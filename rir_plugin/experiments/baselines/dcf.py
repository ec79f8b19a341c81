"""Discrete Collaborative Filtering (Zhang, Shen, Liu, He, Luan and Chua, 2016).

It minimises the squared errors of code products against ratings scaled to plus or minus the number
of bits, less twice `balance` times each code's product with its balanced, uncorrelated target.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...runtime.threads import even_blocks, thread_count
from ...settings import Range, number, setting, whole
from ...solvers.codes.balance import balanced
from .base import Baseline, Report, entry_scores, signs, with_negatives

_FLOAT_ROUNDS, _MOST_SWEEPS = 5, 5


def quadratics(rated: Rows, fixed: NDArray) -> Iterator[tuple[slice, NDArray, NDArray]]:
    """For blocks of rows, the A and b for which a row's squared error varies as x'Ax - 2b'x."""
    bits, sums = fixed.shape[1], rated.to_scipy() @ fixed
    for block in even_blocks(len(rated), max(1, (1 << 20) // bits**2)):
        others = (fixed.take(rated.row(row), 0) for row in range(block.start, block.stop))
        yield block, np.array([rows.T @ rows for rows in others]), sums[block]


def flip_bits(codes: NDArray, matrices: NDArray, linear: NDArray) -> None:
    """Discrete coordinate descent on each row's x'Ax - 2b'x, in place."""
    for _ in range(_MOST_SWEEPS):
        before = codes.copy()
        for bit in range(codes.shape[1]):
            self_term = matrices[:, bit, bit] * codes[:, bit]
            field = linear[:, bit] - np.einsum("ij,ij->i", matrices[:, bit], codes) + self_term
            codes[:, bit] = np.where(field == 0, codes[:, bit], np.sign(field))
        if np.array_equal(codes, before):
            return


@dataclass(eq=False, kw_only=True)
class DCF(Baseline):
    """Discrete Collaborative Filtering: binary codes under a squared error."""

    bits: int = setting(64, whole(1, 1024), "Length of the codes.")
    iterations: int = setting(4, whole(1), "Rounds of bit flips, after the start in floats.")
    user_balance: float = setting(
        10.0,
        number(1e-3, 1e9),
        "The paper's alpha, over the number of bits.",
        Range(0.1, 1000, 10, log=True),
    )
    item_balance: float = setting(
        10.0, number(1e-3, 1e9), "Its beta, likewise.", Range(0.1, 1000, 10, log=True)
    )
    negatives: int = setting(1, whole(0, 100), "Sampled low ratings for each interaction.")

    def _train(self, rows: Rows, generator: np.random.Generator, report: Report) -> None:
        rated = with_negatives(rows, self.negatives, generator)
        assert rated.values is not None
        rated.values[:] *= self.bits
        ratings = (rated, rated.transposed())
        weights = (self.user_balance * self.bits, self.item_balance * self.bits)
        codes = [generator.standard_normal((len(side), self.bits), np.float32) for side in ratings]
        targets = [self._target(side) for side in codes]

        def alternate(discrete: bool) -> None:
            for side, weight in enumerate(weights):
                for block, matrices, sums in quadratics(ratings[side], codes[1 - side]):
                    linear = sums + weight * targets[side][block]
                    if discrete:
                        flip_bits(codes[side][block], matrices, linear)
                    else:
                        matrices = matrices + weight * np.eye(self.bits)
                        codes[side][block] = np.linalg.solve(matrices, linear[..., None])[..., 0]
            targets[:] = map(self._target, codes)

        for _ in range(_FLOAT_ROUNDS):
            alternate(discrete=False)
        codes[:] = map(signs, codes)
        self.user_factors, self.item_factors = codes
        for _ in range(self.iterations):
            alternate(discrete=True)
            errors = entry_scores(rated, codes[0], codes[1], self.num_threads) - rated.values
            products = map(np.vdot, codes, targets)
            report(float(np.sum(errors**2, dtype=np.float64) - 2 * np.dot(weights, list(products))))

    def _target(self, codes: NDArray) -> NDArray:
        return balanced(codes, self.bits, thread_count(self.num_threads))[:, : self.bits]

"""When a half-step may run in 16-bit integers, and the rotation that comes before it."""

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..arrays.rows import Rows
from ..kernels.arguments import Copy, DiagonalGram, Fixed, ItemWeights, Method, Plan
from ..runtime.memory import aligned_empty
from ..runtime.threads import even_blocks, run, send
from .basis import Basis, part, part_size
from .objective import Objective

LEAST_ENTRIES = 50_000  # with fewer, the rounding would show in the reported loss
_MOST_FACTORS = 1024  # beyond, LAPACK finds the basis much sooner
_MOST_CONFIDENCE = 1e3  # their mean is 1
_WORST_CONDITION = 1e4  # rounding errors in a row's problem grow with its root
_READS_WORTH_A_COPY = 8  # of each row, where no rotation makes the copy on its way
_PRODUCTS_A_CALL = 1 << 31  # on each thread; Ctrl-C waits for one call


def suits(rows: Rows, plan: Plan, factors: int, dtype: np.dtype) -> bool:
    """Whether a step on these rows may be quantised. Their values are confidences."""
    return bool(
        dtype == np.float32
        and plan.method == Method.GRADIENTS
        and factors <= _MOST_FACTORS
        and len(rows.indices) >= LEAST_ENTRIES
        and (rows.values is None or rows.values.max() <= _MOST_CONFIDENCE)
        and kernels.quantised.AVAILABLE
    )


def least_of_users(objective: Objective, users: NDArray[np.void]) -> float:
    """The least regularization that a user has, over its weight on the items' Gram matrix."""
    weights = objective.rir_weight * users["negative_pair"] * users["negatives"]
    if objective.loss == "square":
        weights += users["pair"] * users["positives"]
    return objective.user_regularization / float(weights.max(initial=1e-30))


def least_of_items(items: ItemWeights) -> float:
    weights = 1 if items.negative_weights is None else items.negative_weights
    return float(np.min(items.regularizations / weights, initial=np.inf))


def is_safe(basis: DiagonalGram, longest: float, least_regularization: float) -> bool:
    """Whether a quantised step is exact enough, given the fixed side's `longest` row."""
    largest = max(basis.spectrum.item(0), longest**2)
    return longest > 1e-9 and largest < _WORST_CONDITION * least_regularization


class Rotator:
    """Rotates the sides for quantised steps. It keeps the threads, and room for one copy."""

    def __init__(self, sides: list[NDArray], factors: int, threads: int) -> None:
        rows, width = max(side.shape for side in sides)
        self._factors = factors
        self._values = aligned_empty((rows, -(-width // 32) * 32), np.int16)
        self._pool = kernels.quantised.ThreadPool(threads, send)
        self._rows_a_call = threads * _PRODUCTS_A_CALL // width**2

    def rotated(
        self,
        fixed: NDArray,
        weights: tuple[NDArray | None, NDArray | None],
        moving: NDArray,
        least_regularization: float,
        plan: Plan,
    ) -> Fixed | None:
        """Rotates both sides to the basis of the `fixed` one, with its Gram and total `weights`.

        None, with nothing rotated, if the moving rows' problems are too ill-conditioned.
        """
        exactly = plan.tolerance > 0
        grams, totals, longest = self.moments(fixed, *weights)
        weight = len(fixed) if weights[0] is None else weights[0].sum(dtype=np.float64)
        basis = self.basis(grams, totals, float(weight), exactly)
        if basis is None or not is_safe(basis, longest, least_regularization):
            return None
        if not plan.from_zero:
            self.rotate(moving, basis.rotation)
        unit = longest / kernels.quantised.LONGEST
        return Fixed(fixed, basis, None, self.rotate(fixed, basis.rotation, unit, exactly))

    def moments(
        self, rows: NDArray, gram_weights: NDArray | None, total_weights: NDArray | None
    ) -> tuple[NDArray, NDArray, float]:
        """The Gram matrix and total of each part of the rows, and the length of the longest."""
        count, width = rows.shape
        size = part_size(count, width)
        parts = -(-count // size)
        grams = aligned_empty((parts, width, width), np.float32)
        totals, squares = np.zeros((parts, width)), np.empty(parts, np.float32)

        def measure(some: slice) -> None:
            block = slice(some.start * size, some.stop * size)
            weights = part(gram_weights, block), part(total_weights, block)
            sums = grams[some], totals[some], squares[some]
            kernels.quantised.moments(self._pool, rows[block], size, *weights, sums)

        run(measure, even_blocks(parts, max(2 * self._rows_a_call // size, self._pool.threads)), 1)
        return grams, totals, float(squares.max()) ** 0.5

    def basis(self, grams: NDArray, totals: NDArray, weight: float, exactly: bool) -> Basis | None:
        """The basis for these moments, or None if they are not finite."""
        width = totals.shape[1]
        zeros = np.zeros((width + 2, width), np.float32)
        basis = Basis(zeros[:width], zeros[width], zeros[width + 1], weight, self._factors)
        return (
            basis
            if kernels.quantised.find_basis(self._pool, grams, totals, exactly, basis)
            else None
        )

    def rotate(
        self, rows: NDArray, rotation: NDArray | None, unit: float = 0, exactly: bool = False
    ) -> Copy:
        """Rotates rows in place. With a `unit`, it fills the quantised copy that it returns."""

        def rotate_block(block: slice) -> None:
            copy = Copy(self._values[block], unit, self._pool) if unit else None
            kernels.quantised.rotate(self._pool, rows[block], rotation, exactly, copy)

        run(rotate_block, even_blocks(len(rows), self._rows_a_call), 1)
        return Copy(self._values, unit, self._pool)


def with_copy(
    fixed: Fixed, rows: Rows, plan: Plan, least_regularization: float, threads: int
) -> Fixed:
    """A side that is in its basis already, with a copy if the step on `rows` is to be quantised."""
    vectors, factors = fixed.factors, fixed.basis.factors
    pays = len(rows.indices) >= _READS_WORTH_A_COPY * len(vectors)
    if not (pays and suits(rows, plan, factors, vectors.dtype)):
        return fixed
    longest = float(np.einsum("ij,ij->i", vectors, vectors).max()) ** 0.5
    if not is_safe(fixed.basis, longest, least_regularization):
        return fixed
    rotator = Rotator([vectors], factors, threads)
    return fixed._replace(copy=rotator.rotate(vectors, None, longest / kernels.quantised.LONGEST))

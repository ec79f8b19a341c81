"""DPR's balance step, and the rotations that bring floats near the corners of the cube."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...runtime.threads import even_blocks, single_threaded_blas
from ..basis import Moments, moments, padded_copy, rotate

_CORNER_ROUNDS, _CORNER_ROWS = 30, 8192
_CORNER_BITS = 256  # at once; the time grows with their cube
_LEAST_VARIANCE = float(np.finfo(np.float32).tiny)  # below it, the squares have underflowed


class Whitening(NamedTuple):
    """A map that gives codes variance 1 along `varied`, and nothing along `flat`.

    It is (codes - mean) @ matrix.
    """

    mean: NDArray[np.float32]
    matrix: NDArray[np.float32]  # padded
    varied: NDArray[np.float64]
    flat: NDArray[np.float64]

    @classmethod
    def from_moments(cls, sums: Moments, bits: int) -> "Whitening":
        count = int(sums.weight)
        mean, matrix = sums.total / count, np.zeros(sums.gram.shape, np.float32)
        covariance = sums.gram / count - np.outer(mean, mean)
        with single_threaded_blas():
            variances, directions = np.linalg.eigh(covariance[:bits, :bits])
            used = variances > max(1e-6 * np.trace(sums.gram) / count / bits, _LEAST_VARIANCE)
            used[: max(bits - count + 1, 0)] = False
            varied = directions[:, used]
            matrix[:bits, :bits] = varied / np.sqrt(variances[used]) @ varied.T
        return cls(mean.astype(np.float32), matrix, varied, directions[:, ~used])

    def apply(self, codes: NDArray, threads: int) -> NDArray[np.float32]:
        result = padded_copy(codes, np.float32)
        result -= self.mean
        rotate([result], self.matrix, threads)
        return result


def balanced(codes: NDArray, bits: int, threads: int) -> NDArray[np.float32]:
    """The padded matrix nearest to `codes` whose columns have mean 0, variance 1, no correlation.

    With fewer rows than bits + 1 there is none; as many directions as fit then have variance 1.
    """
    count, whitening = len(codes), Whitening.from_moments(moments(codes, None, None, threads), bits)
    result = whitening.apply(codes, threads)
    # The directions in which the codes don't vary take any columns that keep the constraints.
    missing = min(bits, count - 1) - whitening.varied.shape[1]
    if missing > 0:
        with single_threaded_blas():
            taken = np.column_stack([np.ones(count), result[:, :bits] @ whitening.varied])
            noise = np.random.default_rng(0).normal(size=(count, missing))
            noise -= taken @ (taken.T @ noise) / count
            fresh = np.linalg.qr(noise)[0] * np.sqrt(count)
            result[:, :bits] += fresh @ whitening.flat[:, :missing].T
    return result


def rotate_to_corners(
    matrices: list[NDArray], bits: int, generator: np.random.Generator, threads: int
) -> None:
    """Rotates padded matrices together, in place, so that signs lose least (Gong and Lazebnik)."""
    parts = []
    for matrix in matrices:
        rows = matrix[generator.permutation(len(matrix))[:_CORNER_ROWS], :bits]
        parts.append(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-20))
    sample = np.concatenate(parts)
    padded = np.eye(matrices[0].shape[1], dtype=sample.dtype)
    with single_threaded_blas():
        rotation = np.linalg.qr(generator.normal(size=(bits, bits)))[0].astype(sample.dtype)
        if bits <= _CORNER_BITS:
            rotation = _towards_corners(sample, rotation)
        else:  # the random rotation has spread the variance, so parts of the code can go alone
            for part in even_blocks(bits, -(-bits // -(-bits // _CORNER_BITS))):
                start = np.eye(part.stop - part.start, dtype=sample.dtype)
                rotation[:, part] = rotation[:, part] @ _towards_corners(
                    sample @ rotation[:, part], start
                )
    padded[:bits, :bits] = rotation
    rotate(matrices, padded, threads)


def rotate_onto(matrices: list[NDArray], target: NDArray, threads: int) -> None:
    """Rotates padded matrices together, in place, so that the first comes nearest to `target`."""
    (count, bits), first = target.shape, matrices[0]
    rotation = np.eye(first.shape[1], dtype=first.dtype)
    with single_threaded_blas():
        left, _, right = np.linalg.svd(first[:count, :bits].T.astype(np.float64) @ target)
        rotation[:bits, :bits] = left @ right
    rotate(matrices, rotation, threads)


def _towards_corners(sample: NDArray, rotation: NDArray) -> NDArray:
    for _ in range(_CORNER_ROUNDS):
        left, _, right = np.linalg.svd(sample.T @ np.sign(sample @ rotation))
        rotation = left @ right
    return rotation

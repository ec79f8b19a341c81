"""Padded factor matrices, their moments, and the basis in which a Gram matrix is diagonal."""

import functools
from typing import NamedTuple

import numpy as np
import scipy.linalg
from numpy.typing import DTypeLike, NDArray

from .. import kernels
from ..arrays.bits import Unpacking
from ..arrays.patched import Matrix
from ..runtime.memory import aligned_zeros
from ..runtime.threads import even_blocks, run, single_threaded_blas

_PANEL = 16  # as in simd/vector.h


def padded_width(factors: int) -> int:
    return -(-factors // _PANEL) * _PANEL


def padded_zeros(rows: int, factors: int, dtype: DTypeLike) -> NDArray:
    """Rows that start on a cache line and are a whole number of panels wide."""
    return aligned_zeros((rows, padded_width(factors)), dtype)


def padded_copy(factors: NDArray, dtype: DTypeLike) -> NDArray:
    copy = padded_zeros(len(factors), factors.shape[1], dtype)
    copy[:, : factors.shape[1]] = factors
    return copy


class Moments(NamedTuple):
    """The weighted Gram matrix, sum and total weight of some rows."""

    gram: NDArray[np.float64]
    total: NDArray[np.float64]
    weight: float  # the sum of the Gram matrix's weights

    def exchanging(self, old: "Moments", new: "Moments") -> "Moments":
        """The moments with the `new` ones of some rows in place of their `old` ones."""
        gram, total = self.gram - old.gram + new.gram, self.total - old.total + new.total
        return Moments(gram, total, self.weight - old.weight + new.weight)


def moments(
    factors: Matrix | Unpacking,
    gram_weights: NDArray | None,
    total_weights: NDArray | None,
    threads: int,
) -> Moments:
    """The weighted Gram matrix and sum of rows; None weighs each row 1."""
    count, width = len(factors), padded_width(factors.shape[1])
    blocks = even_blocks(count, part_size(count, width))
    # Made beforehand: a helper can't start while the caller holds the GIL.
    grams = padded_zeros(len(blocks) * width, width, factors[:0].dtype).reshape(-1, width, width)
    totals = np.zeros((len(blocks), width))

    def add(number: int) -> None:
        block = blocks[number]
        rows = factors[block]
        if rows.shape[1] != width or not rows.flags.c_contiguous:
            rows = padded_copy(rows, rows.dtype)
        weights = part(gram_weights, block), part(total_weights, block)
        kernels.dense.add_moments(rows, *weights, grams[number], totals[number])

    run(add, range(len(blocks)), threads)
    gram = grams.sum(axis=0, dtype=np.float64)
    weight = count if gram_weights is None else gram_weights.sum(dtype=np.float64)
    return Moments(np.where(_upper(width), gram, gram.T), totals.sum(axis=0), float(weight))


def part_size(count: int, width: int) -> int:
    """The rows in one part of a sum. It depends on the shape alone, so that no bit varies."""
    size = max((1 << 18) // width, 8 * width, count // 128)
    parts = 2 * -(-count // (2 * size))  # even, so that two threads finish together
    return max(-(-count // max(parts, 1)), 512)


@functools.lru_cache(4)
def _upper(width: int) -> NDArray[np.bool_]:
    return ~np.tri(width, k=-1, dtype=bool)


class Basis(NamedTuple):
    """The basis in which a half-step's Gram matrix is diagonal. The objective is alike in all."""

    rotation: NDArray
    spectrum: NDArray  # largest first
    total: NDArray
    weight: float
    factors: int

    @classmethod
    def from_moments(cls, sums: Moments, factors: int, dtype: DTypeLike) -> "Basis":
        if not np.isfinite(sums.gram).all():
            raise ValueError("the factors are not finite; if a fit did this, lower its weights")
        width = len(sums.total)
        rotation, spectrum = np.eye(width), np.zeros(width)
        scale = np.abs(sums.gram).max() or 1.0
        with single_threaded_blas():
            # In the factors' own precision: no other thread works meanwhile.
            gram = (sums.gram[:factors, :factors] / scale).astype(dtype)
            # Unused directions decay to subnormal numbers, which are slow on Intel processors.
            gram[np.abs(gram) < np.finfo(dtype).eps ** 2] = 0
            values, vectors = _eigenpairs(gram)
            rotation[:factors, :factors] = vectors[:, ::-1]
            total = sums.total @ rotation
        spectrum[:factors] = np.maximum(values[::-1], 0) * scale
        return cls(
            rotation.astype(dtype),
            spectrum.astype(dtype),
            total.astype(dtype),
            sums.weight,
            factors,
        )

    @classmethod
    def unrotated(cls, eigenvalue: float, total: NDArray, weight: float, factors: int) -> "Basis":
        """The basis for a Gram matrix that is taken to be a multiple of the identity."""
        spectrum = np.zeros_like(total)
        spectrum[:factors] = eigenvalue
        return cls(np.eye(len(total), dtype=total.dtype), spectrum, total, weight, factors)


def _eigenpairs(gram: NDArray) -> tuple[NDArray, NDArray]:
    if len(gram) > 2048:  # SciPy is faster, but would hold the GIL and Ctrl-C for seconds
        return np.linalg.eigh(gram)
    # scipy.linalg.eigh would add a third to the time at 64 factors.
    values, vectors, failed = scipy.linalg.get_lapack_funcs("syevd", [gram])(gram, lower=1)
    if failed:
        raise np.linalg.LinAlgError("the Gram matrix's eigenvectors did not converge")
    return values, vectors


def rotate(matrices: list[NDArray], rotation: NDArray, threads: int) -> None:
    """Multiplies padded matrices by `rotation`, in place."""
    share = sum(map(len, matrices)) // (3 * threads)
    size = max(min((1 << 17) // len(rotation), share), 1024)

    def rotate_block(job: tuple[NDArray, slice]) -> None:
        matrix, block = job
        kernels.dense.rotate(matrix[block], rotation)

    run(
        rotate_block,
        [(matrix, b) for matrix in matrices for b in even_blocks(len(matrix), size)],
        threads,
    )


def part(values: Matrix | None, block: slice | NDArray) -> NDArray | None:
    return None if values is None else values[block]

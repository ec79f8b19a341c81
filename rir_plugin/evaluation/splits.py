"""Splits a matrix into a training part and a test part, at random."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, SparseMatrix, checked_rows
from ..data.cuts import check_share

Split = tuple[csr_matrix, csr_matrix]
Seed: TypeAlias = int | np.random.Generator | None


def random_split(
    user_items: SparseMatrix, test_share: float = 0.2, random_state: Seed = None
) -> Split:
    """Holds out a random share of each user's items. Every user keeps one for training.

    Args:
        user_items: A sparse matrix of users by items. Repeats add up first, so none leaks.
        test_share: The share to hold out, rounded for each user.
        random_state: A seed or a NumPy generator.

    Returns:
        The training part and the test part, as CSR matrices of the same shape.

    Raises:
        ValueError: If the share is not between 0 and 1, or the matrix is corrupt or not finite.
        TypeError: If the matrix is not sparse.

    Examples:
        >>> train, test = random_split(csr_matrix(np.ones((3, 10))), 0.2, random_state=0)
        >>> train.nnz, test.nnz
        (24, 6)
    """
    check_share(test_share)
    rows = checked_rows(user_items, "user_items")
    return _hold_out(rows, np.rint(rows.counts * test_share), random_state)


def leave_one_out_split(user_items: SparseMatrix, random_state: Seed = None) -> Split:
    """Holds out one random item of each user who has two or more.

    Args:
        user_items: A sparse matrix of users by items. Repeats add up first, so none leaks.
        random_state: A seed or a NumPy generator.

    Returns:
        The training part and the test part, as CSR matrices of the same shape.

    Raises:
        ValueError: If the matrix is corrupt or not finite.
        TypeError: If it is not sparse.

    Examples:
        >>> train, test = leave_one_out_split(csr_matrix([[1, 1, 1], [0, 1, 0]]), random_state=0)
        >>> test.getnnz(axis=1).tolist()
        [1, 0]
    """
    rows = checked_rows(user_items, "user_items")
    return _hold_out(rows, np.ones(len(rows)), random_state)


def _hold_out(rows: Rows, wanted: NDArray, random_state: Seed) -> Split:
    users, held = rows.owners(), np.empty(len(rows.indices), bool)
    draws = np.random.default_rng(random_state).integers(2**32, size=len(users))
    order = np.argsort(users.astype(np.int64) << 32 | draws, kind="stable")
    places = np.arange(len(order)) - rows.indptr[users]
    held[order] = places < np.minimum(wanted, rows.counts - 1)[users]
    return rows.where(~held).to_scipy(), rows.where(held).to_scipy()

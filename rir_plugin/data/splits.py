"""Splits each user's interactions into training and test. Repeats merge first, so none leaks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .rows import Rows, checked_rows

Split = tuple[csr_matrix, csr_matrix]


def random_split(user_items: Any, test_share: float = 0.2, random_state: Any = None) -> Split:
    """`(train, test)`, with that share of each user's items, rounded, in test.

    Every user keeps at least one item for training.
    """
    if not 0 < test_share < 1:
        raise ValueError(f"test_share must lie between 0 and 1, not {test_share!r}")
    rows = checked_rows(user_items, "user_items")
    return _hold_out(rows, np.rint(rows.counts * test_share), random_state)


def leave_one_out_split(user_items: Any, random_state: Any = None) -> Split:
    """`(train, test)`, with one random item in test for each user who has two or more."""
    rows = checked_rows(user_items, "user_items")
    return _hold_out(rows, np.ones(len(rows)), random_state)


def _hold_out(rows: Rows, wanted: NDArray, random_state: Any) -> Split:
    users = rows.owners()
    draws = np.random.default_rng(random_state).integers(2**32, size=len(users))
    order = np.argsort(users.astype(np.int64) << 32 | draws, kind="stable")
    held = np.empty(len(users), bool)
    held[order] = (
        np.arange(len(users)) - rows.indptr[users] < np.minimum(wanted, rows.counts - 1)[users]
    )
    return rows.where(~held).to_scipy(), rows.where(held).to_scipy()

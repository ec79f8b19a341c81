import numpy as np
from numpy.typing import NDArray

from . import Plan

def update_users(
    factors: NDArray[np.floating],
    terms: NDArray[np.floating],
    losses: NDArray[np.float64] | None,
    matrices: NDArray[np.floating] | None,
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    confidences: NDArray[np.floating] | None,
    user_weights: NDArray[np.float64],
    pulls: NDArray[np.floating] | None,
    negative_weights: NDArray[np.floating] | None,
    fixed: NDArray[np.floating],
    spectrum: NDArray[np.floating],
    total: NDArray[np.floating],
    total_weight: float,
    factor_count: int,
    regularization: float,
    margin: float,
    plan: Plan,
) -> None: ...
def update_items(
    factors: NDArray[np.floating],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    confidences: NDArray[np.floating] | None,
    entries: NDArray[np.floating] | None,
    negative_weights: NDArray[np.floating] | None,
    regularizations: NDArray[np.float64],
    pulls: NDArray[np.floating] | None,
    terms: NDArray[np.floating] | None,
    fixed: NDArray[np.floating],
    spectrum: NDArray[np.floating],
    total: NDArray[np.floating],
    total_weight: float,
    factor_count: int,
    plan: Plan,
) -> None: ...

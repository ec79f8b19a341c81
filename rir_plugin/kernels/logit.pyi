import numpy as np
from numpy.typing import NDArray

from . import Plan

def update_users(
    factors: NDArray[np.floating],
    terms: NDArray[np.floating],
    shared: NDArray[np.floating],
    entries: NDArray[np.floating] | None,
    losses: NDArray[np.float64] | None,
    matrices: NDArray[np.floating] | None,
    sample_indptr: NDArray[np.int64],
    sample: NDArray[np.int32],
    importances: NDArray[np.floating],
    positive_counts: NDArray[np.int64],
    user_weights: NDArray[np.float64],
    negative_weights: NDArray[np.floating] | None,
    fixed: NDArray[np.floating],
    spectrum: NDArray[np.floating],
    total: NDArray[np.floating],
    total_weight: float,
    factor_count: int,
    regularization: float,
    plan: Plan,
) -> None: ...

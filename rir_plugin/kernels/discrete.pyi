import numpy as np
from numpy.typing import NDArray

def flip_users(
    codes: NDArray[np.float32],
    score_sums: NDArray[np.float64],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    user_weights: NDArray[np.float64],
    pulls: NDArray[np.float32] | None,
    fixed: NDArray[np.float32],
    gram_matrix: NDArray[np.float32],
    total: NDArray[np.float32],
    total_weight: float,
    bits: int,
    margin: float,
    sharpness: NDArray[np.float64],
) -> int: ...
def flip_items(
    codes: NDArray[np.float32],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    pulls: NDArray[np.float32] | None,
    fixed: NDArray[np.float32],
    user_weights: NDArray[np.float64],
    gram_matrix: NDArray[np.float32],
    spread_matrix: NDArray[np.float32],
    total_weight: float,
    score_sums: NDArray[np.float64],
    total: NDArray[np.float32],
    shared: NDArray[np.float64],
    running: bool,
    bits: int,
    margin: float,
    sharpness: NDArray[np.float64],
) -> int: ...

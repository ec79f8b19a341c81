import numpy as np
from numpy.typing import NDArray

def rotate(rows: NDArray[np.floating], rotation: NDArray[np.floating]) -> None: ...
def add_moments(
    rows: NDArray[np.floating],
    gram_weights: NDArray[np.floating] | None,
    total_weights: NDArray[np.floating] | None,
    gram: NDArray[np.floating],
    total: NDArray[np.float64],
) -> None: ...

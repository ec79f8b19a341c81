import numpy as np
from numpy.typing import NDArray

from .arguments import Sequences

def add_totals(
    sequences: Sequences,
    nearness: NDArray[np.float32],
    outgoing: NDArray[np.float64],
    incoming: NDArray[np.float64],
) -> None: ...
def best_neighbours(
    sequences: Sequences,
    by_offset: NDArray[np.float32],
    first: int,
    row_scales: NDArray[np.float32],
    column_scales: NDArray[np.float32],
    kept: int,
    counts: NDArray[np.int64],
    neighbours: NDArray[np.int32],
    values: NDArray[np.float32],
    shares: NDArray[np.uint16],
) -> int: ...
def count_habits(
    sequences: Sequences, times: NDArray[np.float64], habits: NDArray[np.float64]
) -> None: ...

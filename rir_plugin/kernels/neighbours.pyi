from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arguments import Sequences

def place_events(
    indptr: NDArray[np.int64],
    items: NDArray[np.int32],
    cursors: NDArray[np.int64],
    places: NDArray[np.uint64],
) -> None: ...
def set_totals(
    sequences: Sequences, by_offset: NDArray[np.float32], first: int, totals: NDArray[np.float64]
) -> None: ...
def count_habits(log: Any, habits: NDArray[np.float64]) -> None: ...
def best_neighbours(
    sequences: Sequences,
    by_offset: NDArray[np.float32],
    first: int,
    row_scales: NDArray[np.float32],
    column_scales: NDArray[np.float32],
    kept: int,
    counts: NDArray[np.int64],
    entries: list[NDArray],
) -> int: ...

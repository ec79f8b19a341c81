from typing import Any

import numpy as np
from numpy.typing import NDArray

def merge_events(
    log: Any,
    weights: NDArray[np.float32],
    item_count: int,
    indptr: NDArray[np.int64],
    items: NDArray[np.int32],
    times: NDArray[np.float64],
    counts: NDArray[np.float32],
) -> None: ...
def find_entries(log: Any, rows: Any, entries: NDArray[np.int32]) -> None: ...
def add_decayed(
    items: NDArray[np.int32],
    times: NDArray[np.float64],
    counts: NDArray[np.float64],
    present: float,
    half_life: float,
    sums: NDArray[np.float64],
) -> None: ...

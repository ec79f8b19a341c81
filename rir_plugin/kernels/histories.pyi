from typing import Any

import numpy as np
from numpy.typing import NDArray

def merge_events(
    starts: NDArray[np.int64],
    order: NDArray[np.int64],
    log: Any,
    weights: NDArray[np.float32],
    item_count: int,
    indptr: NDArray[np.int64],
    items: NDArray[np.int32],
    times: NDArray[np.float64],
    counts: NDArray[np.float32],
) -> None: ...

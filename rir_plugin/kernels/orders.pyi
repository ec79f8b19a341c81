import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock

def best_companions(
    holders: RowBlock,
    lines: RowBlock,
    weights: NDArray[np.float32],
    totals: NDArray[np.float32],
    scales: NDArray[np.float32],
    first: int,
    kept: int,
    counts: NDArray[np.int64],
    ids: NDArray[np.int32],
    shares: NDArray[np.uint16],
) -> int: ...

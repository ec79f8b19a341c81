import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock

BLOCK: int

def fill_uniform(
    rows: NDArray[np.floating], seeds: NDArray[np.uint64], factor_count: int, spread: float
) -> None: ...
def seed_from_rows(
    indptr: NDArray[np.int64], indices: NDArray[np.int32], seeds: NDArray[np.uint64]
) -> None: ...
def draw(
    importances: NDArray[np.floating],
    sample: NDArray[np.int32],
    sample_indptr: NDArray[np.int64],
    histories: RowBlock,
    negative_weights: NDArray[np.floating] | None,
    item_count: int,
    seeds: NDArray[np.uint64],
    pair_block: int = ...,
) -> None: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock

def rows_are_increasing(indptr: NDArray[np.int64], indices: NDArray[np.integer]) -> bool: ...
def mark_entries(
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32],
    rows: NDArray[np.integer],
    columns: NDArray[np.integer],
    marks: NDArray[np.uint8],
) -> None: ...
def count_columns(indices: NDArray[np.int32], counts: NDArray[np.int64]) -> None: ...
def count_marks(
    indptr: NDArray[np.int64], marks: NDArray[np.uint8], before: NDArray[np.int64]
) -> None: ...
def order_by_key(
    keys: NDArray[np.int32], cursors: NDArray[np.int64], order: NDArray[np.int32]
) -> None: ...
def scatter_columns(
    payload: NDArray[np.floating],
    block: RowBlock,
    first_row: int,
    cursors: NDArray[np.int64],
    rows: NDArray[np.int32],
    moved: NDArray[np.floating],
) -> None: ...
def sum_rows(
    values: NDArray[np.floating],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int32] | None,
    sums: NDArray[np.float64],
) -> None: ...

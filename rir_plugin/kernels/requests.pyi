import numpy as np
from numpy.typing import NDArray

def is_plain_row(indices: NDArray[np.int32], values: NDArray, columns: int) -> bool: ...
def mark(
    ids: NDArray[np.integer], limit: int, bits: bytearray, listed: NDArray[np.int32] | None
) -> int: ...

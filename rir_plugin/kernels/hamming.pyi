import numpy as np
from numpy.typing import NDArray

def search(
    queries: NDArray[np.uint8],
    tiles: NDArray[np.uint8],
    first: int,
    stop: int,
    labels: NDArray[np.int32] | None,
    allowed: NDArray[np.uint8] | None,
    indptr: NDArray[np.int64] | None,
    indices: NDArray[np.int32] | None,
    places: NDArray[np.int32],
    distances: NDArray[np.int32],
) -> None: ...

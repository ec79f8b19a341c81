import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock, Tiles

def search(
    queries: NDArray[np.uint8],
    scanned: Tiles,
    allowed: NDArray[np.uint8] | None,
    excluded: RowBlock | None,
    places: NDArray[np.int32],
    distances: NDArray[np.int32],
) -> None: ...

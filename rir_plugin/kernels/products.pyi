import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock

def best_of_product(
    left: RowBlock,
    right: RowBlock,
    excluded: RowBlock,
    divisors: tuple[NDArray[np.float32], NDArray[np.float32], float] | None,
    fillers: NDArray[np.int32],
    columns: int,
    ids: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock

def flip_items(
    signs: NDArray[np.float32],
    scales: NDArray[np.float32],
    floats: NDArray[np.float32],
    audiences: RowBlock,
    users: NDArray[np.float32],
    gram: NDArray[np.float32],
    bits: int,
    sweeps: int,
) -> None: ...

import numpy as np
from numpy.typing import NDArray

def number_texts(
    offsets: NDArray[np.int64],
    data: NDArray[np.uint8],
    slots: NDArray[np.uint64],
    store: NDArray[np.int32],
    used: NDArray[np.int64],
    numbers: NDArray[np.int32],
) -> None: ...

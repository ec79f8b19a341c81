from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_derivatives(
    lists: Any,
    weights: NDArray[np.float32],
    worth: NDArray[np.float32],
    with_hessian: bool,
    sums: NDArray[np.float32],
) -> None: ...

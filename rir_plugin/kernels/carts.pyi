import numpy as np
from numpy.typing import NDArray

from .arguments import CartItems, Carts

def search(
    table: CartItems,
    carts: Carts,
    weights: NDArray[np.float32],
    biases: NDArray[np.float32],
    by_bias: NDArray[np.int32],
    is_allowed: NDArray[np.uint8] | None,
    ids: NDArray[np.int32],
    scores: NDArray[np.float32],
) -> None: ...
def signals(
    table: CartItems,
    carts: Carts,
    ids: NDArray[np.int32],
    values: NDArray[np.float32],
    contexts: NDArray[np.float32],
) -> None: ...

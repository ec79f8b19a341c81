import numpy as np
from numpy.typing import NDArray

from .arguments import FixedCodes, ItemSums, Objective, RowBlock

def flip_users(
    codes: NDArray[np.float32],
    score_sums: NDArray[np.float64],
    histories: RowBlock,
    user_weights: NDArray[np.void],
    linear_terms: NDArray[np.float32] | None,
    fixed_items: FixedCodes,
    item_total: NDArray[np.float32],
    objective: Objective,
    schedule: NDArray[np.float64],
) -> int: ...
def flip_items(
    codes: NDArray[np.float32],
    audiences: RowBlock,
    linear_terms: NDArray[np.float32] | None,
    fixed_users: FixedCodes,
    user_weights: NDArray[np.void],
    sums: ItemSums,
    objective: Objective,
    schedule: NDArray[np.float64],
) -> int: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import Fixed, ItemWeights, Objective, Plan, RowBlock, UserResults

def update_users(
    factors: NDArray[np.floating],
    results: UserResults,
    histories: RowBlock,
    user_weights: NDArray[np.void],
    linear_terms: NDArray[np.floating] | None,
    fixed_items: Fixed,
    objective: Objective,
    plan: Plan,
) -> None: ...
def update_items(
    factors: NDArray[np.floating],
    audiences: RowBlock,
    ready_entries: NDArray[np.floating] | None,
    item_weights: ItemWeights,
    linear_terms: NDArray[np.floating] | None,
    fixed_users: Fixed,
    plan: Plan,
) -> None: ...

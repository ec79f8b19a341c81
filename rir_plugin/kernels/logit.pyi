import numpy as np
from numpy.typing import NDArray

from .arguments import Fixed, Objective, Plan, RowBlock, SampleResults, UserResults

def update_users(
    factors: NDArray[np.floating],
    results: UserResults,
    sample_results: SampleResults,
    samples: RowBlock,
    positive_counts: NDArray[np.int64],
    user_weights: NDArray[np.void],
    fixed_items: Fixed,
    objective: Objective,
    plan: Plan,
) -> None: ...

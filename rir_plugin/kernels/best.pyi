import numpy as np
from numpy.typing import NDArray

from .arguments import RowBlock, Visit

def search(
    queries: NDArray[np.floating],
    items: NDArray[np.floating],
    visit: Visit,
    excluded: RowBlock | None,
    ids: NDArray[np.int32],
    scores: NDArray[np.floating],
) -> None: ...
def score_listed(
    queries: NDArray[np.floating],
    items: NDArray[np.floating],
    ids: NDArray[np.int32],
    scores: NDArray[np.floating],
) -> None: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import Network, TrainingLists

def corrections(
    network: Network,
    signals: NDArray[np.float32],
    contexts: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None: ...
def descend(
    lists: TrainingLists,
    scaling: NDArray[np.float32],
    shape: tuple[int, int, float],
    batches: NDArray[np.int32],
    rates: NDArray[np.float32],
    steps_taken: int,
    decay: float,
    state: NDArray[np.float32],
) -> None: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import BlendItems, Marks, Memory, RowBlock, Visitors

class Blender:
    def __init__(self, items: BlendItems, table: RowBlock, memory: Memory) -> None: ...
    def signals(
        self, visitors: Visitors, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def search(
        self,
        weights: NDArray[np.float32],
        biases: NDArray[np.float32],
        visitors: Visitors,
        indptr: NDArray[np.int64] | None,
        excluded: NDArray[np.int32] | None,
        marks: Marks | None,
        ids: NDArray[np.int32],
        scores: NDArray[np.float32],
    ) -> bool: ...

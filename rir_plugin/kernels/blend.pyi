import numpy as np
from numpy.typing import NDArray

from .arguments import BlendItems, Descriptions, Marks, Memory, RowBlock, Visitors

class Blender:
    def __init__(
        self, items: BlendItems, table: RowBlock, memory: Memory, descriptions: Descriptions | None
    ) -> None: ...
    def content_signals(
        self, visitors: Visitors, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def signals(
        self, visitors: Visitors, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def search(
        self,
        weights: NDArray[np.float32],
        biases: NDArray[np.float32],
        content: tuple[NDArray[np.float32], NDArray[np.float32]] | None,
        visitors: Visitors,
        indptr: NDArray[np.int64] | None,
        excluded: NDArray[np.int32] | None,
        marks: Marks | None,
        ids: NDArray[np.int32],
        scores: NDArray[np.float32],
    ) -> bool: ...

import numpy as np
from numpy.typing import NDArray

from .arguments import Bitmap, BlendItems, Descriptions, Memory, RowBlock, UserQueries

class Blender:
    def __init__(
        self, items: BlendItems, table: RowBlock, memory: Memory, descriptions: Descriptions | None
    ) -> None: ...
    def content_signals(
        self, queries: UserQueries, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def signals(
        self, queries: UserQueries, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def search(
        self,
        weights: NDArray[np.float32],
        biases: NDArray[np.float32],
        content: tuple[NDArray[np.float32], NDArray[np.float32]] | None,
        queries: UserQueries,
        indptr: NDArray[np.int64] | None,
        excluded: NDArray[np.int32] | None,
        bitmap: Bitmap | None,
        ids: NDArray[np.int32],
        scores: NDArray[np.float32],
    ) -> bool: ...

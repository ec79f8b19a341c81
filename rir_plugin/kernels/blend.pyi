import numpy as np
from numpy.typing import NDArray

from .arguments import (
    Bitmap,
    BlendItems,
    Descriptions,
    Memory,
    Network,
    RowBlock,
    Shelves,
    UserQueries,
)

class Blender:
    def __init__(
        self,
        items: BlendItems,
        signals: NDArray[np.float32],
        table: RowBlock,
        transitions: NDArray[np.uint16] | None,
        memory: Memory,
        descriptions: Descriptions | None,
    ) -> None: ...
    def content_signals(
        self, queries: UserQueries, ids: NDArray[np.int32], signals: NDArray[np.float32]
    ) -> None: ...
    def signals(
        self,
        queries: UserQueries,
        ids: NDArray[np.int32],
        signals: NDArray[np.float32],
        contexts: NDArray[np.float32],
    ) -> None: ...
    def candidates(
        self,
        weights: NDArray[np.float32],
        biases: NDArray[np.float32],
        favourites: NDArray[np.int32],
        queries: UserQueries,
        seen: RowBlock | None,
        later: RowBlock,
        remembered: int,
        screened: int,
        ids: NDArray[np.int32],
    ) -> None: ...
    def search(
        self,
        weights: NDArray[np.float32],
        biases: NDArray[np.float32],
        content: tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int32]] | None,
        network: Network | None,
        favourites: NDArray[np.int32],
        shelves: Shelves,
        queries: UserQueries,
        indptr: NDArray[np.int64] | None,
        excluded: NDArray[np.int32] | None,
        bitmap: Bitmap | None,
        ids: NDArray[np.int32],
        scores: NDArray[np.float32],
    ) -> bool: ...

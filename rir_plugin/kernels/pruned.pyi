import numpy as np
from numpy.typing import NDArray

from .arguments import Bitmap, Cones, Route, Sketch

class Finder:
    def search(
        self,
        queries: NDArray[np.floating],
        indptr: NDArray[np.int64] | None,
        excluded: NDArray[np.int32] | None,
        bitmap: Bitmap | None,
        ids: NDArray[np.int32],
        scores: NDArray[np.floating],
    ) -> bool: ...

class FloatFinder(Finder):
    def __init__(
        self,
        vectors: NDArray,
        centre: NDArray | None,
        route: Route,
        sketch: Sketch,
        cones: Cones | None,
    ) -> None: ...

class ScaledFinder(Finder):
    def __init__(
        self,
        codes: NDArray[np.uint8],
        scales: NDArray[np.float32],
        bits: int,
        route: Route,
        tiles: NDArray[np.uint8],
    ) -> None: ...

def fill_sketch(
    vectors: NDArray, centre: NDArray | None, ids: NDArray[np.int32], sketch: Sketch
) -> None: ...
def fill_cones(vectors: NDArray, centre: NDArray, ids: NDArray[np.int32], cones: Cones) -> None: ...
def fill_directions(vectors: NDArray, centre: NDArray, directions: NDArray) -> None: ...

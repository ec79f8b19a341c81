"""A shortlist from codes, put in order by floats."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .cosine import CosineIndex
from .floats import DotIndex
from .index import Filter, Index, Ranking


class CodesAndFloats(NamedTuple):
    """The queries of a RefinedIndex, in both forms."""

    codes: NDArray[np.uint8]
    floats: NDArray


@dataclass(frozen=True)
class RefinedIndex:
    """An index that draws a shortlist by codes, and orders it by floats."""

    coarse: Index[NDArray[np.uint8]]
    fine: DotIndex | CosineIndex
    depth: int  # the shortlist's length, unless k is more

    def __len__(self) -> int:
        return len(self.coarse)

    def search(self, queries: CodesAndFloats, k: int, filter: Filter, threads: int) -> Ranking:
        depth = min(max(k, self.depth), len(self))
        shortlist, _ = self.coarse.search(queries.codes, depth, filter, threads)
        return self.fine.best_of(queries.floats, shortlist, k, threads)

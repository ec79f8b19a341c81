"""What all indexes share."""

from typing import NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..kernels.arguments import RowBlock

Ranking = tuple[NDArray[np.int32], NDArray]  # ids and their scores, a row for each query
Queries = TypeVar("Queries", contravariant=True)
FILTERED = np.finfo(np.float32).min  # the score with which models list what they had to leave out


class Filter(NamedTuple):
    """Which ids a search may return. It is the one form of that, from the rules to an index."""

    allowed: NDArray[np.int32] | None = None  # increasing, for every query; None for all
    excluded: Rows | None = None  # a row for each query
    denied: NDArray[np.int32] | None = None  # for every query; only where `allowed` is None

    def allowed_among(self, count: int) -> NDArray[np.int32] | None:
        """The ids below `count` that any query may get, increasing; None for all."""
        if self.denied is None:
            return self.allowed
        return np.delete(np.arange(count, dtype=np.int32), self.denied)

    def allows(self, ids: NDArray) -> NDArray[np.bool_]:
        """For each of some ids, whether any query may get it."""
        if (listed := self.denied if self.allowed is None else self.allowed) is None:
            return np.ones(np.shape(ids), bool)
        return np.isin(ids, listed, invert=self.allowed is None)

    def narrowed(self, ids: NDArray) -> NDArray:
        return ids[self.allows(ids)]

    def excluded_for(self, queries: slice) -> RowBlock | None:
        return None if self.excluded is None else self.excluded.block(queries)


class Index(Protocol[Queries]):
    """What every index offers: the best ids for a batch of queries, under a filter."""

    def __len__(self) -> int: ...

    def search(self, queries: Queries, k: int, filter: Filter, threads: int) -> Ranking:
        """The best k for each query, best first, and id -1 where they ran out.

        k is at most the index's length. A query's result is the same in any batch.
        """


def padded(ranking: Ranking, k: int, worst: float | np.floating) -> Ranking:
    """Widens a ranking to k with id -1. Every such id gets the score `worst`."""
    ids, scores = ranking
    if missing := k - ids.shape[1]:
        ids = np.pad(ids, ((0, 0), (0, missing)), constant_values=-1)
        scores = np.pad(scores, ((0, 0), (0, missing)))
    scores[ids < 0] = worst
    return ids, scores


def best_among(ids: NDArray, scores: NDArray, k: int) -> Ranking:
    """One row with the best k of some scored ids, and then id -1. Equal scores keep their order."""
    scores = scores.astype(np.float32)
    order = np.argsort(-scores, kind="stable")[None, :k]
    return padded((ids[order].astype(np.int32), scores[order]), k, FILTERED)

"""Lists to learn from: a sample of each query's candidates, with their signals and its hits."""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

SAMPLED = 32  # candidates of a list, its hits among them


class Scorer(Protocol):
    """What works out the signals of some queries, which a mask selects from."""

    counts: NDArray  # one for each item

    def inputs(
        self, queries: Any, ids: NDArray[np.int32], threads: int, /
    ) -> tuple[NDArray, NDArray]: ...


class SampledLists(NamedTuple):
    """Each list's hits come last, after misses that stand for all of its others."""

    signals: NDArray[np.float32]  # [lists, SAMPLED, padded signals]
    contexts: NDArray[np.float32]  # [lists, context]
    counts: NDArray[np.float32]  # [lists, SAMPLED]: how many candidates each stands for
    hits: NDArray[np.float32]  # [lists, SAMPLED]: each hit's weight
    users: NDArray[np.int32]  # [lists]

    def scores(self, weights: NDArray) -> NDArray[np.float32]:
        padded = np.pad(weights, (0, self.signals.shape[2] - len(weights))).astype(np.float32)
        return np.einsum("lcs,s->lc", self.signals, padded)

    def gains(self, scores: NDArray) -> NDArray:
        """Each list's discounted gain by these scores, which fades past the first places."""
        rows, places = np.nonzero(self.hits)
        above = np.einsum("hc,hc->h", scores[rows] > scores[rows, places, None], self.counts[rows])
        worth = 1 / np.log2(above + 2) / (1 + (above / 15) ** 2)
        return np.bincount(rows, self.hits[rows, places] * worth, len(scores))


def sampled_lists(
    scorer: Scorer,
    queries: Any,
    users: NDArray,
    ids: NDArray[np.int32],
    worth: NDArray,
    most_hits: int,
    generator: np.random.Generator,
    threads: int,
    samples: int = 1,
) -> SampledLists:
    """Samples the lists that have a hit. `worth` has each hit's weight, and 0 for a miss."""
    kept = worth.any(axis=1)
    users, ids, worth = (np.repeat(part[kept], samples, axis=0) for part in (users, ids, worth))
    hits = worth > 0
    edges = _strata(ids.shape[1], SAMPLED - most_hits - 1)
    sizes = np.diff(edges)
    misses = edges[:-1] + (generator.random((len(ids), len(sizes))) * sizes).astype(np.intp)
    rows, places = np.nonzero(hits)
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    rows, places, ranks = (part[ranks < most_hits] for part in (rows, places, ranks))
    sample = np.full((len(ids), SAMPLED), -1, np.int32)
    sample[:, : len(sizes)] = np.take_along_axis(np.where(hits, -1, ids), misses, 1)
    # One item from anywhere, so that weights which would lift the tail are seen to do so.
    anywhere = generator.integers(len(scorer.counts), size=len(ids))
    sample[:, len(sizes)] = np.where((anywhere[:, None] != ids).all(axis=1), anywhere, -1)
    sample[rows, SAMPLED - 1 - ranks] = ids[rows, places]
    counts = (sample >= 0) * np.pad(sizes, (0, SAMPLED - len(sizes)), constant_values=1)
    weights = np.zeros(sample.shape, np.float32)
    weights[rows, SAMPLED - 1 - ranks] = worth[rows, places]
    signals, contexts = scorer.inputs(queries[kept], sample.reshape(-1, samples * SAMPLED), threads)
    signals, contexts = signals.reshape(-1, SAMPLED, signals.shape[2]), contexts.repeat(samples, 0)
    return SampledLists(signals, contexts, counts.astype(np.float32), weights, users)


def _strata(candidates: int, most: int) -> NDArray[np.intp]:
    """The edges of up to `most` ranges of places: single ones at the top, then ever wider."""
    count = min(candidates, most)
    steps = np.arange(count + 1)
    return steps + np.round((candidates - count) * (steps / count) ** 4).astype(np.intp)

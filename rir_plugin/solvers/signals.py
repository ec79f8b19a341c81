"""The signals that the hybrid blends, ready to be searched (docs/hybrid.md)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..data.histories import Histories
from ..data.pasts import Pasts
from ..data.rows import Rows
from ..kernels.arguments import BlendItems, Memory, Visitors
from ..kernels.threads import even_blocks, run
from ..search.blend import BlendIndex
from ..search.cosine import centre_of
from ..search.pruned import sketch_of
from .basis import moments, padded_copy

# Each signal's group, and its weight before any is fitted: for new items, and with repeats.
PERSONAL = {
    "taste": ("taste", 0.08, 0.08),
    "recent taste": ("likeness", 2.0, 1.8),
    "lasting taste": ("likeness", 1.0, 1.0),
    "neighbours": ("neighbours", 0.35, 0.35),
    "recent neighbours": ("neighbours", 0.35, 0.35),
    "had": ("repeats", 0, -0.3),
    "times had": ("repeats", 0, 0.7),
    "had lately": ("repeats", 0, 0.8),
}
OF_ITEMS = {
    "popularity": ("popularity", 0.0, 0.0),
    "trend": ("trend", 0.25, 0.2),
    "sharp trend": ("trend", 0.35, 0.25),
}
_REMEMBERED = 200


def declared(kinds: list[str]) -> dict[str, tuple[str, float, float]]:
    """All signals, in the order of their weights."""
    return PERSONAL | {f"had lately as {kind}": ("kinds", 0, 0) for kind in kinds} | OF_ITEMS


def memory(ordered: bool) -> Memory:
    places = np.arange(_REMEMBERED)
    # The floor keeps products out of the subnormal numbers, which are slow.
    recent, lasting = (
        np.maximum(base**places, 1e-9) if ordered else places * 0 + 1 for base in (0.7, 0.95)
    )
    return Memory(recent.astype(np.float32), lasting.astype(np.float32), 300.0)


def visitors(tastes: NDArray, histories: Histories) -> Visitors:
    own = np.column_stack([np.ones(len(histories.items), np.float32), np.log1p(histories.counts)])
    rows = np.arange(len(tastes), dtype=np.int32)
    return Visitors(padded_copy(tastes, np.float32), histories.indptr, histories.items, own, rows)


class Geometry(NamedTuple):
    """All that the signals take from the items' factors."""

    centre: NDArray
    items: BlendItems

    @classmethod
    def of(cls, factors: NDArray, counts: NDArray, threads: int) -> "Geometry":
        count, centre = len(factors), centre_of(factors, counts > 0)
        centred = padded_copy(factors - centre, np.float32)
        lengths = np.pad(np.linalg.norm(centred, axis=1), (0, -count % 64))
        covariance = (moments(centred, None, None, threads).gram / count).astype(np.float32)
        centred /= np.where(lengths > 0, lengths, 1)[:count, None]
        sketch = sketch_of(centred, None, np.arange(count, dtype=np.int32), threads)
        return cls(centre, BlendItems(centred, lengths, covariance, sketch))


class Signals:
    def __init__(self, geometry: Geometry, counts: NDArray, pasts: Pasts, table: Rows) -> None:
        (self.centre, self.items), ordered = geometry, pasts.clock.unit > 0
        self.memory = memory(ordered)
        self.blender = kernels.blend.Blender(
            self.items, table.block(slice(0, len(counts)), True), self.memory
        )
        trends = [np.log(0.3 + trend.totals()) * ordered for trend in pasts.trends]
        self.of_items = np.column_stack([np.log1p(counts), *trends]).astype(np.float32)

    def index(self, weights: NDArray) -> BlendIndex:
        return BlendIndex(
            self.blender, weights, (self.of_items * weights[-len(OF_ITEMS) :]).sum(axis=1)
        )

    def of(self, users: Visitors, ids: NDArray[np.int32], threads: int) -> NDArray[np.float32]:
        """[users, listed, signals], for a row of items each."""
        found = np.zeros(
            (*ids.shape, len(PERSONAL) - 3 + users.own.shape[1] + len(OF_ITEMS)), np.float32
        )

        def fill(block: slice) -> None:
            self.blender.signals(users[block], np.ascontiguousarray(ids[block]), found[block])
            found[block, :, -len(OF_ITEMS) :] = self.of_items[ids[block]]

        run(fill, even_blocks(len(ids), 64), threads)
        return found

"""The square loss on blocks of rows that share no memory, for a cluster to schedule.

A half-step on one block needs its `Links`, its own `Factors`, a `Parcel` from each block of the
other side, and the basis that comes from that whole side's moments.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..kernels import Plan
from ..kernels.arguments import Fixed, ItemWeights, UserResults
from . import quantised, steps
from .basis import Basis, Moments, moments, padded_copy, padded_zeros, part, rotate
from .objective import Negatives, Objective, Users

Routes = list[NDArray[np.int32]]  # for each block of the other side, the rows that it needs


class Parcel(NamedTuple):
    """The rows that one block sends to another for a half-step."""

    source: int
    vectors: NDArray
    weights: NDArray | None


@dataclass(frozen=True)
class Factors:
    """One block's factors and weights, with the rows that each other block needs."""

    vectors: NDArray  # padded
    weights: NDArray | None  # as in Fixed
    routes: Routes

    def moments(self, threads: int) -> Moments:
        weights = self.weights
        if weights is not None and weights.ndim == 2:
            return moments(self.vectors, *steps.negative_entries(weights), threads)
        return moments(self.vectors, weights, weights, threads)

    def rotated(self, rotation: NDArray, threads: int) -> NDArray:
        vectors = padded_copy(self.vectors, self.vectors.dtype)
        rotate([vectors], rotation, threads)
        return vectors

    def parcels(self, source: int, basis: Basis, threads: int) -> Iterator[tuple[int, Parcel]]:
        """Yields each parcel, with the block that it is for."""
        vectors = self.rotated(basis.rotation, threads)
        for target, rows in enumerate(self.routes):
            if len(rows):
                yield target, Parcel(source, vectors.take(rows, 0), part(self.weights, rows))


@dataclass(frozen=True)
class Links:
    """A block's entries, with confidences for values. Its columns are the rows that it is sent."""

    rows: Rows
    starts: NDArray[np.int64]  # the first column of each source block
    weights: NDArray[np.void] | None = None  # of users, as in Users

    def received(self, parcels: Iterable[Parcel], basis: Basis) -> Fixed:
        dtype, weights = basis.rotation.dtype, None
        vectors = padded_zeros(self.rows.columns, basis.factors, dtype)
        for parcel in parcels:
            place = slice(self.starts[parcel.source], self.starts[parcel.source + 1])
            vectors[place] = parcel.vectors
            if parcel.weights is not None:
                if weights is None:
                    weights = np.empty((len(vectors), *parcel.weights.shape[1:]), dtype)
                weights[place] = parcel.weights
        return Fixed(vectors, basis, weights)


class HalfStep(NamedTuple):
    """What every block needs to update its rows in one half-step."""

    objective: Objective
    basis: Basis
    rotation: NDArray  # from the basis that the moving side was left in
    plan: Plan

    def users(
        self, links: Links, moving: Factors, parcels: Iterable[Parcel], threads: int
    ) -> Factors:
        assert links.weights is not None
        vectors = moving.rotated(self.rotation, threads)
        results = UserResults(vectors, steps.zero_statistics(len(vectors), vectors.dtype))
        users, items = Users(links.rows, links.weights), links.received(parcels, self.basis)
        least = quantised.least_of_users(self.objective, users.weights)
        items = quantised.with_copy(items, users.rows, self.plan, least, threads)
        steps.square_users(results, users, items, self.objective, self.plan, threads)
        return Factors(vectors, results.statistics, moving.routes)

    def items(
        self, links: Links, moving: Factors, parcels: Iterable[Parcel], threads: int
    ) -> Factors:
        vectors, users = moving.rotated(self.rotation, threads), links.received(parcels, self.basis)
        weights = ItemWeights(
            moving.weights, self.objective.item_regularizations(links.rows.counts)
        )
        users = quantised.with_copy(
            users, links.rows, self.plan, quantised.least_of_items(weights), threads
        )
        steps.update_items(vectors, links.rows, weights, users, self.plan, threads)
        return replace(moving, vectors=vectors)


def added(parts: Iterable[Moments]) -> Moments:
    grams, totals, weights = zip(*parts, strict=True)
    return Moments(np.sum(grams, axis=0), np.sum(totals, axis=0), sum(weights))


class Census(NamedTuple):
    """What the weights of the whole objective depend on, counted in one block of items."""

    items: int
    entries: int
    extreme_counts: tuple[int, int]
    scaled: Objective  # as if this block were all the data

    @classmethod
    def from_rows(cls, rows: Rows, objective: Objective) -> "Census":
        counts = rows.counts
        if not len(counts):
            return cls(0, 0, (0, 0), objective)
        scaled = objective.scaled_to(replace(rows, indices=rows.owners()), counts)
        return cls(len(counts), len(rows.indices), (counts.min(), counts.max()), scaled)


def whole_objective(blocks: Sequence[Census]) -> tuple[Objective, Negatives]:
    """The objective, scaled to all blocks. Its negatives have no weights of single items."""
    blocks = [block for block in blocks if block.items]
    items, entries = np.array([block[:2] for block in blocks]).T

    def mean(name: str, sizes: NDArray) -> float:
        return float(np.dot([getattr(block.scaled, name) for block in blocks], sizes / sizes.sum()))

    objective = replace(
        blocks[0].scaled,
        confidence_scale=mean("confidence_scale", entries),
        negative_scale=mean("negative_scale", items),
        regularization_scale=mean("regularization_scale", items),
    )
    extremes = np.ravel([block.extreme_counts for block in blocks])
    least = Negatives.from_counts(objective, extremes, np.float32).least
    return objective, Negatives(None, float(items.sum()), least, int(items.sum()))

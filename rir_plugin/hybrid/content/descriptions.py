"""What descriptions say of items, learnt from those that have events (docs/method.md)."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, hstack, vstack

from ...arrays.patched import grown
from ...arrays.rows import Rows, checked_rows
from ...features.encoder import Block, Coder, unit_rows
from ...kernels.arguments import Descriptions
from ...runtime.locks import cached_property
from ...runtime.threads import single_threaded_blas
from ...solvers.basis import padded_copy

# The signals' weights before any is fitted.
PRIOR = {"words": 7.0, "taste": 0.6, "recent": 0.5, "lasting": 0.5, "sales": 0.3, "detail": 0.0}
PERSONAL = 4  # the first signals, which the kernel has
_RIDGE, _STEPS = 1.0, 4  # stopping early is a second, cheaper penalty
_HALF_WAY = 3  # users, from an item's description to its behaviour


class Described(NamedTuple):
    """Some items' descriptions: their tokens, and the taste and sales that those predict."""

    words: csr_matrix  # [items, tokens], rows of length 1
    mapped: NDArray[np.float32]  # [items, factors]: predicted directions
    sales: NDArray[np.float32]  # predicted log popularity, about the mean


@dataclass(frozen=True, eq=False)
class Mapping:
    """The ridge regression from an item's description to its factors and sales."""

    coders: list[Coder]
    shares: NDArray[np.float32]  # of each column
    coefficients: NDArray[np.float32]  # [features, factors + 1]: to directions, and to sales
    centre: NDArray[np.float32]  # of the factors
    length: float  # of a typical item's centred factors

    @classmethod
    def fitted(
        cls, coders: list[Coder], blocks: list[Block], factors: NDArray, counts: NDArray
    ) -> "Mapping":
        """Fits the regression. Items with a count of 0 teach nothing."""
        taught = np.flatnonzero(counts)
        blocks, centred = [block[taught] for block in blocks], factors[taught].astype(np.float32)
        centre = (centred.sum(axis=0, dtype=float) / max(len(taught), 1)).astype(np.float32)
        centred -= centre
        lengths, sales = np.linalg.norm(centred, axis=1), np.log1p(counts[taught])
        length = float(lengths.sum() / max(len(taught), 1)) or 1.0
        # A long vector is a sure one, but must not drown the others.
        targets = centred / np.sqrt(np.maximum(lengths, 1e-20) * length)[:, None]
        with single_threaded_blas():
            shares = np.ones(1, np.float32) if len(blocks) == 1 else _shares(blocks, targets)
            both = np.column_stack([targets, sales - sales.sum() / max(len(taught), 1)])
            coefficients = ridge(*_joined(blocks, shares), both.astype(np.float32), _STEPS)
        return cls(coders, shares, coefficients, centre, length)

    def described(self, blocks: list[Block]) -> Described:
        words, vectors = _joined(blocks, self.shares)
        with single_threaded_blas():
            predicted = _product(words, vectors, self.coefficients)
        return Described(unit_rows(words), unit_rows(predicted[:, :-1]), predicted[:, -1].copy())


def _joined(blocks: list[Block], shares: NDArray) -> tuple[csr_matrix, NDArray]:
    """Joins the columns' blocks by their shares: the sparse ones, and the dense ones."""
    count, parts = blocks[0].shape[0], [b * share for b, share in zip(blocks, shares, strict=True)]
    dense = [part for part in parts if isinstance(part, np.ndarray)]
    sparse = [part for part in parts if not isinstance(part, np.ndarray)]
    words = hstack([csr_matrix((count, 0), dtype=np.float32), *sparse], "csr")
    words.eliminate_zeros()
    words.sort_indices()
    return words, np.hstack([np.empty((count, 0), np.float32), *dense])


def _product(words: csr_matrix, vectors: NDArray, coefficients: NDArray) -> NDArray:
    product = words @ coefficients[: words.shape[1]]
    return product + vectors @ coefficients[words.shape[1] :] if vectors.size else product


def ridge(words: csr_matrix, vectors: NDArray, targets: NDArray, steps: int) -> NDArray:
    """Solves a ridge regression for all targets at once, by preconditioned conjugate gradients."""

    def back(values: NDArray) -> NDArray:
        solution = words.T @ values
        return np.vstack([solution, vectors.T @ values]) if vectors.size else solution

    def inner(first: NDArray, second: NDArray) -> NDArray:
        return np.einsum("fk,fk->k", first, second) + np.float32(1e-30)

    squares = np.bincount(words.indices, words.data**2, words.shape[1]), (vectors**2).sum(axis=0)
    inverse = (1 / (np.concatenate(squares) + _RIDGE)).astype(np.float32)[:, None]
    residual = back(targets)
    solution, direction = np.zeros_like(residual), residual * inverse
    size = inner(residual, direction)
    for _ in range(steps):
        bent = back(_product(words, vectors, direction))
        bent += _RIDGE * direction
        step = size / inner(direction, bent)
        solution += step * direction
        residual -= step * bent
        scaled = residual * inverse
        size, earlier = inner(residual, scaled), size
        direction *= size / earlier
        direction += scaled
    return solution


def _shares(blocks: list[Block], targets: NDArray) -> NDArray[np.float32]:
    """Weighs each column by how well half the items predict the others, so noise gets none."""
    fits = np.zeros(len(blocks))
    order = np.random.default_rng(0).permutation(len(targets))[:20_000]
    first, second = order[::2], order[1::2]
    for number, block in enumerate(blocks):
        coefficients = ridge(*_joined([block[first]], np.ones(1, np.float32)), targets[first], 1)
        cosines = np.sum(unit_rows(block[second] @ coefficients) * targets[second], axis=1)
        fits[number] = max(cosines.sum() - 2 * np.linalg.norm(cosines), 0)
    fits = fits if fits.any() else fits + 1
    return np.sqrt(fits / fits.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Content:
    """What the hybrid knows from descriptions.

    It covers the first items. Any after them came by an update, with no description.
    """

    mapping: Mapping
    items: Described
    cold: NDArray[np.bool_]  # those that had no events at the fit
    weights: NDArray[np.float64]  # as PRIOR

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only pickles of release 0.1 hold a Content itself, and they call `cold` young."""
        vars(self).update(
            {"cold" if name == "young" else name: v for name, v in attributes.items()}
        )

    @classmethod
    def fitted(
        cls, coders: list[Coder], blocks: list[Block], factors: NDArray, counts: NDArray
    ) -> "Content":
        """Fits the mapping, with the prior weights. Items whose count is 0 are cold-start items."""
        mapping, weights = Mapping.fitted(coders, blocks, factors, counts), list(PRIOR.values())
        return cls(mapping, mapping.described(blocks), counts == 0, np.array(weights))

    def __len__(self) -> int:
        return len(self.cold)

    def of_first(self, count: int) -> "Content":
        """The content of only so many items."""
        if count == len(self):
            return self
        items = Described._make(part[:count] for part in self.items)
        return replace(self, items=items, cold=self.cold[:count])

    def newness(self, counts: NDArray) -> NDArray[np.float32]:
        """How new each item is, from 1 with no events down to 0."""
        cold = np.pad(self.cold, (0, len(counts) - len(self)))
        return (cold * _HALF_WAY / (_HALF_WAY + counts)).astype(np.float32)

    def placed(self, items: NDArray, factors: NDArray, counts: NDArray) -> NDArray:
        """The factors of cold-start items, between those that users and descriptions give."""
        new = (_HALF_WAY / (_HALF_WAY + counts))[:, None]
        return (
            new * (self.mapping.centre + self.mapping.length * self.items.mapped[items])
            + (1 - new) * factors
        )

    def with_items(self, items: NDArray, descriptions: Described, cold: NDArray) -> "Content":
        """Describes these distinct items anew. Those that are marked become cold-start items."""
        count, old = max(len(self), int(items.max(initial=-1)) + 1), self.items
        rows = np.minimum(np.arange(count), len(self))
        rows[items] = len(self) + 1 + np.arange(len(items))
        blank = csr_matrix((1, old.words.shape[1]), dtype=np.float32)
        words = vstack([old.words, blank, descriptions.words], "csr")[rows]
        dense = (
            grown(earlier, items, new)
            for earlier, new in zip(old[1:], descriptions[1:], strict=True)
        )
        flags = np.pad(self.cold, (0, count - len(self)))
        flags[items[cold]] = True
        return replace(self, items=Described(words, *dense), cold=flags)

    @cached_property
    def of_items(self) -> NDArray[np.float32]:
        """The signals that are not personal."""
        detail = np.log1p(self.items.words.getnnz(axis=1))
        return np.column_stack([self.items.sales, detail]).astype(np.float32)

    @cached_property
    def words(self) -> Rows:
        rows = checked_rows(self.items.words, "the descriptions")
        return replace(rows, values=np.asarray(rows.values, np.float32))

    @cached_property
    def for_kernel(self) -> Descriptions:
        by_item, by_word = (
            r.block(slice(0, len(r)), True) for r in (self.words, self.words.transposed())
        )
        mapped = padded_copy(self.items.mapped, np.float32)
        return Descriptions(by_item, by_word, mapped, self.mapping.length)

    def added(self, bias: float, counts: NDArray) -> NDArray:
        """What the content adds to each described item's score, whoever asks."""
        bias_and_sales = bias + (self.of_items * self.weights[PERSONAL:]).sum(axis=1)
        return self.newness(counts)[: len(self)] * bias_and_sales

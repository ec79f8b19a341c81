"""Turns each column into rows of length 1: TF-IDF of its tokens, or its centred vectors."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .kinds import Columns, numbers_in, vectors_in
from .tokens import tokens_of

Block: TypeAlias = csr_matrix | NDArray[np.float32]  # [items, features]; dense for an embedding

_MOST_TOKENS = 50_000  # in a column; the most frequent
_SMALL_TABLE = 1000  # items, below which even a token of one item is kept
_CLASSES = 8  # of a number, by its quantiles


@dataclass(frozen=True, eq=False)
class Coder:
    """What encodes one column of the item table: its vocabulary or classes, and their scales."""

    name: str
    kind: str
    tokens: list[str]
    edges: list[float]  # between a number's classes
    scales: NDArray[np.float32]  # each token's rarity, or an embedding's mean

    @classmethod
    def fitted(cls, name: str, kind: str, cells: pa.Array) -> tuple["Coder", Block]:
        if kind == "embedding":
            vectors = vectors_in(name, cells)[1]
            coder = cls(name, kind, [], [], vectors.sum(axis=0) / max(len(vectors), 1))
            return coder, coder.encoded(cells)[0]
        edges = _edges(numbers_in(name, cells)) if kind == "number" else []
        rows, texts = tokens_of(name, cells, kind, edges)
        numbered = texts.dictionary_encode()
        counts = _counts(rows, numbered.indices.to_numpy(), len(cells), len(numbered.dictionary))
        items = counts.getnnz(axis=0)
        kept = np.argsort(-items, kind="stable")[:_MOST_TOKENS]
        kept = kept[items[kept] > (len(cells) >= _SMALL_TABLE)]
        rarities = 1 + np.log((1 + len(cells)) / (1 + items[kept]))
        tokens = numbered.dictionary.take(kept).to_pylist()
        coder = cls(name, kind, tokens, edges, rarities.astype(np.float32))
        return coder, coder._weighted(counts[:, kept])

    def encoded(self, cells: pa.Array) -> tuple[Block, int]:
        """Encodes the cells. Returns their rows, and the number of tokens never seen before."""
        if self.kind == "embedding":
            (filled, vectors), size = vectors_in(self.name, cells), len(self.scales)
            block = np.zeros((len(cells), size), np.float32)
            if vectors.size and size and vectors.shape[1] != size:
                raise ValueError(f"the vectors in the column {self.name!r} must have length {size}")
            if vectors.size and size:
                block[filled] = vectors - self.scales
            return unit_rows(block), 0
        rows, texts = tokens_of(self.name, cells, self.kind, self.edges)
        places = pc.index_in(texts, pa.array(self.tokens, pa.string())).fill_null(-1).to_numpy()
        counts = _counts(rows[places >= 0], places[places >= 0], len(cells), len(self.tokens))
        return self._weighted(counts), int((places < 0).sum())

    def _weighted(self, counts: csr_matrix) -> csr_matrix:
        counts.data = (1 + np.log(counts.data)) * self.scales[counts.indices]
        return unit_rows(counts)


def fitted_coders(columns: Columns, kinds: dict[str, str]) -> tuple[list[Coder], list[Block]]:
    """Fits a coder to each column, but for those that are for the rules or say nothing."""
    fitted = [Coder.fitted(name, k, columns[name]) for name, k in kinds.items() if k != "rules"]
    fitted = [pair for pair in fitted if len(pair[0].scales)]
    return [coder for coder, _ in fitted], [block for _, block in fitted]


def encoded(coders: list[Coder], columns: Columns, count: int) -> tuple[list[Block], int]:
    """Encodes each coder's column, and counts unseen tokens. A missing column is empty."""
    encodings = [c.encoded(columns.get(c.name, pa.nulls(count, pa.string()))) for c in coders]
    return [block for block, _ in encodings], sum(unseen for _, unseen in encodings)


def unit_rows(block: Block) -> Block:
    if isinstance(block, np.ndarray):
        return block / np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-20)
    owners = np.repeat(np.arange(block.shape[0]), np.diff(block.indptr))
    values = block.data / np.sqrt(np.bincount(owners, block.data**2))[owners]
    return csr_matrix((values.astype(np.float32), block.indices, block.indptr), block.shape)


def _counts(rows: NDArray, tokens: NDArray, *shape: int) -> csr_matrix:
    return csr_matrix((np.ones(len(rows), np.float32), (rows, tokens)), shape)


def _edges(numbers: NDArray) -> list[float]:
    """The edges that divide numbers into classes. Each class holds the edge at which it ends."""
    numbers = numbers[np.isfinite(numbers)]
    if len(distinct := np.unique(numbers)) <= _CLASSES:
        return distinct[:-1].tolist()
    shares = np.arange(1, _CLASSES) / _CLASSES
    return np.unique(np.quantile(numbers, shares, method="lower")).tolist()

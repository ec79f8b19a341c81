"""Numbers the ids in an Arrow column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..kernels import numbering

_ROWS_AT_ONCE = 1 << 16


def distinct(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each row's place among the distinct cells, and those. Null is one, or in text is ""."""
    if not len(column):
        return np.empty(0, np.int32), pa.array([], column.type)
    if column.type in (pa.string(), pa.large_string()):
        return _distinct_texts(column.cast(pa.large_string()))  # together they may pass 2 GB
    if pa.types.is_signed_integer(column.type) and not column.null_count:
        lowest, highest = pc.min_max(column).as_py().values()
        if highest - lowest < 2 * len(column):
            return _distinct_in_range(column, lowest, highest - lowest + 1)
    chunks = column.dictionary_encode(null_encoding="encode").chunks
    # All chunks share the last one's dictionary, so there is nothing to unify.
    return np.concatenate([chunk.indices.to_numpy() for chunk in chunks]), chunks[-1].dictionary


def _distinct_in_range(
    column: pa.ChunkedArray, lowest: int, span: int
) -> tuple[NDArray[np.int32], pa.Array]:
    """Serial numbers index a table, which is several times as quick as hashing them."""
    parts = [batch[0].to_numpy() for batch in pa.table({"id": column}).to_batches(_ROWS_AT_ONCE)]
    is_used, places = np.zeros(span, bool), np.empty(len(column), np.int32)
    for numbers in parts:
        is_used[numbers - np.array([lowest])] = True
    ranks, first = np.cumsum(is_used, dtype=np.int32) - 1, 0
    for numbers in parts:
        places[first : first + len(numbers)] = ranks[numbers - np.array([lowest])]
        first += len(numbers)
    return places, pa.array(np.flatnonzero(is_used) + lowest, column.type)


def _distinct_texts(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    places, first, table = np.empty(len(column), np.int32), 0, _Table(0, 0)
    distinct: list[pa.Array] = []
    for batch in pa.table({"text": column}).to_batches(_ROWS_AT_ONCE):
        texts = batch[0].fill_null("")
        rows, words = (table.used + _most_used(texts)).tolist()
        if 2 * rows > len(table.slots) or words > len(table.store):
            table = _Table(rows, words)
            for earlier in distinct:
                table.number(earlier, np.empty(len(earlier), np.int32))
        known, numbers = table.used[0], places[first : first + len(texts)]
        table.number(texts, numbers)
        new = np.flatnonzero(numbers >= known)
        distinct.append(texts.take(new[np.unique(numbers[new], return_index=True)[1]]))
        first += len(texts)
    return places, pa.concat_arrays(distinct)


def _offsets(texts: pa.Array) -> NDArray[np.int64]:
    return np.frombuffer(texts.buffers()[1], np.int64)[texts.offset :][: len(texts) + 1]


def _most_used(texts: pa.Array) -> tuple[int, int]:
    return len(texts), 3 * len(texts) + (int(np.ptp(_offsets(texts))) // 4 if len(texts) else 0)


class _Table:
    """The arrays of `number_texts`, with room for more than so many texts and words."""

    def __init__(self, rows: int, words: int) -> None:
        self.slots = np.zeros(1 << (3 * rows).bit_length(), np.uint64)
        self.store, self.used = np.empty(4 * words + 8, np.int32), np.array([0, 1], np.int64)

    def number(self, texts: pa.Array, numbers: NDArray[np.int32]) -> None:
        if len(texts):
            data = np.frombuffer(texts.buffers()[2] or b"\0", np.uint8)
            numbering.number_texts(
                _offsets(texts), data, self.slots, self.store, self.used, numbers
            )


def sorted_distinct(column: pa.ChunkedArray | pa.Array) -> tuple[NDArray[np.int32], pa.Array]:
    """The result of `distinct`, sorted so that the order of rows changes nothing."""
    places, cells = distinct(pa.chunked_array([column]) if isinstance(column, pa.Array) else column)
    order = pc.sort_indices(cells).to_numpy()
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks[places], cells.take(order)

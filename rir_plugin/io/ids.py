"""Turns an Arrow column of any type into ids."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.encoding import distinct, sorted_distinct
from ..data.id_map import Ids
from ..data.spelling import id_text, respelled_column
from .cells import MISSING, as_array, distinct_texts, is_text, require


class IdColumn(NamedTuple):
    """A column of ids: the distinct ones, and each row's place among them."""

    places: NDArray[np.int32]  # of each row among `ids`, or -1 if it has none
    ids: pa.Array  # sorted, so that the order of rows changes nothing


def to_ids(column: pa.ChunkedArray, trim: bool, may_be_missing: bool) -> IdColumn:
    if pa.types.is_floating(column.type):
        numbers = column.to_numpy()
        with np.errstate(invalid="ignore"):
            exact = (numbers % 1 == 0) & (
                np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1)
            )
        problem = "a float that may have been rounded; give ids as text or integers"
        require(exact | np.isnan(numbers), column, problem, skippable=False)
        column = pa.chunked_array(
            [pa.array(np.where(exact, numbers, 0).astype(np.int64), mask=~exact)]
        )
    places, cells = distinct(column)
    texts = as_texts(cells).fill_null("")
    is_number = pa.types.is_integer(cells.type)  # whose text needs no regular expression
    if not is_number:
        texts = respelled_column(pc.utf8_trim_whitespace(texts) if trim else texts)
    missing = as_array(pc.equal(pc.utf8_trim_whitespace(texts), ""))
    if may_be_missing and not is_number:
        marked = as_array(pc.match_substring_regex(texts, MISSING))
        numeric = as_array(pc.utf8_is_decimal(texts))
        if numeric.any() and (missing | marked | numeric).all():
            missing = missing | marked
    elif missing.any() and not may_be_missing:
        require(~missing[places], column, "which is empty")
    rows = np.full(len(texts), -1, np.int32)
    rows[~missing], ids = sorted_distinct(texts.filter(~missing))
    return IdColumn(rows[places], ids)


def as_texts(cells: pa.Array) -> pa.Array:
    if is_text(cells) or pa.types.is_integer(cells.type):
        return cells.cast(pa.large_string())
    texts = [None if cell is None else id_text(cell) for cell in cells.to_pylist()]
    return pa.array(texts, pa.large_string())


def to_kinds(column: pa.ChunkedArray) -> Ids:
    """Reads a column as kinds. An empty cell is the kind "". Equal kinds share one string."""
    places, names = distinct_texts(column)
    return as_array(names)[places]


def count_lookalikes(ids: pa.Array) -> int:
    """Counts the ids that differ from another only in case, outer spaces or Unicode form."""
    plain = pc.utf8_normalize(ids, "NFKC")
    return len(ids) - len(pc.utf8_lower(pc.utf8_trim_whitespace(plain)).unique())

"""Turns Arrow columns into text and numbers, and says which cells can't be."""

import uuid
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.encoding import distinct

# How databases, R and pandas write a missing number.
MISSING = r"^(NA|N/A|#N/A|<NA>|NaN|nan|NULL|null|None|\\N)$"
_NO_VALUE = r"(?i)^(|n/?a|#n/a|<na>|nan|null|none|\\n|\(not set\)|-|\x{2013}|\x{2014})$"


class BadCells(Exception):
    """The error for cells that can't be read, to which the reader adds the line and column.

    Rows that are only ambiguous are not `skippable`.
    """

    def __init__(self, rows: NDArray[np.bool_], problem: str, skippable: bool = True) -> None:
        self.rows, self.problem, self.skippable = rows, problem, skippable


def require(
    good: NDArray[np.bool_], column: pa.ChunkedArray, problem: str, skippable: bool = True
) -> None:
    if not good.all():
        cell = column[int(np.argmin(good))].as_py()
        shown = repr(cell[:80] if isinstance(cell, str) else cell)
        raise BadCells(
            ~good, "is empty" if cell in (None, "") else f"has {shown}, {problem}", skippable
        )


def as_array(values: pa.Array) -> NDArray:
    return values.to_numpy(zero_copy_only=False)


def decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in a type that Arrow's functions all take."""
    if pa.types.is_run_end_encoded(column.type):
        column = pc.run_end_decode(column)
    if pa.types.is_dictionary(column.type):
        column = pa.chunked_array(
            [
                decoded(pa.chunked_array([c.dictionary])).combine_chunks().take(c.indices)
                for c in column.chunks
            ]
            or [pa.array([], pa.string())]
        )
    is_uuid = getattr(column.type, "extension_name", "") == "arrow.uuid"
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [chunk.storage for chunk in column.chunks], column.type.storage_type
        )
    if pa.types.is_nested(column.type):
        raise BadCells(
            np.ones(len(column), bool), f"holds {column.type}, and no single values", False
        )
    if is_uuid or _holds_uuids(column):
        places, uuids = distinct(column)
        texts = [cell and str(uuid.UUID(bytes=cell)) for cell in uuids.to_pylist()]
        return pa.chunked_array([pa.array(texts, pa.string()).take(places)])
    plain = {
        pa.string_view(): pa.large_string(),
        pa.binary_view(): pa.large_binary(),
        pa.null(): pa.string(),
    }
    return column.cast(plain[column.type]) if column.type in plain else column


def _holds_uuids(column: pa.ChunkedArray) -> bool:
    """Whether all cells have 16 bytes, and some are no text. Others may be text by chance."""
    if column.type not in (pa.binary(16), pa.binary(), pa.large_binary()):
        return False
    if pc.binary_length(column).drop_null().unique().to_pylist() != [16]:
        return False
    texts = (
        cell.decode(errors="surrogateescape") for cell in column.drop_null()[:1000].to_pylist()
    )
    return not all(map(str.isprintable, texts))


def are_missing(column: pa.ChunkedArray | pa.Array) -> NDArray[np.bool_]:
    """Marks the cells that are empty, or say that they have no value."""
    if not is_text(column):
        return as_array(pc.is_null(column, nan_is_null=True))
    places, texts = distinct_texts(
        pa.chunked_array([column]) if isinstance(column, pa.Array) else column
    )
    return as_array(pc.match_substring_regex(texts, _NO_VALUE))[places]


def mostly(convert: Callable[[pa.ChunkedArray], NDArray], texts: pa.Array) -> NDArray | None:
    """Converts texts, with NaN for empty and odd ones; None unless over half of them convert."""
    rows = np.flatnonzero(~are_missing(texts))
    converted, least = np.full(len(texts), np.nan), len(rows) // 2 + 1
    while len(rows) >= least:
        try:
            converted[rows] = convert(pa.chunked_array([texts.take(rows)]))
        except BadCells as bad:
            if not bad.skippable:
                raise
            rows = rows[~bad.rows]
        else:
            return converted
    return None


def is_text(column: pa.ChunkedArray) -> bool:
    return column.type in (pa.string(), pa.large_string())


def distinct_texts(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each row's place among the distinct cells, and those as trimmed text."""
    places, texts = distinct(column if is_text(column) else column.cast(pa.large_string()))
    return places, pc.utf8_trim_whitespace(texts)


def _spelling(decimal: str) -> str:
    groups = "[" + ("," if decimal == "." else ".") + " '\u00a0\u202f]"
    whole, mark = rf"([1-9]\d{{0,2}}({groups}\d{{3}})+|\d+)", f"[{decimal}]"
    return rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"


def to_numbers(column: pa.ChunkedArray, decimal: str | None, usual: str | None) -> NDArray:
    """Reads a column as numbers. `usual` is the decimal mark where either would do."""
    if is_text(column):
        places, texts = distinct_texts(column)
        # Accounts write a negative as (3) or 3-.
        texts = pc.replace_substring_regex(texts, r"^\((.+)\)$|^(.+)-$|^\x{2212}", r"-\1\2")
        readings = {mark: read_numbers(texts, mark) for mark in (decimal or ".,")}
        readable = {mark: np.isfinite(reading).sum() for mark, reading in readings.items()}
        best = [mark for mark in readings if readable[mark] == max(readable.values())]
        numbers = readings[best[0]][places]
        require(np.isfinite(numbers), column, "which is not a number")
        grouped = pc.any(pc.match_substring(texts, ",")).as_py()
        if len(best) > 1 and (grouped or usual is None):
            same = (readings["."] == readings[","])[places]
            require(
                same,
                column,
                "which may be thousands or a fraction; say which with --decimal",
                False,
            )
        return numbers
    numbers = column.cast(pa.float64(), safe=False).to_numpy()
    require(np.isfinite(numbers), column, "which is not a number")
    return numbers


def flags_as_numbers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column with 1 and 0 for the words that say yes and no."""
    for words, digit in (("true|yes|up", "1"), ("false|no|down", "0")) if is_text(column) else ():
        column = pc.replace_substring_regex(column, rf"(?i)^\s*({words})\s*$", digit)
    return column


def read_numbers(texts: pa.Array, decimal: str) -> NDArray[np.float64]:
    """Reads texts as numbers, with NaN for those not spelled with this decimal mark."""
    digits = pc.replace_substring_regex(texts, rf"^\+|[^-+\deE{decimal}]", "")
    valid = pc.match_substring_regex(texts, _spelling(decimal))
    plain = pc.if_else(valid, pc.replace_substring(digits, ",", "."), "nan")
    return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)

"""Turns Arrow columns into ids, numbers and times."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from ..data.encoding import encoded_ids
from ..data.id_map import Ids


class BadCell(Exception):
    """The reader adds the line and the column."""

    def __init__(self, row: int, problem: str) -> None:
        self.row, self.problem = row, problem


def _require(good: NDArray[np.bool_], column: pa.ChunkedArray, problem: str) -> None:
    if not good.all():
        row = int(np.argmin(good))
        found = column[row].as_py()
        raise BadCell(row, "is empty" if found in (None, "") else f"has {found!r}, {problem}")


def _is_text(column: pa.ChunkedArray) -> bool:
    return "string" in str(column.type)


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if column.type == pa.string() else column.cast(pa.large_string())


def to_ids(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], Ids]:
    """Each row's place among the sorted ids, so that the order of rows changes nothing."""
    if pa.types.is_floating(column.type):
        numbers = column.to_numpy()
        _require(np.isfinite(numbers), column, "which is no id")
        exact = (numbers % 1 == 0) & (np.abs(numbers) < 2.0 ** (np.finfo(numbers.dtype).nmant + 1))
        _require(exact, column, "a float that may have been rounded; give ids as text or integers")
        column = column.cast(pa.int64())
    places, ids = encoded_ids(_as_text(column).fill_null(""))
    blank = pc.equal(pc.utf8_trim_whitespace(ids), "").to_numpy(zero_copy_only=False)
    if blank.any():
        raise BadCell(int(np.argmax(blank[places])), "is empty")
    return places, ids.to_numpy(zero_copy_only=False)


def to_kinds(column: pa.ChunkedArray) -> Ids:
    """An empty cell is the kind "". Equal kinds share one string."""
    places, names = encoded_ids(pc.utf8_trim_whitespace(_as_text(column).fill_null("")))
    return names.to_numpy(zero_copy_only=False)[places]


def count_lookalikes(ids: Ids) -> int:
    """Ids that differ from another only in case, outer spaces or Unicode form. They stay apart."""
    plain = pc.utf8_normalize(pa.array(ids, pa.large_string()), "NFKC")
    return len(ids) - len(pc.utf8_lower(pc.utf8_trim_whitespace(plain)).unique())


def _spelling(decimal: str) -> str:
    groups = "[" + ("," if decimal == "." else ".") + " '\u00a0\u202f]"
    whole, mark = rf"([1-9]\d{{0,2}}({groups}\d{{3}})+|\d+)", f"[{decimal}]"
    return rf"^[-+]?({whole}({mark}\d*)?|{mark}\d+)([eE][-+]?\d+)?$"


def to_numbers(column: pa.ChunkedArray, decimal: str | None, usual: str | None) -> NDArray:
    """`usual` is the decimal mark to take where a column can be read with either."""
    if _is_text(column):
        encoded = _as_text(column).fill_null("").dictionary_encode().combine_chunks()
        places, texts = encoded.indices.to_numpy(), pc.utf8_trim_whitespace(encoded.dictionary)
        readings = {mark: _read_numbers(texts, mark) for mark in (decimal or ".,")}
        readable = {mark: np.isfinite(found).sum() for mark, found in readings.items()}
        best = [mark for mark in readings if readable[mark] == max(readable.values())]
        numbers = readings[best[0]][places]
        _require(np.isfinite(numbers), column, "which is not a number")
        grouped = pc.any(pc.match_substring(texts, ",")).as_py()
        if len(best) > 1 and (grouped or usual is None):
            same = (readings["."] == readings[","])[places]
            _require(same, column, "which may be thousands or a fraction; say which with --decimal")
        return numbers
    numbers = column.cast(pa.float64(), safe=False).to_numpy()
    _require(np.isfinite(numbers), column, "which is not a number")
    return numbers


def _read_numbers(texts: pa.Array, decimal: str) -> NDArray[np.float64]:
    """NaN for those that are not spelled with this decimal mark."""
    digits = pc.replace_substring_regex(texts, rf"^\+|[^-+\deE{decimal}]", "")
    valid = pc.match_substring_regex(texts, _spelling(decimal))
    plain = pc.if_else(valid, pc.replace_substring(digits, ",", "."), "nan")
    return plain.cast(pa.float64()).to_numpy(zero_copy_only=False)


def to_times(column: pa.ChunkedArray, time_format: str | None) -> NDArray[np.float64]:
    """In seconds since 1970."""
    _require(column.is_valid().to_numpy(), column, "")
    if pa.types.is_temporal(column.type):
        return _from_temporal(column)
    if not _is_text(column):
        return _from_epoch(to_numbers(column, ".", "."))
    text = pc.utf8_trim_whitespace(_as_text(column))
    if not time_format and np.isfinite(_read_numbers(text[:1].combine_chunks(), ".")[0]):
        return _from_epoch(to_numbers(column, ".", "."))

    encoded = text.dictionary_encode().combine_chunks()
    places, texts = encoded.indices.to_numpy(), encoded.dictionary.to_pandas()
    readings = [
        pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        .dt.tz_localize(None)
        .to_numpy()
        for form in ([time_format] if time_format else _likely_formats(texts[0]))
    ]
    complete = [times for times in readings if not np.isnat(times).any()]
    if not complete:
        best = min(readings, key=lambda times: np.isnat(times).sum())
        _require(
            ~np.isnat(best)[places],
            column,
            "which is not a time like the others; see --time-format",
        )
    same = (complete[0] == complete[-1])[places]
    _require(same, column, "where day and month could be either way round; give --time-format")
    return (complete[0] - np.datetime64(0, "s"))[places] / np.timedelta64(1, "s")


def _from_temporal(column: pa.ChunkedArray) -> NDArray[np.float64]:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int64() if column.type.bit_width == 64 else pa.int32()).to_numpy()
    return ticks / (np.timedelta64(1, "s") / np.timedelta64(1, column.type.unit))


def _from_epoch(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """In the first of seconds, milliseconds and so on in which all lie before the year 5000."""
    largest = np.abs(numbers).max()
    return numbers / next((unit for unit in (1, 1e3, 1e6) if largest < 1e11 * unit), 1e9)


def _likely_formats(example: str) -> list[str]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks when it can't put the day first
        guesses = [guess_datetime_format(example, dayfirst=first) for first in (False, True)]
    if guesses[0] is None or guesses[0].startswith("%Y-"):
        return ["ISO8601"]
    return [guess for guess in guesses if guess and not guess.startswith(("%Y/%d", "%Y.%d"))]

"""Tests a column's cells against a value, a list or a range. Nothing is ever evaluated."""

import contextlib
from collections.abc import Iterable, Mapping
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.item_table import is_number, is_vector
from ..data.spelling import id_text
from ..io import cells
from ..io.times import to_times
from ..runtime.locks import cached_property

BOUNDS = {"min": np.greater_equal, "max": np.less_equal, "above": np.greater, "below": np.less}
_FLAGS = {"true": 1.0, "false": 0.0}


class Column:
    """One column of the item table, with a cell for each item. Its errors are ValueErrors."""

    def __init__(self, name: str, column: pa.Array) -> None:
        self.name, self.cells = name, column
        self._is_flag = pa.types.is_boolean(column.type)
        self._is_numeric = is_number(column) or self._is_flag

    def matching(self, condition: Any) -> NDArray[np.bool_]:
        """For each item, whether its cell meets a value, a list of values, or a range."""
        if isinstance(condition, Mapping):
            return self._within(condition)
        many = isinstance(condition, Iterable) and not isinstance(condition, str | bytes)
        asked = list(condition) if many else [condition]
        rows, codes = self.values
        wanted = np.zeros(len(codes), bool)
        keys = [self._key(value) for value in asked if value is not None]
        wanted[[codes[key] for key in keys if key in codes]] = True
        matches = np.zeros(len(rows), bool) if len(keys) == len(asked) else rows.counts == 0
        matches[rows.owners()[wanted[rows.indices]]] = True
        return matches

    @cached_property
    def values(self) -> tuple[Rows, dict[Any, int]]:
        """Each item's values as codes, and each value's code.

        Text with bars counts whole, and as each of its tags.
        """
        column = self.cells
        if is_vector(column):
            raise self._error("holds vectors, which no rule can test")
        if pa.types.is_list(column.type):
            owners, flat = cells.as_array(pc.list_parent_indices(column)), column.flatten()
        elif self._is_numeric:
            owners, flat = (
                np.arange(len(column)),
                pc.add(column.cast(pa.float64(), safe=False), 0.0),
            )
        else:
            tags = pc.split_pattern(column, "|")
            owners = np.append(np.arange(len(column)), pc.list_parent_indices(tags))
            flat = pc.utf8_trim_whitespace(pa.concat_arrays([column, tags.flatten()]))
        if not self._is_numeric:
            flat = pc.if_else(pc.equal(flat, ""), None, flat)
        encoded = flat.drop_null().dictionary_encode()
        owners = owners[cells.as_array(flat.is_valid())].astype(np.int64)
        pairs = np.unique(owners << 32 | cells.as_array(encoded.indices))
        indptr = np.searchsorted(pairs >> 32, np.arange(len(column) + 1))
        codes = {value: code for code, value in enumerate(encoded.dictionary.to_pylist())}
        return Rows(indptr, pairs.astype(np.int32), len(codes)), codes

    def _key(self, value: Any) -> Any:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            raise self._error(f"takes a list of values, with no {type(value).__name__} inside it")
        if not self._is_numeric:
            return id_text(value).strip()
        if self._is_flag and str(value).lower() in _FLAGS:
            return _FLAGS[str(value).lower()]
        return self._number(value)

    def _within(self, bounds: Mapping) -> NDArray[np.bool_]:
        if not bounds or not set(bounds) <= set(BOUNDS):
            raise self._error(f"takes a range by {', '.join(BOUNDS)}, not by {list(bounds)}")
        is_within = np.ones(len(self.cells), bool)
        for name, bound in bounds.items():
            if bound is not None:
                numbers, are_times = self.numbers
                limit = self._moment(bound) if are_times else self._number(bound)
                is_within &= BOUNDS[name](numbers, limit)
        return is_within

    @cached_property
    def numbers(self) -> tuple[NDArray[np.float64], bool]:
        """The cells as numbers, with NaN for empty ones, and whether they are times in seconds."""
        if self._is_numeric:
            return cells.as_array(self.cells.cast(pa.float64(), safe=False)), False
        if pa.types.is_list(self.cells.type):
            raise self._error("holds lists, which have no range")
        parsed, filled = np.full(len(self.cells), np.nan), cells.as_array(self.cells.is_valid())
        texts = pa.chunked_array([self.cells.drop_null()])
        try:
            parsed[filled] = cells.to_numbers(texts, None, ".") if filled.any() else 0
        except cells.BadCells as bad:
            with contextlib.suppress(cells.BadCells):
                parsed[filled] = to_times(texts, None, None)
                return parsed, True
            raise self._error(f"has no range, since it {bad.problem} or a certain time") from None
        return parsed, False

    def _number(self, value: Any) -> float:
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if isinstance(value, str | Number | np.bool_) and not np.isnan(float(value)):  # type: ignore[arg-type]
                return float(value)  # type: ignore[arg-type]
        held, one = ("true or false", "either") if self._is_flag else ("numbers", "a number")
        raise self._error(f"holds {held}, and {str(value)[:80]!r} is not {one}")

    def _moment(self, value: Any) -> float:
        try:
            return to_times(pa.chunked_array([[str(value)]]), None, None).item()
        except cells.BadCells:
            raise self._error(f"holds times; write {str(value)[:80]!r} as 2024-03-31") from None

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"the column {self.name!r} {problem}")

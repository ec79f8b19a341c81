"""Tests a column's cells against a value, a list or a range. Nothing is ever evaluated."""

import contextlib
import numbers
from collections.abc import Iterable, Mapping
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
    """Its errors are ValueErrors that go on from its name."""

    def __init__(self, found: pa.Array) -> None:
        self.cells = found
        self._is_flag = pa.types.is_boolean(found.type)
        self._is_numeric = is_number(found) or self._is_flag

    def matching(self, condition: Any) -> NDArray[np.bool_]:
        if isinstance(condition, Mapping):
            return self._within(condition)
        many = isinstance(condition, Iterable) and not isinstance(condition, str | bytes)
        asked = list(condition) if many else [condition]
        rows, codes = self.values
        wanted = np.zeros(len(codes), bool)
        keys = [self._key(value) for value in asked if value is not None]
        wanted[[codes[key] for key in keys if key in codes]] = True
        found = np.zeros(len(rows), bool) if len(keys) == len(asked) else rows.counts == 0
        found[rows.owners()[wanted[rows.indices]]] = True
        return found

    @cached_property
    def values(self) -> tuple[Rows, dict[Any, int]]:
        """Each item's values by number. Text with bars counts whole, and as each of its tags."""
        found = self.cells
        if is_vector(found):
            raise ValueError("holds vectors, which no rule can test")
        if pa.types.is_list(found.type):
            owners, flat = cells.as_array(pc.list_parent_indices(found)), found.flatten()
        elif self._is_numeric:
            owners, flat = np.arange(len(found)), pc.add(found.cast(pa.float64(), safe=False), 0.0)
        else:
            tags = pc.split_pattern(found, "|")
            owners = np.append(np.arange(len(found)), pc.list_parent_indices(tags))
            flat = pc.utf8_trim_whitespace(pa.concat_arrays([found, tags.flatten()]))
        if not self._is_numeric:
            flat = pc.if_else(pc.equal(flat, ""), None, flat)
        encoded = flat.drop_null().dictionary_encode()
        owners = owners[cells.as_array(flat.is_valid())].astype(np.int64)
        pairs = np.unique(owners << 32 | cells.as_array(encoded.indices))
        indptr = np.searchsorted(pairs >> 32, np.arange(len(found) + 1))
        codes = {value: code for code, value in enumerate(encoded.dictionary.to_pylist())}
        return Rows(indptr, pairs.astype(np.int32), len(codes)), codes

    def _key(self, value: Any) -> Any:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            raise ValueError(f"takes values, and no {type(value).__name__} inside a list")
        if not self._is_numeric:
            return id_text(value).strip()
        if self._is_flag and str(value).lower() in _FLAGS:
            return _FLAGS[str(value).lower()]
        return _number(value, "true or false" if self._is_flag else "numbers")

    def _within(self, bounds: Mapping) -> NDArray[np.bool_]:
        if not bounds or not set(bounds) <= set(BOUNDS):
            raise ValueError(f"takes a range by {', '.join(BOUNDS)}, not by {list(bounds)}")
        found = np.ones(len(self.cells), bool)
        for name, bound in bounds.items():
            if bound is not None:
                places, are_times = self._on_a_line
                limit = _moment(bound) if are_times else _number(bound, "numbers")
                found &= BOUNDS[name](places, limit)
        return found

    @cached_property
    def _on_a_line(self) -> tuple[NDArray[np.float64], bool]:
        """With NaN for empty cells, and whether they are times."""
        if self._is_numeric:
            return cells.as_array(self.cells.cast(pa.float64(), safe=False)), False
        if pa.types.is_list(self.cells.type):
            raise ValueError("holds lists, which have no range")
        places, filled = np.full(len(self.cells), np.nan), cells.as_array(self.cells.is_valid())
        texts = pa.chunked_array([self.cells.drop_null()])
        try:
            places[filled] = cells.to_numbers(texts, None, ".") if filled.any() else 0
        except cells.BadCells as bad:
            with contextlib.suppress(cells.BadCells):
                places[filled] = to_times(texts, None, None)
                return places, True
            raise ValueError(f"has no range, since it {bad.problem} or a certain time") from None
        return places, False


def _number(value: Any, held: str) -> float:
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        if isinstance(value, str | numbers.Number | np.bool_) and not np.isnan(float(value)):  # type: ignore[arg-type]
            return float(value)  # type: ignore[arg-type]
    raise ValueError(f"holds {held}, and {str(value)[:80]!r} is none")


def _moment(value: Any) -> float:
    try:
        return to_times(pa.chunked_array([[str(value)]]), None, None).item()
    except cells.BadCells:
        raise ValueError(f"holds times; write {str(value)[:80]!r} as 2024-03-31") from None

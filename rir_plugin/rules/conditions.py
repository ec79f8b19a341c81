"""Tests a column's cells against a value, a list or a range. Nothing is ever evaluated."""

import contextlib
import datetime
import operator
import re
from collections.abc import Iterable, Mapping
from numbers import Integral, Number
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..data.item_table import is_number, is_vector
from ..data.spelling import id_text
from ..io import cells
from ..io.item_cells import amounts_in, has_codes
from ..io.tags import split_tags
from ..io.times import DateOrder, looks_like_time, to_times
from ..runtime.locks import cached_property

BOUNDS = {"min": operator.ge, "max": operator.le, "above": operator.gt, "below": operator.lt}
_FLAGS = {"true": 1, "false": 0}
_FLAG_WORDS = {"true": ["true", "yes", "y", "t", "1"], "false": ["false", "no", "n", "f", "0"]}
_DAY, _INSTANT = 86_400, 1e-4  # in seconds
_DATES_AT_ONCE = 30_000
_EXACT = 2**53  # up to which a float holds every whole number


class Column:
    """One column of the item table, with a cell for each item. Its errors are ValueErrors."""

    def __init__(self, name: str, column: pa.Array, has_tags: bool) -> None:
        self.name, self.cells, self._has_tags = name, column, has_tags
        self._is_flag = pa.types.is_boolean(column.type)
        self._is_numeric = is_number(column) or self._is_flag

    def matching(self, condition: Any) -> NDArray[np.bool_]:
        """For each item, whether its cell meets a value, a list of values, or a dict of tests."""
        if not isinstance(condition, Mapping) or condition.keys().isdisjoint(("is", "not")):
            return self._meeting(condition)
        bounds = {name: bound for name, bound in condition.items() if name not in ("is", "not")}
        matches = self._within(bounds) if bounds else np.ones(len(self.cells), bool)
        if "is" in condition:
            matches &= self._meeting(condition["is"])
        return matches & ~self._meeting(condition["not"], True) if "not" in condition else matches

    def sharing(self, item: int) -> NDArray[np.bool_]:
        """For each item, whether it has one of this item's values, or like it has none."""
        rows, distinct = self.values
        if not len(rows.row(item)):
            return rows.counts == 0
        is_shared, matches = np.zeros(len(distinct), bool), np.zeros(len(rows), bool)
        is_shared[rows.row(item)] = True
        matches[self._owners[is_shared[rows.indices]]] = True
        return matches

    def _meeting(self, condition: Any, in_any_case: bool = False) -> NDArray[np.bool_]:
        if isinstance(condition, Mapping):
            return self._within(condition)
        many = isinstance(condition, Iterable) and not isinstance(condition, str | bytes)
        asked = list(condition) if many else [condition]
        rows, distinct = self.values
        values = [value for value in asked if value is not None]
        wanted = np.zeros(len(distinct), bool)
        wanted[self._codes_of([self._key(value) for value in values])] = True
        # One odd cell turns flags or tags into plain text, and a bar must not lapse for that.
        if not self._is_numeric and (spellings := self._as_in_cells(values, in_any_case)):
            wanted |= cells.as_array(pc.is_in(pc.utf8_lower(distinct), pa.array(spellings)))
        matches = np.zeros(len(rows), bool) if len(values) == len(asked) else rows.counts == 0
        matches[self._owners[wanted[rows.indices]]] = True
        if self.cells.type == pa.string() and not self._has_tags and self._scale:
            matches |= self._equal_by_value(values)
        return matches

    @cached_property
    def values(self) -> tuple[Rows, pa.Array]:
        """Each item's values as codes, and the value that each code stands for.

        Text that has tags counts whole, and also as each of them. Tags are in lower case.
        """
        column, owners = self.cells, np.arange(len(self.cells))
        if is_vector(column):
            raise self._error("holds vectors, which no rule can test")
        if self._is_numeric:
            flat = pc.add(column, 0.0) if column.type == pa.float64() else column.cast(pa.int64())
        else:
            if pa.types.is_list(column.type):
                owners, flat = cells.as_array(pc.list_parent_indices(column)), column.flatten()
            elif self._has_tags or pc.any(pc.match_substring(column, "|")).as_py():
                tags = split_tags(column)
                owners = np.append(owners, pc.list_parent_indices(tags))
                flat = pa.concat_arrays([column, tags.flatten()])
            else:
                flat = column
            flat = self._folded(pc.utf8_trim_whitespace(flat))
            flat = pc.if_else(pc.equal(flat, ""), None, flat)
        encoded = flat.drop_null().dictionary_encode()
        owners = owners[cells.as_array(flat.is_valid())].astype(np.int64)
        pairs = np.sort(owners << 32 | cells.as_array(encoded.indices), kind="stable")
        pairs = pairs[np.diff(pairs, prepend=-1) != 0]
        indptr = np.searchsorted(pairs >> 32, np.arange(len(column) + 1))
        return Rows(indptr, pairs.astype(np.int32), len(encoded.dictionary)), encoded.dictionary

    @cached_property
    def _owners(self) -> NDArray[np.int32]:
        return self.values[0].owners()

    def _folded(self, texts: pa.Array) -> pa.Array:
        return pc.utf8_lower(texts) if self._has_tags else texts

    def _as_in_cells(self, values: list[Any], in_any_case: bool) -> list[str]:
        """The texts in lower case that stand for these values, beside their exact ones."""
        texts = [self._key(v).lower() for v in values if in_any_case or isinstance(v, bool)]
        return [word for text in texts for word in _FLAG_WORDS.get(text, [text])]

    def _codes_of(self, keys: list[Any]) -> NDArray:
        """The codes of those keys that some cell has."""
        distinct = self.values[1]
        if distinct.type == pa.int64():
            keys = [int(key) for key in keys if abs(key) < 2**63 and key == int(key)]
        elif self._is_numeric:
            keys = [float(key) + 0.0 for key in keys if abs(key) < 1e308]
        asked = pa.array(keys, distinct.type)
        is_asked = pc.is_in(distinct, asked if self._is_numeric else self._folded(asked))
        return np.flatnonzero(cells.as_array(is_asked))

    def _key(self, value: Any) -> Any:
        if isinstance(value, Iterable) and not isinstance(value, str | bytes):
            raise self._error(f"takes a list of values, with no {type(value).__name__} inside it")
        if not self._is_numeric:
            return id_text(value).strip().encode(errors="replace").decode()
        if self._is_flag and str(value).lower() in _FLAGS:
            return _FLAGS[str(value).lower()]
        return self._number(value)

    def _equal_by_value(self, values: list[Any]) -> NDArray[np.bool_]:
        """For text that holds numbers or times, which have many spellings."""
        assert self._scale
        (numbers, are_times), spans = self._scale, list[tuple[float, float]]()
        if not are_times:  # a spelling that the column has means just that, as 1.10 beside 1.1 does
            keys = pa.array(map(self._key, values), pa.string())
            is_spelt = pc.is_in(keys, self.values[1]).to_pylist()
            values = [value for value, spelt in zip(values, is_spelt, strict=True) if not spelt]
        for value in () if self._has_codes and not are_times else values:
            with contextlib.suppress(ValueError):
                spans.append(self._period(value) if are_times else (self._number(value), 0))
        if not are_times:
            return np.isin(numbers, [float(number) for number, _ in spans])
        firsts, lasts = np.sort(np.reshape(spans, (-1, 2)), axis=0).T
        return firsts.searchsorted(numbers, "right") > lasts.searchsorted(numbers)

    @cached_property
    def _has_codes(self) -> bool:
        return has_codes(self.cells)

    def _within(self, bounds: Mapping) -> NDArray[np.bool_]:
        if not bounds or not set(bounds) <= set(BOUNDS):
            raise self._error(
                f"takes a range by {', '.join(BOUNDS)}, or is or not; it has {list(bounds)}"
            )
        is_within = np.ones(len(self.cells), bool)
        for name, bound in bounds.items():
            if bound is None:
                continue
            if pa.types.is_list(self.cells.type):
                raise self._error("holds lists, which have no range")
            if not self._scale:
                cell = self.cells.drop_null()[0].as_py()[:80]
                raise self._error(f"has no range, since {cell!r} is not a number or a certain time")
            numbers, are_times = self._scale
            limit = (
                self._period(bound)[name in ("max", "above")] if are_times else self._number(bound)
            )
            if type(limit) is int and _EXACT <= abs(limit) < 2**63 and self._integers is not None:
                is_within &= cells.as_array(self._integers.is_valid())
                is_within &= BOUNDS[name](cells.as_array(self._integers.fill_null(0)), limit)
            else:
                is_within &= BOUNDS[name](numbers, float(max(min(limit, 1e308), -1e308)))
        return is_within

    @cached_property
    def _integers(self) -> pa.Array | None:
        with contextlib.suppress(pa.ArrowInvalid):
            return self.cells.cast(pa.int64())
        return None

    @cached_property
    def _scale(self) -> tuple[NDArray[np.float64], bool] | None:
        """The cells as numbers, with NaN for empty and odd ones, and whether they are times."""
        if self._is_numeric or self.cells.null_count == len(self.cells):
            return cells.as_array(self.cells.cast(pa.float64(), safe=False)), False
        if (numbers := amounts_in(self.name, self.cells)) is not None:
            return numbers, False
        sample = self.cells.drop_null()[:100].to_pylist()
        if 2 * sum(
            looks_like_time(cell[:80]) or bool(re.fullmatch(r"\d{4}-\d\d", cell)) for cell in sample
        ) > len(sample):
            with contextlib.suppress(cells.BadCells):
                return self._as_times()
        return None

    def _as_times(self) -> tuple[NDArray[np.float64], bool] | None:
        """Parses the cells in parts, since pandas holds the GIL that other requests wait for."""
        rows = np.flatnonzero(cells.as_array(self.cells.is_valid()))
        times, order = np.full(len(self.cells), np.nan), DateOrder()
        count = -(-len(rows) // _DATES_AT_ONCE)
        for first in range(count):  # each part is spread over the column, and so like all of it
            part = rows[first::count]
            parsed = cells.mostly(lambda c: to_times(c, None, None, order), self.cells.take(part))
            if parsed is None and not first:
                return None
            times[part] = np.nan if parsed is None else parsed
        return times, True

    def _number(self, value: Any) -> int | float:
        """Whole numbers stay exact."""
        if isinstance(value, Integral) or re.fullmatch(r"\s*[-+]?\d{1,30}\s*", str(value)):
            return int(value)
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            if isinstance(value, str | Number | np.bool_) and not np.isnan(float(value)):  # type: ignore[arg-type]
                return float(value)  # type: ignore[arg-type]
        if isinstance(value, str) and len(value) < 40 and re.search(r"\d", value):
            amounts = amounts_in(self.name, pa.array([value]))
            if amounts is not None:
                return amounts.item()
        held, one = ("true or false", "either") if self._is_flag else ("numbers", "a number")
        raise self._error(f"holds {held}, and {str(value)[:80]!r} is not {one}")

    def _period(self, value: Any) -> tuple[float, float]:
        """The first and the last moment of a year, a month, a day or an instant."""
        text = value.isoformat() if isinstance(value, datetime.date) else id_text(value).strip()
        with contextlib.suppress(cells.BadCells, ValueError):
            if re.fullmatch(r"\d{4}(-\d\d)?", text):
                ends = (np.datetime64(text) + np.arange(2)).astype("datetime64[s]").astype(float)
                return ends[0], ends[1] - _INSTANT
            if looks_like_time(text[:80]):
                first = to_times(pa.chunked_array([[text]]), None, None).item()
                is_day = ":" not in text and not re.fullmatch(r"[\d.]{9,}", text)
                return first - _INSTANT / 2, first + (_DAY - _INSTANT if is_day else _INSTANT / 2)
        raise self._error(f"holds times; write {text[:80]!r} as 2024-03-31")

    def _error(self, problem: str) -> ValueError:
        return ValueError(f"the column {self.name!r} {problem}")

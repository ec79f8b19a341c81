"""Gives each column of an item table one of the few types that rules and features read."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.item_table import is_number, is_vector
from ..data.spelling import id_text
from . import cells
from .ids import as_texts
from .source import Source
from .tags import is_named_for_tags, split_tags

_CODE = r"^[-+]?(0\d|\d{16,}$)"  # which a float would not keep as it is
_SYMBOL = r"[A-Z]{0,3}\p{Sc}|kr\.?|zł|Kč|Fr\."


def typed(name: str, plain: pa.Array, source: Source, like: pa.Array | None = None) -> pa.Array:
    """Gives a plain column its type: that of `like`, if it is to join such a column."""
    if like is not None and like.null_count < len(like):
        return _conformed(name, plain, like, source.usual_decimal)
    if plain.type != pa.string():
        return plain
    is_written = source.is_text or source.untyped or _without_currency(name, plain) is not plain
    return _inferred(name, plain, source.usual_decimal) if is_written else plain


def plain_cells(name: str, column: pa.ChunkedArray) -> pa.Array:
    """A column of any Arrow type in one of an item table's types, before any text is parsed."""
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind) and not pa.types.is_run_end_encoded(kind):
        return _lists(name, column)
    array = cells.decoded(column).combine_chunks()
    if pa.types.is_boolean(array.type):
        return array
    if pa.types.is_integer(array.type) or pa.types.is_decimal(array.type):
        with contextlib.suppress(pa.ArrowInvalid):
            return array.cast(pa.int64())
    if pa.types.is_floating(array.type) or getattr(array.type, "scale", 0):
        # By way of text, or a float32's 0.1 would not equal 0.1.
        exact = array if array.type == pa.float64() else array.cast(pa.string())
        numbers = cells.as_array(exact.cast(pa.float64()))
        return pa.array(numbers, mask=~np.isfinite(numbers))
    try:
        texts = pc.utf8_trim_whitespace(array.cast(pa.string()))
    except pa.ArrowInvalid:  # bytes that are no text
        texts = as_texts(array).cast(pa.string())
    return pc.if_else(pc.equal(texts, ""), None, texts)


def amounts_in(name: str, texts: pa.Array, usual_decimal: str | None = ".") -> NDArray | None:
    """The numbers in text, with NaN for empty and odd cells; None unless most cells are numbers."""
    with contextlib.suppress(cells.BadCells):
        # A sample first, since most columns of text are plainly none.
        for part in (texts.drop_null()[:200], texts):
            numbers = cells.mostly(
                lambda column: cells.to_numbers(column, None, usual_decimal),
                _without_currency(name, part),
            )
            if numbers is None:
                break
        return numbers
    return None


def has_codes(texts: pa.Array) -> bool:
    """Whether some cells, such as 007, would not stay as they are as numbers."""
    return bool(pc.any(pc.match_substring_regex(texts, _CODE)).as_py())


def odd_cells(name: str, column: pa.Array) -> int:
    """How many cells are no numbers, in a column of text where most are."""
    if column.type != pa.string() or (numbers := amounts_in(name, column)) is None:
        return 0
    return int(np.isnan(numbers).sum()) - column.null_count


def _without_currency(name: str, texts: pa.Array) -> pa.Array:
    """The same array, unless its amounts have one currency. Several don't compare."""
    # Three letters may as well start a code, such as ISO 100.
    is_price = (
        re.search("(?i)pri[cx]|preis|cost|amount|msrp", name)
        or pc.any(pc.match_substring_regex(texts[:200], r"\d[.,]\d\d( ?[A-Z]{3})?$")).as_py()
    )
    unit, space = _SYMBOL + "|[A-Z]{3}" * bool(is_price), r"[\s\x{a0}\x{202f}]*"
    pattern = (
        rf"^(?P<sign>-?)(?P<before>{unit})?{space}(?P<amount>-?[\d.,][\d.,' \x{{a0}}\x{{202f}}]*?)"
    )
    parts = pc.extract_regex(texts, pattern + rf"{space}(?P<after>{unit})?$")
    sign, before, amount, after = (pc.struct_field(parts, [place]) for place in range(4))
    if (
        len({*pc.binary_join_element_wise(before, after, "").unique().to_pylist()} - {"", None})
        != 1
    ):
        return texts
    return pc.coalesce(pc.binary_join_element_wise(sign, amount, ""), texts)


def _conformed(name: str, array: pa.Array, like: pa.Array, usual_decimal: str | None) -> pa.Array:
    is_list, was_list = (pa.types.is_list(column.type) for column in (array, like))
    if like.type == pa.string() or (was_list and not is_vector(like)):
        texts = pc.binary_join(array.cast(pa.list_(pa.string())), "|") if is_list else array
        if not was_list:
            return texts.cast(pa.string())
        return array.cast(like.type) if is_list else split_tags(texts.cast(pa.string()))
    if array.type == pa.string():
        array = pc.if_else(cells.are_missing(array), None, array)
        with contextlib.suppress(pa.ArrowInvalid):
            if is_vector(like):
                parts = pc.split_pattern_regex(pc.utf8_trim(array, "[] "), r"[|,;\s]+")
                array = _lists(name, pa.chunked_array([parts.cast(like.type)]))
            elif like.type == pa.int64() and not pc.any(pc.starts_with(array, "0")).as_py():
                array = array.cast(pa.int64())  # which keeps the long ones exact
    if array.type == pa.string() and not is_vector(like):
        array = _inferred(name, array, usual_decimal, empties_odd_cells=is_number(like))
    if pa.types.is_boolean(like.type) and is_number(array) and {*array.to_pylist()} <= {0, 1, None}:
        return array.cast(like.type)
    if array.null_count == len(array):
        return pa.nulls(len(array), like.type)
    if array.type == like.type or (is_number(array) and is_number(like)):
        return array
    held = "numbers" if is_number(like) else "vectors" if was_list else "true or false"
    odd = (
        c
        for c in array.drop_null()
        if _inferred(name, pa.array([str(c)]), None).type == pa.string()
    )
    cell = str(next(odd, array.drop_null()[0]))[:60]
    raise ValueError(
        f"the column {name!r} holds {held} in the model, but {cell!r} here; to change its type, "
        "replace the whole table"
    )


def _inferred(
    name: str, texts: pa.Array, usual_decimal: str | None, empties_odd_cells: bool = False
) -> pa.Array:
    """The texts as flags or numbers, if all cells that have a value are such."""
    empty = cells.are_missing(texts)
    marked = pc.if_else(empty, None, texts)
    are_lists = is_named_for_tags(name) and pc.any(pc.match_substring(texts, ",")).as_py()
    if empty.all() or are_lists or has_codes(marked):
        return texts
    if pc.all(pc.is_in(pc.utf8_lower(marked.drop_null()), pa.array(["true", "false"]))).as_py():
        return pc.equal(pc.utf8_lower(marked), "true")
    numbers = amounts_in(name, marked, usual_decimal)
    if numbers is None or not (empties_odd_cells or np.array_equal(np.isnan(numbers), empty)):
        return texts
    empty, numbers = np.isnan(numbers), np.nan_to_num(numbers)
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return pa.array(numbers.astype(np.int64) if is_whole else numbers, mask=empty)


def _lists(name: str, column: pa.ChunkedArray) -> pa.Array:
    """Types a column of lists. Lists of floats are vectors, and all others are tags."""
    kind = getattr(getattr(column.type, "storage_type", column.type), "value_type", None)
    if kind is None or pa.types.is_nested(kind):
        raise ValueError(f"the column {name!r} holds {column.type}, and no values or lists of them")
    lists = column.combine_chunks()
    lists = getattr(lists, "storage", lists)
    wanted = pa.list_(pa.float32() if pa.types.is_floating(kind) else pa.string())
    try:
        lists = lists.cast(wanted)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # as for views, and UUIDs
        rows = (row and [cell and id_text(cell) for cell in row] for row in lists.to_pylist())
        lists = pa.array(rows, pa.list_(pa.string())).cast(wanted)
    lists = pc.if_else(pc.equal(pc.list_value_length(lists), 0), None, lists)
    if pa.types.is_floating(kind):
        if len(pc.list_value_length(lists).drop_null().unique()) > 1:
            raise ValueError(f"the vectors in the column {name!r} differ in length")
        if not np.isfinite(cells.as_array(lists.flatten())).all():
            raise ValueError(f"a vector in the column {name!r} is not finite")
    return lists

"""Gives each column of an item table one of the few types that rules and features read."""

import contextlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.item_table import is_number, is_vector
from . import cells
from .ids import MISSING
from .source import Source

_CODE = r"^[-+]?0\d|\d{16}"  # which a number would not keep as it is


def typed(
    name: str, column: pa.ChunkedArray, source: Source, like: pa.Array | None = None
) -> pa.Array:
    """Gives an item table's column its type: that of `like`, if it is to join such a column."""
    plain = _plain(name, column)
    if like is not None and like.null_count < len(like):
        return _conformed(name, plain, like, source.usual_decimal)
    is_written = plain.type == pa.string() and (source.is_text or source.untyped)
    return _inferred(plain, source.usual_decimal) if is_written else plain


def _plain(name: str, column: pa.ChunkedArray) -> pa.Array:
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind) and not pa.types.is_run_end_encoded(kind):
        return _lists(name, column)
    array = cells.decoded(column).combine_chunks()
    if pa.types.is_boolean(array.type):
        return array
    if pa.types.is_integer(array.type) and (pc.max(array).as_py() or 0) < 2**63:
        return array.cast(pa.int64())
    if pa.types.is_floating(array.type) or pa.types.is_decimal(array.type):
        # By way of text, or a float32's 0.1 would not equal 0.1.
        exact = array if array.type == pa.float64() else array.cast(pa.string())
        numbers = cells.as_array(exact.cast(pa.float64()))
        return pa.array(numbers, mask=~np.isfinite(numbers))
    texts = pc.utf8_trim_whitespace(array.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _conformed(name: str, array: pa.Array, like: pa.Array, usual_decimal: str | None) -> pa.Array:
    is_list, was_list = (pa.types.is_list(column.type) for column in (array, like))
    if like.type == pa.string() or (was_list and not is_vector(like)):
        texts = pc.binary_join(array.cast(pa.list_(pa.string())), "|") if is_list else array
        if not was_list:
            return texts.cast(pa.string())
        return array.cast(like.type) if is_list else pc.split_pattern(texts.cast(pa.string()), "|")
    if array.type == pa.string():
        array = pc.if_else(pc.match_substring_regex(array, MISSING), None, array)
        if is_vector(like):
            with contextlib.suppress(pa.ArrowInvalid):
                parts = pc.split_pattern_regex(pc.utf8_trim(array, "[] "), r"[|,;\s]+")
                array = _lists(name, pa.chunked_array([parts.cast(like.type)]))
        else:
            array = _inferred(array, usual_decimal)
    if pa.types.is_boolean(like.type) and is_number(array) and {*array.to_pylist()} <= {0, 1, None}:
        return array.cast(like.type)
    if array.null_count == len(array):
        return pa.nulls(len(array), like.type)
    if array.type == like.type or (is_number(array) and is_number(like)):
        return array
    held = "numbers" if is_number(like) else "vectors" if was_list else "true or false"
    odd = (c for c in array.drop_null() if _inferred(pa.array([str(c)]), None).type == pa.string())
    cell = str(next(odd, array.drop_null()[0]))[:60]
    raise ValueError(
        f"the column {name!r} holds {held} in the model, but {cell!r} here; to change its type, "
        "replace the whole table"
    )


def _inferred(texts: pa.Array, usual_decimal: str | None) -> pa.Array:
    """The texts as flags or numbers, if all cells are such."""
    marked = pc.if_else(pc.match_substring_regex(texts, MISSING), None, texts)
    filled = marked.drop_null()
    if not len(filled) or pc.any(pc.match_substring_regex(filled, _CODE)).as_py():
        return texts
    if pc.all(pc.is_in(pc.utf8_lower(filled), pa.array(["true", "false"]))).as_py():
        return pc.equal(pc.utf8_lower(marked), "true")
    numbers, empty = np.zeros(len(texts)), cells.as_array(marked.is_null())
    try:
        numbers[~empty] = cells.to_numbers(pa.chunked_array([filled]), None, usual_decimal)
    except cells.BadCells:
        return texts
    is_whole = (numbers % 1 == 0).all() and np.abs(numbers).max() < 2**53
    return pa.array(numbers.astype(np.int64) if is_whole else numbers, mask=empty)


def _lists(name: str, column: pa.ChunkedArray) -> pa.Array:
    """Types a column of lists. Lists of floats are vectors, and all others are tags."""
    kind = getattr(getattr(column.type, "storage_type", column.type), "value_type", None)
    if kind is None or pa.types.is_nested(kind):
        raise ValueError(f"the column {name!r} holds {column.type}, and no values or lists of them")
    lists = column.combine_chunks()
    lists = getattr(lists, "storage", lists)
    lists = lists.cast(pa.list_(pa.float32() if pa.types.is_floating(kind) else pa.string()))
    lists = pc.if_else(pc.equal(pc.list_value_length(lists), 0), None, lists)
    if pa.types.is_floating(kind):
        if len(pc.list_value_length(lists).drop_null().unique()) > 1:
            raise ValueError(f"the vectors in the column {name!r} differ in length")
        if not np.isfinite(cells.as_array(lists.flatten())).all():
            raise ValueError(f"a vector in the column {name!r} is not finite")
    return lists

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
    """In the type of any column that it is to join."""
    found = _plain(name, column)
    if like is not None and like.null_count < len(like):
        return _conformed(name, found, like, source.usual_decimal)
    is_written = found.type == pa.string() and (source.is_text or source.untyped)
    return _inferred(found, source.usual_decimal) if is_written else found


def _plain(name: str, column: pa.ChunkedArray) -> pa.Array:
    kind = getattr(column.type, "storage_type", column.type)
    if pa.types.is_nested(kind) and not pa.types.is_run_end_encoded(kind):
        return _lists(name, column)
    found = cells.decoded(column).combine_chunks()
    if pa.types.is_boolean(found.type):
        return found
    if pa.types.is_integer(found.type) and (pc.max(found).as_py() or 0) < 2**63:
        return found.cast(pa.int64())
    if pa.types.is_floating(found.type) or pa.types.is_decimal(found.type):
        # By way of text, or a float32's 0.1 would not equal 0.1.
        exact = found if found.type == pa.float64() else found.cast(pa.string())
        numbers = cells.as_array(exact.cast(pa.float64()))
        return pa.array(numbers, mask=~np.isfinite(numbers))
    texts = pc.utf8_trim_whitespace(found.cast(pa.string()))
    return pc.if_else(pc.equal(texts, ""), None, texts)


def _conformed(name: str, found: pa.Array, like: pa.Array, usual_decimal: str | None) -> pa.Array:
    is_list, was_list = (pa.types.is_list(column.type) for column in (found, like))
    if like.type == pa.string() or (was_list and not is_vector(like)):
        texts = pc.binary_join(found.cast(pa.list_(pa.string())), "|") if is_list else found
        if not was_list:
            return texts.cast(pa.string())
        return found.cast(like.type) if is_list else pc.split_pattern(texts.cast(pa.string()), "|")
    if found.type == pa.string():
        found = pc.if_else(pc.match_substring_regex(found, MISSING), None, found)
        if is_vector(like):
            with contextlib.suppress(pa.ArrowInvalid):
                parts = pc.split_pattern_regex(pc.utf8_trim(found, "[] "), r"[|,;\s]+")
                found = _lists(name, pa.chunked_array([parts.cast(like.type)]))
        else:
            found = _inferred(found, usual_decimal)
    if pa.types.is_boolean(like.type) and is_number(found) and {*found.to_pylist()} <= {0, 1, None}:
        return found.cast(like.type)
    if found.null_count == len(found):
        return pa.nulls(len(found), like.type)
    if found.type == like.type or (is_number(found) and is_number(like)):
        return found
    held = "numbers" if is_number(like) else "vectors" if was_list else "true or false"
    odd = (c for c in found.drop_null() if _inferred(pa.array([str(c)]), None).type == pa.string())
    cell = str(next(odd, found.drop_null()[0]))[:60]
    raise ValueError(
        f"the column {name!r} holds {held} in the model, but {cell!r} here; to change its type, "
        "replace the whole table"
    )


def _inferred(texts: pa.Array, usual_decimal: str | None) -> pa.Array:
    """Flags or numbers, if all cells are."""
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
    """Lists of floats are vectors, and all others tags."""
    kind = getattr(getattr(column.type, "storage_type", column.type), "value_type", None)
    if kind is None or pa.types.is_nested(kind):
        raise ValueError(f"the column {name!r} holds {column.type}, and no values or lists of them")
    found = column.combine_chunks()
    found = getattr(found, "storage", found)
    found = found.cast(pa.list_(pa.float32() if pa.types.is_floating(kind) else pa.string()))
    found = pc.if_else(pc.equal(pc.list_value_length(found), 0), None, found)
    if pa.types.is_floating(kind):
        if len(pc.list_value_length(found).drop_null().unique()) > 1:
            raise ValueError(f"the vectors in the column {name!r} differ in length")
        if not np.isfinite(cells.as_array(found.flatten())).all():
            raise ValueError(f"a vector in the column {name!r} is not finite")
    return found

"""Reads a table of items, and files that only list ids (docs/rules.md)."""

import csv
import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..data.id_map import IdMap, Ids
from ..data.interactions import Origin
from ..data.item_table import ItemTable, is_number
from . import cells
from .columns import item_place
from .files import Contents
from .formats import format_of, open_source
from .ids import MISSING, to_ids
from .layout import SEPARATORS, records
from .options import Reading
from .reading import name_of, naming
from .source import NoEvents, Source
from .text_files import Hints

_CODE = r"^[-+]?0\d|\d{16}"  # which a number would not keep as it is


def read_item_table(given: object, origin: Origin | None = None) -> ItemTable:
    """It may call its column of items what the log of that `origin` does, and has its encoding."""
    label, encoding = _label(origin), (origin or {}).get("options", {}).get("encoding")
    if isinstance(given, ItemTable):
        return given
    with naming(name_of(given) if isinstance(given, str | Path) else "the item table", encoding):
        source, place = _opened(given, label, encoding)
        places = [p for p, name in enumerate(source.names) if p != place and name.strip()]
        names = [source.names[p] for p in places]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two columns are called {repeated[0]!r}")
        id_cells, *columns = source.read([place, *places])
        ids, rows = _ids(source, id_cells, place)
        kept = np.flatnonzero(rows >= 0)
        if not len(kept):
            raise NoEvents("it has no items")
        columns = [_typed(n, c.take(kept), source) for n, c in zip(names, columns, strict=True)]
        firsts = np.unique(rows[kept], return_index=True)[1]
        _require_agreement(ids, rows[kept], firsts, dict(zip(names, columns, strict=True)))
    found = {name: column.take(firsts) for name, column in zip(names, columns, strict=True)}
    summary = {
        "skipped_rows_without_item": len(rows) - len(kept),
        "merged_equal_rows": len(kept) - len(ids),
        "empty_cells": sum(column.null_count for column in found.values()),
    }
    return ItemTable(IdMap(ids), found, source.skipped | summary)


def read_columns(given: object, fewest: int) -> dict[str, pa.Array]:
    """Of a table whose rows are in the items' order."""
    if isinstance(given, dict) and all(isinstance(cells, pa.Array) for cells in given.values()):
        return given
    with naming("item_features", None):
        source = open_source(given, Reading(), Hints(of_items=True))
        places = [place for place, name in enumerate(source.names) if name != "item"]
        columns = zip(places, source.read(places), strict=True)
        found = {source.names[p]: _typed(source.names[p], c, source) for p, c in columns}
        if (count := min(map(len, found.values()), default=fewest)) < fewest:
            raise ValueError(f"it has {count:,} rows, but the matrix has {fewest:,} columns")
    return found


def read_ids(path: str, known: IdMap, origin: Origin | None = None) -> Ids:
    """From a table's column of items, or with one on each line."""
    label = _label(origin)
    with naming(path, None):
        if format_of(Path(path)):
            return _ids_of_table(path, label)
        contents = Contents.holding(Contents.of(Path(path)).whole())  # a pipe is read only once
        lines = [line.rstrip("\r\n") for line in contents.lines("utf-8-sig") if line.strip()]
        for separator in SEPARATORS:
            for line, row in records(lines[:20], separator):
                if sum(map(bool, row)) > 1 and (place := item_place(row, [label])) is not None:
                    rows = (found for _, found in records(lines[line + 1 :], separator))
                    return _respelled([r[place] for r in rows if len(r) > place], known)
        return _respelled(lines, known)


def _label(origin: Origin | None) -> str | int | None:
    return (origin or {}).get("labels", {}).get("item")


def _respelled(lines: list[str], known: IdMap) -> Ids:
    """Without the spaces, quotes and empty cells that are around an id, unless they are in it."""
    ids = np.array(lines, object)
    unknown = np.flatnonzero(known.find(ids) < 0)
    bare = (line.strip().rstrip(",;\t") for line in ids[unknown])
    ids[unknown] = ["".join(next(csv.reader([line], delimiter="\n"), "")) for line in bare]
    for line, separator in itertools.product(ids[known.find(ids) < 0][:20], SEPARATORS):
        if separator in line and known.find(np.array(line.split(separator), object)).max() >= 0:
            raise ValueError(
                f"{line[:80]!r} has several cells; give one id on each line, or a header with item"
            )
    return ids


def _ids_of_table(path: str, label: str | int | None) -> Ids:
    try:
        source, place = _opened(path, label, None)
    except NoEvents:
        return np.empty(0, object)
    return _ids(source, source.read([place])[0], place)[0]


def _opened(given: object, label: str | int | None, encoding: str | None) -> tuple[Source, int]:
    hints = Hints([label] if label else (), encoding=encoding, of_items=True)
    try:
        source = open_source(given, Reading(), hints)
    except NoEvents:
        raise NoEvents("it has no items") from None
    if (place := 0 if len(source.names) == 1 else item_place(source.names, [label])) is None:
        raise ValueError(f"it needs one column called item, and has {source.names[:50]}")
    return source, place


def _ids(source: Source, column: pa.ChunkedArray, place: int) -> tuple[Ids, np.ndarray]:
    """And each row's place among them, or -1."""
    try:
        rows, ids = to_ids(cells.decoded(column), source.padded, may_be_missing=True)
    except cells.BadCells as bad:
        raise ValueError(f"column {source.names[place]} {bad.problem}") from None
    if source.is_text and source.names[place] in (names := ids.to_pylist()):  # the header again
        header = names.index(source.names[place])
        rows = np.where(rows == header, -1, rows - (rows > header))
        ids = ids.filter(np.arange(len(ids)) != header)
    return cells.as_array(ids), rows


def _typed(name: str, column: pa.ChunkedArray, source: Source) -> pa.Array:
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
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    return _inferred(texts, source.usual_decimal) if source.is_text or source.untyped else texts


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


def _require_agreement(
    ids: Ids, rows: np.ndarray, firsts: np.ndarray, columns: dict[str, pa.Array]
) -> None:
    later = np.flatnonzero(firsts[rows] != np.arange(len(rows)))
    for name, column in columns.items():
        pairs = (column.take(places).to_pylist() for places in (later, firsts[rows[later]]))
        for row, cell, first in zip(rows[later], *pairs, strict=True):
            if cell != first:
                shown = [c if is_number(column) else str(c)[:60] for c in (first, cell)]
                raise ValueError(
                    f"the item {ids[row]!r} has two rows, whose {name} is {shown[0]!r} and "
                    f"{shown[1]!r}; keep one"
                )

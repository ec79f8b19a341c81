"""Reads a table of items, and files that only list ids (docs/data.md)."""

import contextlib
import csv
import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..data.id_map import IdMap, Ids
from ..data.interactions import Origin
from ..data.item_table import ItemTable, is_number
from . import cells
from .columns import item_place
from .files import Contents
from .formats import format_of, open_source
from .ids import to_ids
from .item_cells import typed
from .layout import SEPARATORS, records
from .names import plain
from .options import Reading
from .reading import name_of, naming
from .source import NoEvents, Source
from .text_files import Hints
from .workbooks import sheet_as_csv

_TOTALS = ("total", "totals", "grandtotal", "sum")


def read_item_table(
    given: object,
    origin: Origin | None = None,
    like: ItemTable | None = None,
    merging: bool = False,
) -> ItemTable:
    """Reads an item table. It may share the item column and encoding of the log's `origin`.

    Its columns take the spelling of those `like` them and, for `merging`, their types.
    """
    label, earlier = _label(origin), like.columns if like else {}
    with _naming(name_of(given) if isinstance(given, str | Path) else "the item table", origin):
        source, place = _opened(given, label, _encoding(origin))
        places = [p for p, name in enumerate(source.names) if p != place and name.strip()]
        spellings = {plain(name): name for name in earlier}
        names = [source.names[p] for p in places]
        names = [name if name in earlier else spellings.get(plain(name), name) for name in names]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two columns are called {repeated[0]!r}")
        id_cells, *columns = source.read([place, *places])
        ids, rows = _ids(source, id_cells, place, origin)
        kept = np.flatnonzero(rows >= 0)
        if not len(kept):
            raise NoEvents("it has no items")
        columns = [
            typed(n, c.take(kept), source, earlier.get(n) if merging else None)
            for n, c in zip(names, columns, strict=True)
        ]
        firsts = np.unique(rows[kept], return_index=True)[1]
        _require_agreement(ids, rows[kept], firsts, dict(zip(names, columns, strict=True)))
    by_name = {name: column.take(firsts) for name, column in zip(names, columns, strict=True)}
    summary = {
        "skipped_rows_without_item": len(rows) - len(kept),
        "merged_equal_rows": len(kept) - len(ids),
        "empty_cells": sum(column.null_count for column in by_name.values()),
    }
    return ItemTable(IdMap(ids), by_name, source.skipped | summary)


def read_columns(given: object, fewest: int) -> dict[str, pa.Array]:
    """Reads the columns of a table whose rows are in the items' order."""
    if isinstance(given, dict) and all(isinstance(cells, pa.Array) for cells in given.values()):
        return given
    with naming("item_features", None):
        source = open_source(given, Reading(), Hints(of_items=True))
        places = [place for place, name in enumerate(source.names) if name != "item"]
        columns = zip(places, source.read(places), strict=True)
        by_name = {source.names[p]: typed(source.names[p], c, source) for p, c in columns}
        if (count := min(map(len, by_name.values()), default=fewest)) < fewest:
            raise ValueError(f"it has {count:,} rows, but the matrix has {fewest:,} columns")
    return by_name


def read_ids(path: str, known: IdMap, origin: Origin | None = None) -> Ids:
    """Reads ids from a table's column of items, or from a file with one on each line."""
    label = _label(origin)
    with _naming(path, origin):
        chosen, encoding = format_of(Path(path)), _encoding(origin)
        if chosen in ("parquet", "jsonl"):
            return _ids_of_table(path, origin)
        contents = Contents.holding(
            Contents.from_path(Path(path)).whole()
        )  # a pipe is read only once
        if chosen == "xlsx":
            contents, encoding = sheet_as_csv(contents, Reading(), Hints(of_items=True)), None
        lines = [
            line.lstrip("\ufeff").rstrip("\r\n") for line in contents.lines(encoding or "utf-8")
        ]
        lines = [line for line in lines if line.strip()]
        for separator in SEPARATORS:
            for line, row in records(lines[:20], separator):
                if len(row) > 1 and (place := item_place(row, [label])) is not None:
                    rows = (fields for _, fields in records(lines[line + 1 :], separator))
                    return _respelled([r[place] for r in rows if len(r) > place], known)
        return _respelled(lines, known)


def _label(origin: Origin | None) -> str | int | None:
    return (origin or {}).get("labels", {}).get("item")


def _encoding(origin: Origin | None) -> str | None:
    return (origin or {}).get("options", {}).get("encoding")


@contextlib.contextmanager
def _naming(name: str, origin: Origin | None) -> Iterator[None]:
    with naming(name, None):
        try:
            yield
        except UnicodeError:
            wanted = _encoding(origin) or "UTF-8"
            raise ValueError(
                f"it is not {wanted} text, as the log is; save it so, or as .xlsx"
            ) from None


def _respelled(lines: list[str], known: IdMap) -> Ids:
    """Strips spaces, quotes and empty cells from around each id, unless they are part of it."""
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


def _ids_of_table(path: str, origin: Origin | None) -> Ids:
    try:
        source, place = _opened(path, _label(origin), None)
    except NoEvents:
        return np.empty(0, object)
    return _ids(source, source.read([place])[0], place, origin)[0]


def _opened(given: object, label: str | int | None, encoding: str | None) -> tuple[Source, int]:
    hints = Hints([label] if label else (), encoding=encoding, of_items=True)
    try:
        source = open_source(given, Reading(), hints)
    except NoEvents:
        raise NoEvents("it has no items") from None
    if (place := 0 if len(source.names) == 1 else item_place(source.names, [label])) is None:
        raise ValueError(f"it needs one column called item, and has {source.names[:50]}")
    return source, place


def _ids(
    source: Source, column: pa.ChunkedArray, place: int, origin: Origin | None
) -> tuple[Ids, np.ndarray]:
    """Reads the column of ids. Returns them, and each row's place among them or -1."""
    trim = (origin or {}).get("options", {}).get("trim") is not False or source.padded
    try:
        rows, ids = to_ids(cells.decoded(column), trim, may_be_missing=True)
    except cells.BadCells as bad:
        raise ValueError(f"column {source.names[place]} {bad.problem}") from None
    names = cells.as_array(ids)
    is_layout = (names == source.names[place]) & source.is_text  # the header again
    if (
        source.is_text
        and (rows >= 0).any()
        and plain(names[last := rows[rows >= 0][-1]]) in _TOTALS
    ):
        is_layout[last] = True
    places = np.append(np.where(is_layout, -1, np.cumsum(~is_layout) - 1), -1)
    return names[~is_layout], places[rows]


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

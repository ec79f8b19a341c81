"""Reads a table of items, and files that only list ids (docs/data.md)."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..data.id_map import IdMap, Ids
from ..data.interactions import Origin
from ..data.item_table import ItemTable, is_number
from . import cells
from .addresses import Database
from .columns import item_ranks
from .files import Contents
from .formats import format_of, open_source
from .ids import to_ids
from .item_cells import odd_cells, plain_cells, typed
from .layout import SEPARATORS, records
from .names import plain
from .options import Reading
from .reading import name_of, naming
from .source import NoEvents, Source
from .text_files import Hints
from .variants import with_cells_of_stored_products, with_inherited_cells
from .workbooks import sheet_as_csv

_TOTALS = ("total", "totals", "grandtotal", "sum")


def read_item_table(
    given: object,
    origin: Origin | None = None,
    like: ItemTable | None = None,
    merging: bool = False,
    log_items: Ids | None = None,
    skip_bad_rows: bool = False,
) -> ItemTable:
    """Reads an item table. It may share the item column and the options of the log's `origin`.

    Its ids are the column that has most of `log_items`. Its other columns take the spelling of
    those `like` them and, for `merging`, their types. With no such table it is for a fit, and
    must have some of those items.
    """
    earlier = like.columns if like else {}
    with _naming(
        name_of(given) if isinstance(given, str | Path | Database) else "the item table", origin
    ):
        source = _opened(given, origin, skip_bad_rows)
        places = [place for place, name in enumerate(source.names) if name.strip()]
        spellings = {plain(name): name for name in earlier}
        names = [source.names[p] for p in places]
        names = [name if name in earlier else spellings.get(plain(name), name) for name in names]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two columns are called {repeated[0]!r}")
        as_read = dict(zip(names, source.read(places), strict=True))
        id_name = _id_column(source, as_read, origin, log_items, like if merging else None)
        ids, rows = _ids(source, as_read[id_name], id_name, origin)
        kept = np.flatnonzero(rows >= 0)
        if not len(kept):
            raise NoEvents("it has no items")
        if log_items is not None and like is None and IdMap(ids).find(log_items).max() < 0:
            raise ValueError(
                f"none of its ids is in the log: its column {id_name} has {ids[0][:80]!r}, and the "
                f"log has {log_items[0][:80]!r}"
            )
        every = {name: plain_cells(name, column) for name, column in as_read.items()}
        every, inherited = with_inherited_cells(every, id_name)
        written = {name: column.take(kept) for name, column in every.items() if name != id_name}
        columns = {
            name: typed(name, column, source, earlier.get(name) if merging else None)
            for name, column in written.items()
        }
        if merging and like:
            columns = with_cells_of_stored_products(columns, like)
        firsts = np.unique(rows[kept], return_index=True)[1]
        _require_agreement(ids, rows[kept], firsts, columns)
    by_name = {name: column.take(firsts) for name, column in columns.items()}
    summary = {
        "skipped_rows_without_item": len(rows) - len(kept),
        "merged_equal_rows": len(kept) - len(ids),
        "empty_cells": sum(column.null_count for column in by_name.values()),
        "inherited_cells": inherited,
        "cells_that_are_no_numbers": sum(
            odd_cells(name, column)
            + max(column.null_count - written[name].null_count, 0) * is_number(column)
            for name, column in columns.items()
        ),
    }
    return ItemTable(IdMap(ids), by_name, source.skipped | summary)


def _id_column(
    source: Source,
    columns: dict[str, pa.ChunkedArray],
    origin: Origin | None,
    log_items: Ids | None,
    joined: ItemTable | None,
) -> str:
    """The name of the column of ids. `joined` is any table into which this one will merge."""
    names = list(columns)
    ranks = {names[place]: rank for place, rank in item_ranks(names, [_label(origin)]).items()}
    ranks = ranks or ({names[0]: 0} if len(names) == 1 else {})
    known = IdMap(np.empty(0, object) if log_items is None else log_items)
    known = known.extended(joined.items.ids) if joined else known

    def matches(name: str, least_share: float = 0.0) -> int:
        """How many of its values are known items; 0 unless they fill that share of its rows."""
        with contextlib.suppress(ValueError):
            ids, rows = _ids(source, columns[name], name, origin)
            fewer, more = (ids, known) if len(ids) <= len(known) else (known.ids, IdMap(ids))
            count = int((more.find(fewer) >= 0).sum())
            is_distinct = len(ids) >= 0.9 * (rows >= 0).sum()
            enough = least_share * min(len(ids), len(known))
            return count if not least_share or (is_distinct and count >= max(enough, 2)) else 0
        return 0

    if joined and (free := {name: r for name, r in ranks.items() if name not in joined.columns}):
        ranks = free
    counts = {name: matches(name) for name in ranks}
    if len(known) and not any(counts.values()) and not (joined and free):
        # Such as a title or a handle. Small numbers, such as a stock, may match by chance.
        others = (n for n in names if not is_number(typed(n, plain_cells(n, columns[n]), source)))
        counts |= {name: count for name in others if (count := matches(name, 0.5))}
    # A row number may match a few more by chance, so the name decides among those that do well.
    most = max(counts.values(), default=0)
    scores = {name: (n >= 0.8 * most, -ranks.get(name, 99), n) for name, n in counts.items()}
    best = [name for name in scores if scores[name] == max(scores.values())]
    if not best or (len(best) > 1 and any(columns[n] != columns[best[0]] for n in best)):
        raise ValueError(f"it needs one column called item, and has {names[:50]}")
    if joined and best[0] in joined.columns and not counts[best[0]]:
        raise ValueError(f"it lacks the items' ids: in the model, {best[0]} is another column")
    return best[0]


def read_columns(given: object, fewest: int) -> dict[str, pa.Array]:
    """Reads the columns of a table whose rows are in the items' order."""
    if isinstance(given, dict) and all(isinstance(cells, pa.Array) for cells in given.values()):
        return given
    with naming("item_features", None):
        source = open_source(given, Reading(), Hints(of_items=True))
        places = [place for place, name in enumerate(source.names) if name != "item"]
        columns = zip(places, source.read(places), strict=True)
        plain_columns = {source.names[p]: plain_cells(source.names[p], c) for p, c in columns}
        by_name = {name: typed(name, column, source) for name, column in plain_columns.items()}
        if (count := min(map(len, by_name.values()), default=fewest)) < fewest:
            raise ValueError(f"it has {count:,} rows, but the matrix has {fewest:,} columns")
    return by_name


def read_ids(path: str, known: IdMap, origin: Origin | None = None) -> Ids:
    """Reads ids from a table's column of items, or from a file with one on each line."""
    label = _label(origin)
    with _naming(path, origin):
        chosen, encoding = format_of(Path(path)), _encoding(origin)
        if chosen in ("parquet", "jsonl"):
            return _ids_of_table(path, known, origin)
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
                if len(row) > 1 and (ranks := item_ranks(row, [label])):
                    rows = [fields for _, fields in records(lines[line + 1 :], separator)]
                    places = sorted(ranks, key=ranks.__getitem__)
                    columns = ([r[place] for r in rows if len(r) > place] for place in places)
                    best = max(
                        columns, key=lambda ids: (known.find(np.array(ids, object)) >= 0).sum()
                    )
                    return _respelled(best, known)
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
    ids[unknown] = [re.sub(r'^"(.*)"$', lambda m: m[1].replace('""', '"'), line) for line in bare]
    for line, separator in itertools.product(ids[known.find(ids) < 0][:20], SEPARATORS):
        if separator in line and known.find(np.array(line.split(separator), object)).max() >= 0:
            raise ValueError(
                f"{line[:80]!r} has several cells; give one id on each line, or a header with item"
            )
    return ids


def _ids_of_table(path: str, known: IdMap, origin: Origin | None) -> Ids:
    try:
        source = _opened(path, origin, False)
    except NoEvents:
        return np.empty(0, object)
    places = list(item_ranks(source.names, [_label(origin)]) or range(len(source.names)))
    columns = {source.names[p]: c for p, c in zip(places, source.read(places), strict=True)}
    name = _id_column(source, columns, origin, known.ids, None)
    return _ids(source, columns[name], name, origin)[0]


def _opened(given: object, origin: Origin | None, skip_bad_rows: bool) -> Source:
    label = _label(origin)
    hints = Hints([label] if label else (), encoding=_encoding(origin), of_items=True)
    skip_bad_rows = skip_bad_rows or (origin or {}).get("options", {}).get("skip_bad_rows", False)
    try:
        return open_source(given, Reading(skip_bad_rows=skip_bad_rows), hints)
    except NoEvents:
        raise NoEvents("it has no items") from None


def _ids(
    source: Source, column: pa.ChunkedArray, name: str, origin: Origin | None
) -> tuple[Ids, np.ndarray]:
    """Reads the column of ids. Returns them, and each row's place among them or -1."""
    trim = (origin or {}).get("options", {}).get("trim") is not False or source.padded
    try:
        rows, ids = to_ids(cells.decoded(column), trim, may_be_missing=True)
    except cells.BadCells as bad:
        raise ValueError(f"column {name} {bad.problem}") from None
    names = cells.as_array(ids)
    is_layout = (names == name) & source.is_text  # the header again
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

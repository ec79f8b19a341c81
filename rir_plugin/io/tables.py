"""From a table, in a file or in memory, to events."""

import codecs
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ..data.events import Events
from ..data.summary import Summary
from ..kernels.threads import run, thread_count
from . import cells
from .columns import Wanted, choose_columns
from .options import Reading
from .text_files import TextTable


class _Source(NamedTuple):
    names: list[str]
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    text: TextTable | None = None


def _open(source: object, options: Reading) -> _Source:
    if isinstance(source, pd.DataFrame):
        names = [str(name) for name in source.columns]
        return _Source(names, lambda places: [_from_series(source.iloc[:, p]) for p in places])
    if hasattr(source, "__arrow_c_stream__"):
        table = pa.table(source)
        return _Source(table.column_names, lambda places: table.select(places).columns)
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"interactions must be a path, a table or a matrix, not {type(source)}")
    path = Path(source)
    if path.exists() and not path.is_file():
        raise ValueError("it is a folder or a pipe, not a file")
    if path.suffix.lower() in (".parquet", ".pq"):
        file = pyarrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        return _Source(names, lambda places: file.read([names[p] for p in places]).columns)
    encoding = codecs.lookup(options.encoding or "utf-8").name
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    text = TextTable(path, encoding, options.separator, options.header, options.wanted)
    return _Source([name.strip() for name in text.first_row], text.read, text)


def _from_series(series: pd.Series) -> pa.ChunkedArray:
    series = series.infer_objects()
    if series.dtype == object:  # it can mix numbers with text
        series = series.astype("string")
    return pa.chunked_array(pa.table({"column": pa.array(series, from_pandas=True)})["column"])


def table_events(
    given: object, options: Reading, wanted: Wanted, with_times: bool | None
) -> Events:
    """With `with_times` None, times are read if the table clearly has them."""
    source = _open(given, options)
    text, has_header = source.text, source.text is None or source.text.has_header
    places = choose_columns(source.names, has_header, wanted, bool(with_times))
    labels = {role: source.names[p] if has_header else p + 1 for role, p in places.items()}
    roles = [role for role in places if role != "time" or with_times is not False]
    columns = dict(zip(roles, source.read([places[role] for role in roles]), strict=True))
    summary: Summary = {"columns": labels}
    kept = None
    if text:
        if options.trim or text.padded:
            columns = {role: pc.utf8_trim_whitespace(column) for role, column in columns.items()}
        empty, headers = _empty_rows(columns), _header_rows(columns, labels)
        summary["skipped_title_lines"] = text.title_lines
        summary["skipped_empty_rows"] = int(empty.sum()) + text.blank_lines
        summary["skipped_repeated_headers"] = int(headers.sum())
        if (empty | headers).any():
            kept = np.flatnonzero(~(empty | headers))
            columns = {role: column.take(kept) for role, column in columns.items()}
    summary["rows"] = len(columns["user"])
    if not summary["rows"]:
        raise ValueError("there are no interactions, only a header")

    def convert(role: str) -> Any:
        try:
            if role == "value":
                # Files with semicolons come from places where 1.234 is more than a thousand.
                usual = None if text and text.separator == ";" else "."
                return cells.to_numbers(columns[role], options.decimal, usual)
            if role == "time":
                return cells.to_times(columns[role], options.time_format)
            if role == "kind":
                return cells.to_kinds(columns[role])
            return cells.to_ids(columns[role])
        except cells.BadCell as bad:
            row = bad.row if kept is None else int(kept[bad.row])
            where = text.line_of(row) if text else f"row {row + 1}"
            raise ValueError(f"{where}, column {labels[role]} {bad.problem}") from None

    found = dict(zip(roles, run(convert, roles, thread_count()), strict=True))
    columns.clear()
    (users, user_ids), (items, item_ids) = found["user"], found["item"]
    summary["ids_that_look_like_another"] = sum(map(cells.count_lookalikes, (user_ids, item_ids)))
    times, values, kinds = map(found.get, ("time", "value", "kind"))
    return Events(users, items, user_ids, item_ids, times, values, kinds, summary)


def _empty_rows(columns: dict[str, pa.ChunkedArray]) -> np.ndarray:
    blanks = [pc.or_(pc.equal(c, ""), pc.utf8_is_space(c)).to_numpy() for c in columns.values()]
    return np.logical_and.reduce(blanks)


def _header_rows(columns: dict[str, pa.ChunkedArray], labels: dict[str, Any]) -> np.ndarray:
    """Files that were joined end to end repeat their header, and Excel's byte order mark."""
    same = [
        pc.is_in(column, pa.array([f"{mark}{labels[role]}" for mark in ("", "\ufeff")])).to_numpy()
        for role, column in columns.items()
    ]
    return np.logical_and.reduce(same) & isinstance(labels["user"], str)

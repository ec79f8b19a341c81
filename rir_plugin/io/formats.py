"""Opens a frame, a database, or a file by the format that its name or an option says."""

import codecs
import os
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from . import line_formats, parquet, workbooks
from .addresses import database_of
from .atomic import descriptor_of, is_stream
from .databases import database_source
from .files import Contents
from .options import Reading, refuse
from .source import Source
from .text_files import Hints, text_source

_FORMATS = {
    **dict.fromkeys(parquet.SUFFIXES, "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}


def format_of(path: Path) -> str | None:
    """A file's format, as far as its name tells."""
    return "parquet" if path.is_dir() else _FORMATS.get(Contents.from_path(path).suffix)


def open_source(given: object, options: Reading, hints: Hints, table: str | None = None) -> Source:
    """`table` is that of an earlier database, for one that is given with none."""
    chosen_rows = {name: options.given[name] for name in options.given.keys() & {"table", "query"}}
    if database := database_of(given):
        return database_source(replace(database, **chosen_rows), table)  # type: ignore[arg-type]
    refuse(chosen_rows, "it is no database")
    if isinstance(given, pd.DataFrame):
        return _frame(given)
    if hasattr(given, "__arrow_c_stream__"):
        return parquet.table_source(pa.table(given))
    if not isinstance(given, str | os.PathLike):
        wanted = "interactions must be a path, a table or a matrix"
        wanted = "item features must be a path or a table" if hints.of_items else wanted
        raise TypeError(f"{wanted}, not {type(given)}")
    path = Path(given)
    if path.is_dir():
        return parquet.folder_source(path)
    if given == "-" or is_stream(path):
        return _file_source(_piped(path), options, hints)
    # In log.parquet.gzip, as pandas names it, the compression is inside the file.
    is_parquet = (
        path.name.lower().removesuffix(".gzip").removesuffix(".snappy").endswith(parquet.SUFFIXES)
    )
    if is_parquet and options.format in (None, "parquet"):
        return parquet.file_source(path)
    return _file_source(Contents.from_path(path), options, hints)


def _piped(path: Path) -> Contents:
    """All that a pipe gives, since it can be read only once."""
    if path.is_char_device() and descriptor_of(path) is None:
        raise ValueError("it is a device, not a file")
    if path != Path("-"):
        return replace(Contents.holding(Contents.from_path(path).whole()), suffix=path.suffix)
    if sys.stdin is None:
        raise ValueError("standard input is closed")
    return Contents.holding(Contents("", lambda: nullcontext(sys.stdin.buffer)).whole())


def _file_source(contents: Contents, options: Reading, hints: Hints) -> Source:
    chosen = options.format or _FORMATS.get(contents.suffix) or hints.format or "text"
    if chosen == "parquet":
        return parquet.file_source(pa.BufferReader(contents.whole()))
    if chosen == "xlsx":
        return workbooks.workbook_source(contents, options, hints)
    encoding = codecs.lookup(options.encoding or hints.encoding or "utf-8").name
    encoding = "utf-8-sig" if encoding == "utf-8" else encoding
    if chosen == "jsonl":
        return line_formats.json_source(contents, encoding, hints.of_items)
    if chosen == "lists":
        return line_formats.lists_source(contents, encoding, options.separator or hints.separator)
    return text_source(contents, encoding, options, hints)


def _frame(frame: pd.DataFrame) -> Source:
    columns = [(str(name), frame.iloc[:, place]) for place, name in enumerate(frame.columns)]
    for level, name in enumerate(frame.index.names):  # as groupby leaves the user and the item
        if name is not None and name not in frame.columns:
            columns.append((str(name), pd.Series(frame.index.get_level_values(level))))
    names = [name for name, _ in columns]
    return Source(names, lambda places: [_from_series(columns[place][1]) for place in places])


def _from_series(series: pd.Series) -> pa.ChunkedArray:
    if isinstance(
        getattr(series.dtype, "categories", series).dtype, pd.IntervalDtype | pd.PeriodDtype
    ):
        series = series.astype(object).astype("string")  # such as the classes of pd.cut
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types, or huge integers
        column = pa.array(series.astype(object).astype("string"), from_pandas=True)
    return pa.table({"column": column})["column"]

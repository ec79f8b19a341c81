"""From a user's file or data frame to interactions (docs/input.md)."""

import codecs
import csv
import os
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
import scipy.sparse

from ..kernels.threads import run, thread_count
from ..solvers.declaration import number, whole
from . import cells
from .columns import ROLES, choose_columns
from .interactions import Interactions, in_core, keeping, merged, without_unused_ids
from .matrices import MOVIELENS, movielens, movielens_file, read_npz
from .rows import checked_rows
from .text_files import TextTable


@dataclass(frozen=True, kw_only=True)
class _Options:
    user_column: str | int | None = None
    item_column: str | int | None = None
    value_column: str | int | None = None
    time_column: str | int | None = None
    header: bool | None = None
    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    trim: bool = False
    time_format: str | None = None
    with_times: bool = False
    min_value: float | None = None
    min_count: int = 1

    def __post_init__(self) -> None:
        whole(1).check("min_count", self.min_count)
        if self.min_value is not None:
            number(-np.inf, np.inf).check("min_value", self.min_value)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f'decimal must be "." or ",", not {self.decimal!r}')
        if self.separator not in (None, "::") and len(str(self.separator).encode()) != 1:
            raise ValueError(f"separator must be one ASCII character or ::, not {self.separator!r}")

    @property
    def wanted(self) -> dict[str, str | int | None]:
        return {role: getattr(self, f"{role}_column") for role in ROLES}


class _Source(NamedTuple):
    names: list[str]
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    text: TextTable | None = None


def read_interactions(source: Any, **options: Any) -> Interactions:
    """Reads a file, a pandas, Polars or Arrow table, or a SciPy matrix.

    The options are the command line's, with underscores: `user_column`, `item_column`,
    `value_column`, `time_column`, `header`, `separator`, `encoding`, `decimal`, `trim`,
    `time_format`, `min_value` and `min_count`. Times are read only with `with_times=True`.
    """
    chosen = _Options(**options)
    if isinstance(source, str) and source == MOVIELENS:
        source = movielens_file() or movielens()
    is_file = isinstance(source, str | os.PathLike)
    with _naming(os.fspath(source) if is_file else "the table", chosen.encoding):
        if is_file and Path(source).suffix.lower() == ".npz":
            source = read_npz(Path(source))
        is_matrix = scipy.sparse.issparse(source)
        found = _from_matrix(source, chosen) if is_matrix else _from_table(source, chosen)
        found = keeping(found, found.matrix.data > 0, "dropped_not_positive")
        if chosen.min_value is not None:
            found = keeping(found, found.matrix.data >= chosen.min_value, "dropped_below_min_value")
        if chosen.min_count > 1:
            found = keeping(
                found, in_core(found.matrix, chosen.min_count), "dropped_below_min_count"
            )
        if not is_matrix or chosen.min_count > 1:  # a matrix keeps its shape
            found = without_unused_ids(found)
        if not found.matrix.nnz:
            raise ValueError("no interactions are left: " + describe_losses(found.summary))
    users, items = found.matrix.shape
    sizes = {"users": users, "items": items, "interactions": found.matrix.nnz}
    return replace(found, summary=sizes | found.summary)


def describe_losses(summary: dict[str, Any]) -> str:
    """The counts of what was skipped, merged or dropped, where they are not 0."""
    kinds = ("skipped", "merged", "dropped", "ids")
    counts = {name: count for name, count in summary.items() if name.startswith(kinds) and count}
    return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items())


@contextmanager
def _naming(source: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{source} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such "
            "as latin-1, cp1252 or utf-16; from a spreadsheet, save it as CSV first"
        ) from None
    except (ValueError, csv.Error, EOFError, zlib.error, pa.ArrowException) as error:
        raise ValueError(f"{source}: {error}") from None
    except OSError as error:
        if error.filename:
            raise
        raise OSError(f"{source}: {error}") from None


def _from_matrix(matrix: Any, options: _Options) -> Interactions:
    if options.with_times:
        raise ValueError("a matrix has no times to split by")
    checked = checked_rows(matrix, "the matrix").to_scipy().astype(np.float64)
    user_ids, item_ids = (np.arange(count).astype(str).astype(object) for count in checked.shape)
    summary = {"rows": matrix.nnz, "dropped_zero_negative_or_repeated": matrix.nnz - checked.nnz}
    return Interactions(checked, user_ids, item_ids, summary)


def _open(source: Any, options: _Options) -> _Source:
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


def _from_table(given: Any, options: _Options) -> Interactions:
    source = _open(given, options)
    text, has_header = source.text, source.text is None or source.text.has_header
    places = choose_columns(source.names, has_header, options.wanted, options.with_times)
    labels = {role: source.names[p] if has_header else p + 1 for role, p in places.items()}
    roles = [role for role in places if role != "time" or options.with_times]
    columns = dict(zip(roles, source.read([places[role] for role in roles]), strict=True))
    summary: dict[str, Any] = {"columns": labels}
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
    count = summary["rows"] = len(columns["user"])
    if not count:
        raise ValueError("there are no interactions, only a header")

    def convert(role: str) -> Any:
        try:
            if role == "value":
                # Files with semicolons come from places where 1.234 is more than a thousand.
                usual = None if text and text.separator == ";" else "."
                return cells.to_numbers(columns[role], options.decimal, usual)
            if role == "time":
                return cells.to_times(columns[role], options.time_format)
            return cells.to_ids(columns[role])
        except cells.BadCell as bad:
            row = bad.row if kept is None else int(kept[bad.row])
            where = text.line_of(row) if text else f"row {row + 1}"
            raise ValueError(f"{where}, column {labels[role]} {bad.problem}") from None

    found = dict(zip(roles, run(convert, roles, thread_count()), strict=True))
    columns.clear()
    (users, user_ids), (items, item_ids) = found["user"], found["item"]
    summary["ids_that_look_like_another"] = sum(map(cells.count_lookalikes, (user_ids, item_ids)))
    values = found["value"] if "value" in found else np.ones(count)
    result = merged(users, items, values, found.get("time"), (user_ids, item_ids))
    return replace(result, summary=summary | result.summary)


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

"""Streams data frames to CSV or Parquet."""

import contextlib
import csv
import gzip
import io
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from .atomic import is_stream, writing
from .permissions import PRIVATE, Access

# East Asian versions of Excel take the full-width signs too.
_EQUALS, _SIGNS = "=\uff1d", "-+@\uff0d\uff0b\uff20"
# After a sign, only these call a function or reach another file or program. So -5 and @ana stay.
_CALLS = "(\uff08|![#"
_FORMULA = rf"(?s)\s*(?:[{_EQUALS}]|[{_SIGNS}].*[{re.escape(_CALLS)}])"
_INNER_FORMULA = re.compile(rf"[,;\t] *[{_SIGNS}{_EQUALS}]")


def write_frames(
    frames: Iterable[pd.DataFrame],
    path: str | os.PathLike[str] | None,
    spreadsheet: bool = False,
    access: Access = PRIVATE,
) -> int:
    """Writes one or more frames as one table, to standard output if there is no path.

    Returns the number of cells that got an apostrophe only because they would run as formulas.
    """
    if path is None:
        return _write_csv(frames, sys.stdout, spreadsheet, ",")
    name = Path(path).name.lower()
    if name.endswith((".parquet", ".pq")):
        if spreadsheet:
            raise ValueError("--spreadsheet does not apply: in Parquet, ids are text anyway")
        with writing(path, access) as stream:
            _write_parquet(frames, stream)
        return 0
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in ("", ".csv", ".tsv", ".txt") and not is_stream(path):
        raise ValueError(f"can't write {path}: the formats are .csv, .tsv, .csv.gz and .parquet")
    with writing(path, access) as stream, contextlib.ExitStack() as stack:
        packed = (
            stack.enter_context(gzip.GzipFile("", "wb", fileobj=stream))
            if name.endswith(".gz")
            else stream
        )
        # Excel reads UTF-8 only after a byte order mark.
        text = io.TextIOWrapper(packed, "utf-8-sig" if spreadsheet else "utf-8", newline="")
        stack.callback(text.detach)
        return _write_csv(frames, text, spreadsheet, "\t" if suffix == ".tsv" else ",")


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def _write_csv(
    frames: Iterable[pd.DataFrame], stream: IO[str], spreadsheet: bool, separator: str
) -> int:
    guarded = 0
    for number, frame in enumerate(frames):
        names = _text_columns(frame)
        text = "".join([*frame, *("".join(frame[name].dropna().tolist()) for name in names)])
        may_run = any(mark in text for mark in _EQUALS + _CALLS)
        if spreadsheet:  # or 007 would become 7
            frame = frame.copy()
            for name in names:
                frame[name] = "'" + frame[name].astype("string")
            frame.columns = [name if name[:1].isalpha() else f"'{name}" for name in frame]
        elif may_run:
            frame = frame.copy()
            for name in names:
                frame[name], count = _without_formulas(frame[name])
                guarded += count
            frame.columns, count = _without_formulas(frame.columns.to_series())
            guarded += 0 if number else count
        # The csv module does not quote these, but a reader may end a row or a cell at them.
        dividers = "\r,;\t" if spreadsheet or (may_run and _INNER_FORMULA.search(text)) else "\r"
        quoting = csv.QUOTE_NONNUMERIC if any(c in text for c in dividers) else csv.QUOTE_MINIMAL
        frame.to_csv(
            stream,
            sep=separator,
            header=not number,
            index=False,
            lineterminator="\n",
            quoting=quoting,
        )
    return guarded


def _without_formulas(cells: pd.Series) -> tuple[pd.Series, int]:
    """Puts an apostrophe before each formula. Returns the cells, and how many got one."""
    texts = cells.astype("string[python]")
    runs = texts.str.match(_FORMULA, na=False)
    return texts.mask(runs, "'" + texts[runs]), int(runs.sum())


def _write_parquet(frames: Iterable[pd.DataFrame], stream: IO[bytes]) -> None:
    tables = (
        pa.Table.from_pandas(
            frame.astype(dict.fromkeys(_text_columns(frame), "string")), preserve_index=False
        ).replace_schema_metadata()
        for frame in frames
    )
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)

"""Streams data frames to CSV or Parquet."""

import contextlib
import csv
import gzip
import io
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from .atomic import is_stream, writing


def write_frames(
    frames: Iterable[pd.DataFrame], path: str | os.PathLike[str] | None, spreadsheet: bool = False
) -> None:
    """To standard output if there is no path. There must be at least one frame, if an empty one."""
    if path is None:
        _write_csv(frames, sys.stdout, spreadsheet, ",")
        return
    name = Path(path).name.lower()
    if name.endswith((".parquet", ".pq")):
        if spreadsheet:
            raise ValueError("--spreadsheet does not apply: in Parquet, ids are text anyway")
        with writing(path) as stream:
            _write_parquet(frames, stream)
        return
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in ("", ".csv", ".tsv", ".txt") and not is_stream(path):
        raise ValueError(f"can't write {path}: the formats are .csv, .tsv, .csv.gz and .parquet")
    with writing(path) as stream, contextlib.ExitStack() as stack:
        packed = (
            stack.enter_context(gzip.GzipFile("", "wb", fileobj=stream))
            if name.endswith(".gz")
            else stream
        )
        # Excel reads UTF-8 only after a byte order mark.
        text = io.TextIOWrapper(packed, "utf-8-sig" if spreadsheet else "utf-8", newline="")
        stack.callback(text.detach)
        _write_csv(frames, text, spreadsheet, "\t" if suffix == ".tsv" else ",")


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def _write_csv(
    frames: Iterable[pd.DataFrame], stream: IO[str], spreadsheet: bool, separator: str
) -> None:
    # The csv module does not quote these, but a reader may end a row or a cell at them.
    dividers = "\r,;\t" if spreadsheet else "\r"
    for number, frame in enumerate(frames):
        names = _text_columns(frame)
        text = "".join([*frame, *("".join(frame[name].dropna().tolist()) for name in names)])
        if spreadsheet:  # or 007 would become 7, and =1+1 would run
            frame = frame.copy()
            for name in names:
                frame[name] = "'" + frame[name].astype("string")
            frame.columns = [name if name[:1].isalpha() else f"'{name}" for name in frame]
        quoting = csv.QUOTE_NONNUMERIC if any(c in text for c in dividers) else csv.QUOTE_MINIMAL
        frame.to_csv(
            stream,
            sep=separator,
            header=not number,
            index=False,
            lineterminator="\n",
            quoting=quoting,
        )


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

"""Streams data frames to CSV or Parquet."""

import gzip
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from .atomic import replacing


def write_frames(
    frames: Iterable[pd.DataFrame], path: str | os.PathLike[str] | None, spreadsheet: bool = False
) -> None:
    """To standard output if there is no path. There must be at least one frame, if an empty one."""
    if path is None:
        _write_csv(frames, sys.stdout, spreadsheet, ",")
        return
    name = Path(path).name.lower()
    is_text = Path(name.removesuffix(".gz")).suffix in ("", ".csv", ".tsv", ".txt")
    if not is_text and not name.endswith((".parquet", ".pq")):
        raise ValueError(f"can't write {path}: the formats are .csv, .tsv, .csv.gz and .parquet")
    with replacing(path) as draft:
        if not is_text:
            _write_parquet(frames, draft)
            return
        opener: Any = gzip.open if name.endswith(".gz") else open
        # Excel reads UTF-8 only after a byte order mark.
        with opener(
            draft, "wt", encoding="utf-8-sig" if spreadsheet else "utf-8", newline=""
        ) as out:
            _write_csv(
                frames, out, spreadsheet, "\t" if name.endswith((".tsv", ".tsv.gz")) else ","
            )


def _text_columns(frame: pd.DataFrame) -> list[str]:
    return [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]


def _write_csv(
    frames: Iterable[pd.DataFrame], stream: IO[str], spreadsheet: bool, separator: str
) -> None:
    for number, frame in enumerate(frames):
        if spreadsheet:  # or 007 would become 7, and =1+1 would run
            frame = frame.assign(**{name: "'" + frame[name] for name in _text_columns(frame)})
        frame.to_csv(stream, sep=separator, header=number == 0, index=False, lineterminator="\n")


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path) -> None:
    tables = (
        pa.Table.from_pandas(
            frame.astype(dict.fromkeys(_text_columns(frame), "string")), preserve_index=False
        ).replace_schema_metadata()
        for frame in frames
    )
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)

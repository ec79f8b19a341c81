"""Opens a frame, or a file by the format that its name or an option says."""

import codecs
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from . import line_formats, workbooks
from .files import Contents
from .options import Reading
from .source import Source
from .text_files import Hints, text_source

_PARQUET = (".parquet", ".pq", ".parq")
_FORMATS = {
    **dict.fromkeys(_PARQUET, "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
}


def format_of(path: Path) -> str | None:
    """A file's format, as far as its name tells."""
    return "parquet" if path.is_dir() else _FORMATS.get(Contents.from_path(path).suffix)


def open_source(given: object, options: Reading, hints: Hints) -> Source:
    if isinstance(given, pd.DataFrame):
        return _frame(given)
    if hasattr(given, "__arrow_c_stream__"):
        return _table(pa.table(given))
    if not isinstance(given, str | os.PathLike):
        wanted = "interactions must be a path, a table or a matrix"
        wanted = "item features must be a path or a table" if hints.of_items else wanted
        raise TypeError(f"{wanted}, not {type(given)}")
    path = Path(given)
    if path.is_dir():
        return _folder(path)
    if path.exists() and not path.is_file():
        raise ValueError("it is a pipe or a device, not a file")
    # In log.parquet.gzip, as pandas names it, the compression is inside the file.
    is_parquet = path.name.lower().removesuffix(".gzip").removesuffix(".snappy").endswith(_PARQUET)
    if is_parquet and options.format in (None, "parquet"):
        return _parquet(path)
    contents = Contents.from_path(path)
    chosen = options.format or _FORMATS.get(contents.suffix) or hints.format or "text"
    if chosen == "parquet":
        return _parquet(pa.BufferReader(contents.whole()))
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
    try:
        column = pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # objects of several types, or huge integers
        column = pa.array(series.astype(object).astype("string"), from_pandas=True)
    return pa.table({"column": column})["column"]


def _table(table: pa.Table) -> Source:
    return Source(table.column_names, lambda places: table.select(places).columns)


def _parquet(source: Path | pa.BufferReader) -> Source:
    file = pyarrow.parquet.ParquetFile(source)
    names = file.schema_arrow.names

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        table = file.read([names[place] for place in places])
        return [table[names[place]] for place in places]

    return Source(names, read, takes=["format"])


def _folder(path: Path) -> Source:
    import pyarrow.dataset as ds

    if (path / "_delta_log").exists():
        raise ValueError("it is a Delta table, whose folder also keeps deleted rows; export it")
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in _PARQUET
        and file.is_file()
        and not any(p[0] in "._" and "=" not in p for p in file.relative_to(path).parts)
    ]
    if not files:
        raise ValueError("it is a folder with no Parquet files")
    # Keys in the names of folders stay text, or 007 would become 7.
    keys = dict.fromkeys(
        p.partition("=")[0] for p in files[0].relative_to(path).parts[:-1] if "=" in p
    )
    schemas = [pyarrow.parquet.read_schema(file) for file in files]
    partitions = pa.schema([(key, pa.string()) for key in keys if key not in schemas[0].names])
    dataset = ds.dataset(
        list(map(str, files)),
        pa.unify_schemas([*schemas, partitions], promote_options="permissive"),
        partitioning=ds.partitioning(partitions, flavor="hive"),
        partition_base_dir=str(path),
    )
    names = dataset.schema.names

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        return dataset.to_table({str(place): ds.field(names[place]) for place in places}).columns

    return Source(names, read, takes=["format"])

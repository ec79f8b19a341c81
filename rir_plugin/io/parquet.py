"""Arrow tables, Parquet files, and folders of those."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from .files import files_under
from .source import Source

SUFFIXES = (".parquet", ".pq", ".parq")
_INT96_UNIT = "us"  # in nanoseconds, which is Arrow's default, a year past 2262 wraps round
# What marks a table whose folder also keeps deleted rows. Only its own reader knows which.
_TABLE_FORMATS = {
    "_delta_log": "a Delta",
    "metadata/*.metadata.json*": "an Iceberg",
    "metadata/snap-*.avro": "an Iceberg",
    ".hoodie": "a Hudi",
    "snapshot/snapshot-*": "a Paimon",
    "ducklake-*.parquet": "a DuckLake",
    "base_[0-9]*[0-9]/bucket_*": "a transactional Hive",
    "delta_[0-9]*_[0-9]*/bucket_*": "a transactional Hive",
}


def table_source(table: pa.Table) -> Source:
    for name, column in _range_indexes(table.schema, len(table)).items():
        table = table.append_column(name, column)
    return Source(table.column_names, lambda places: table.select(places).columns)


def file_source(source: Path | pa.BufferReader) -> Source:
    file = _opened(source)
    indexes = _range_indexes(file.schema_arrow, file.metadata.num_rows)
    names = [*file.schema_arrow.names, *indexes]

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        chosen = [names[place] for place in places]
        table = file.read([name for name in chosen if name not in indexes])
        return [indexes[name] if name in indexes else table[name] for name in chosen]

    return Source(names, read, takes=["format"])


def folder_source(path: Path) -> Source:
    import pyarrow.dataset as ds

    every = files_under(path)
    _refuse_table_formats(path, every)
    visible = [
        file
        for file in every
        if not any(p[0] in "._" and "=" not in p for p in file.relative_to(path).parts)
        and file.stat().st_size
    ]
    if not (files := [file for file in visible if _is_parquet(file)]):
        raise ValueError("it is a folder with no Parquet files")
    schemas, ranges = [], []
    for file in files:
        with _opened(file) as opened:
            schemas.append(opened.schema_arrow)
            ranges.append(_range_indexes(opened.schema_arrow, opened.metadata.num_rows))
    # Keys in the names of folders stay text, or 007 would become 7.
    folders = (part for file in files for part in file.relative_to(path).parts[:-1])
    keys = dict.fromkeys(part.partition("=")[0] for part in folders if "=" in part)
    partitions = pa.schema([(key, pa.string()) for key in keys if key not in schemas[0].names])
    dataset = ds.dataset(
        list(map(str, files)),
        pa.unify_schemas([*schemas, partitions], promote_options="permissive"),
        ds.ParquetFileFormat(coerce_int96_timestamp_unit=_INT96_UNIT),
        partitioning=ds.partitioning(partitions, flavor="hive"),
        partition_base_dir=str(path),
    )
    # pandas stores an index as a column, unless its numbers happen to be evenly spaced.
    indexes = {name for of_file in ranges for name in of_file}
    names = [*dataset.schema.names, *sorted(indexes.difference(dataset.schema.names))]

    def index(name: str) -> pa.ChunkedArray:
        parts = (
            of_file[name]
            if name in of_file
            else pyarrow.parquet.ParquetFile(file).read([name])[name]
            for file, of_file in zip(files, ranges, strict=True)
        )
        return pa.chunked_array([chunk for part in parts for chunk in part.cast(pa.int64()).chunks])

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        chosen = [names[place] for place in places]
        table = dataset.to_table({name: ds.field(name) for name in chosen if name not in indexes})
        return [index(name) if name in indexes else table[name] for name in chosen]

    others = len(visible) - len(files)
    skipped = {"skipped_files_that_are_not_parquet": others} if others else {}
    return Source(names, read, takes=["format"], skipped=skipped)


def _opened(source: Path | pa.BufferReader) -> Any:
    return pyarrow.parquet.ParquetFile(source, coerce_int96_timestamp_unit=_INT96_UNIT)


def _is_parquet(file: Path) -> bool:
    with file.open("rb") as stream:
        return file.suffix.lower() in SUFFIXES or stream.read(4) == b"PAR1"


def _range_indexes(schema: pa.Schema, rows: int) -> dict[str, pa.ChunkedArray]:
    """A named RangeIndex, of which pandas keeps only the ends, in the metadata."""
    indexes = {}
    for index in (schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *schema.names):
            ends = index["start"], index["stop"], index["step"]
            if len(range(*ends)) == rows:
                indexes[str(index["name"])] = pa.chunked_array([np.arange(*ends)], pa.int64())
    return indexes


def _refuse_table_formats(path: Path, files: list[Path]) -> None:
    """The folder may also be a part of such a table, or hold one."""
    folders = {path.resolve(), *(path / up for f in files for up in f.relative_to(path).parents)}
    inner = path.resolve()
    while "=" in inner.name or inner.name == "data":
        folders.add(inner := inner.parent)
    for pattern, name in _TABLE_FORMATS.items():
        if any(next(folder.glob(pattern), None) for folder in folders):
            raise ValueError(f"it is {name} table, whose folder also keeps deleted rows; export it")

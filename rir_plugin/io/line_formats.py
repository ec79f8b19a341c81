"""Text with a record on each line that is no row of a table: JSON lines, and lists of items."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..runtime.memory import require_memory
from .files import Contents
from .layout import records
from .source import NoEvents, Source

_HEAD_RECORDS, _RECORDS_AT_ONCE = 1000, 100_000
# Numbers stay as they are written, so a long id is exact and a field may mix them with text.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def json_source(contents: Contents, encoding: str, with_lists: bool = False) -> Source:
    head = [record for _, record in itertools.islice(_objects(contents, encoding), _HEAD_RECORDS)]
    if not head:
        raise NoEvents("there are no interactions: the file is empty")
    fields = [(name, cell) for record in head for name, cell in record.items()]
    nested = (dict,) if with_lists else (dict, list)
    names = list(dict.fromkeys(name for name, cell in fields if not isinstance(cell, nested)))

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        chunks: list[list[pa.Array]] = [[] for _ in places]
        objects = _objects(contents, encoding)
        while batch := list(itertools.islice(objects, _RECORDS_AT_ONCE)):
            require_memory(100 * _RECORDS_AT_ONCE * len(chunks[0]), "reading it")
            for column, place in zip(chunks, places, strict=True):
                cells = [_cell(where, record, names[place], with_lists) for where, record in batch]
                column.append(pa.array(cells, pa.string()))
        return [pa.chunked_array(column) for column in chunks]

    def where(row: int) -> str:
        return next(itertools.islice(_objects(contents, encoding), row, None))[0]

    return Source(names, read, ["format", "encoding"], where=where, untyped=True)


def _cell(where: str, record: dict[str, Any], name: str, with_lists: bool) -> str | None:
    cell = record.get(name)
    if with_lists and isinstance(cell, list | bool):
        return "|".join(map(str, cell)) if isinstance(cell, list) else str(cell)
    if isinstance(cell, dict | list):
        raise ValueError(f"{where}, field {name} is nested, and no single value")
    return str(int(cell)) if isinstance(cell, bool) else cell


def _objects(contents: Contents, encoding: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each JSON object with its place. A file that is one list of them is taken too."""
    lines = contents.lines(encoding)
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        is_list = line.startswith("[")
        try:
            decoded = _DECODER.decode(line + "\n" + "".join(lines) if is_list else line)
        except (json.JSONDecodeError, RecursionError) as error:
            at, problem = getattr(error, "lineno", 1) - 1, getattr(error, "msg", "nested too deep")
            raise ValueError(f"line {number + at} is not JSON: {problem}") from None
        for place, record in enumerate(decoded if is_list else [decoded], 1):
            where = f"record {place}" if is_list else f"line {number}"
            if not isinstance(record, dict):
                raise ValueError(f"{where} is not a JSON object")
            yield where, record


def lists_source(contents: Contents, encoding: str, separator: str | None) -> Source:
    """Opens lines of a user and then its items. An item's place in its list is its time."""
    head = "".join(itertools.islice(contents.lines(encoding), 20))
    separator = separator or next((mark for mark in ",;" if mark in head), None)
    lines = contents.lines(encoding)
    rows = records(lines, separator) if separator else enumerate(map(str.split, lines))
    users, items, counts, numbers, empty = [], [], [], [], 0
    for before, cells in rows:
        if cells:  # there may be a tab after the user, and commas between its items
            cells[:1] = cells[0].split("\t", 1)
        listed = [cell.strip() for cell in cells[1:] if cell.strip()]
        if not listed:
            empty += 1
            continue
        users.append(cells[0].strip())
        items += listed
        counts.append(len(listed))
        numbers.append(before + 1)
        require_memory(100 * len(items), "reading it")
    owners = np.repeat(np.arange(len(users)), counts)
    places = np.arange(len(items)) - (np.cumsum(counts) - counts)[owners]
    columns = [pa.array(users, pa.string()).take(owners), pa.array(items, pa.string()), places]
    table = pa.table(columns, ["user", "item", "time"])
    return Source(
        table.column_names,
        lambda chosen: table.select(chosen).columns,
        ["format", "encoding", "separator"],
        where=lambda row: f"line {numbers[owners[row]]}",
        skipped={"skipped_empty_rows": empty},
    )

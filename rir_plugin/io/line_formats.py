"""Text with a record on each line that is no row of a table: JSON lines, and lists of items."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from ..runtime.memory import require_memory
from .files import Contents
from .layout import records
from .source import NoEvents, Source

_ROWS_AT_ONCE = 100_000
# Numbers stay as they are written, so a long id is exact and a field may mix them with text.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)

Record = dict[str, Any]


def json_source(contents: Contents, encoding: str, of_items: bool = False) -> Source:
    """Opens JSON records. A nested field has a dotted name.

    In a log, a list gives a row for each of its elements, if one of its fields is read. In an item
    table it gives tags.
    """
    lists_of: dict[str, tuple[str, ...]] = {}  # for each field, the lists that it lies in
    for _, record in _objects(contents, encoding):
        _gather_fields(record, "", (), lists_of)
    if not lists_of:
        raise NoEvents("there are no interactions: the file is empty")
    # A field that is null in one record may be an object in another.
    parents = {name[: dot.start()] for name in lists_of for dot in re.finditer(r"\.", name)}
    names, skipped = [name for name in lists_of if name not in parents], {}
    opened: tuple[str, ...] = ()

    def rows() -> Iterator[tuple[str, Record]]:
        skipped["skipped_records_with_an_empty_list"] = 0
        for where, record in _objects(contents, encoding):
            flat = _rows_of(_flat(record, "") if parents else record, opened)
            skipped["skipped_records_with_an_empty_list"] += not flat
            yield from ((where, row) for row in flat)

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        nonlocal opened
        chosen = [names[place] for place in places]
        opened = () if of_items else max((lists_of[name] for name in chosen), key=len)
        for name in () if of_items else chosen:
            if lists_of[name] != opened[: len(lists_of[name])]:
                raise ValueError(f"{name} and the fields of {opened[-1]} lie in different lists")
        chunks: list[list[pa.Array]] = [[] for _ in places]
        every = rows()
        while batch := list(itertools.islice(every, _ROWS_AT_ONCE)):
            require_memory(100 * _ROWS_AT_ONCE * len(chunks[0]), "reading it")
            for column, name in zip(chunks, chosen, strict=True):
                if of_items:
                    cells = [_tags(row, name, lists_of[name]) for _, row in batch]
                else:
                    cells = [_text(row.get(name)) for _, row in batch]
                column.append(pa.array(cells, pa.string()))
        return [pa.chunked_array(column, pa.string()) for column in chunks]

    def where(row: int) -> str:
        return next(itertools.islice(rows(), row, None))[0]

    lists, takes = () if of_items else [lists_of[name] for name in names], ["format", "encoding"]
    return Source(names, read, takes, where=where, lists=lists, untyped=True, skipped=skipped)


def _gather_fields(
    value: Any, name: str, lists: tuple[str, ...], fields: dict[str, tuple[str, ...]]
) -> None:
    if type(value) is dict:
        for key, part in value.items():
            field = f"{name}.{key}" if name else key
            if type(part) in (dict, list) or field not in fields:
                _gather_fields(part, field, lists, fields)
    elif type(value) is list:
        for part in value:
            _gather_fields(part, name, (*lists, name), fields)
    elif len(lists) >= len(fields.get(name, ())):
        fields[name] = lists


def _flat(value: Any, name: str) -> Record:
    """The fields of an object by their dotted names. Lists stay whole."""
    if type(value) is not dict:
        return {name: value}
    parts = (_flat(part, f"{name}.{key}" if name else key) for key, part in value.items())
    return {field: cell for part in parts for field, cell in part.items()}


def _rows_of(record: Record, lists: tuple[str, ...]) -> list[Record]:
    """A row for each element of the first list, and so on for the lists inside that."""
    if not lists:
        return [record]
    if type(elements := record.get(lists[0])) is not list:
        has_any = any(k.startswith(lists[0]) and v is not None for k, v in record.items())
        return _rows_of(record, lists[1:]) if has_any else []
    outer = record | {lists[0]: None}
    return [row for part in elements for row in _rows_of(outer | _flat(part, lists[0]), lists[1:])]


def _text(cell: Any) -> str | None:
    return cell if type(cell) is str else str(int(cell)) if type(cell) is bool else None


def _tags(record: Record, name: str, lists: tuple[str, ...]) -> str | None:
    cells = (row.get(name) for row in _rows_of(record, lists))
    return "|".join(str(cell) for cell in cells if type(cell) in (str, bool)) or None


def _objects(contents: Contents, encoding: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yields each JSON object with its place. A file that is one list of them is taken too."""
    lines = contents.lines(encoding)
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        is_list = line.startswith("[")
        try:
            is_whole_file = is_list or (line == "{" and number == 1)
            decoded = _DECODER.decode(line + "\n" + "".join(lines) if is_whole_file else line)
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

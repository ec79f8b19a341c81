"""What every format gives: column names, and Arrow columns on request."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any

import pyarrow as pa


class NoEvents(ValueError):
    """The error for an empty source, which stops a fit but not an update."""

    guests: Any = None  # the Events of guests' orders, if it has just those
    skipped: Mapping[str, int] = MappingProxyType({})  # its rows, counted by the cause


@dataclass
class Source:
    """An opened table of any format: its columns' names, and a function that reads them."""

    names: list[str]
    read: Callable[[list[int]], list[pa.ChunkedArray]]
    takes: Sequence[str] = ()  # those of the options for text files that apply to it
    order: Sequence[str] | None = None  # with no header, the usual role of each column
    where: Callable[[int], str] = lambda row: f"row {row + 1}"
    is_text: bool = False  # so it may have empty rows, and its header again
    # For each column, the nested lists that it lies in. Those that are read give the rows.
    lists: Sequence[tuple[str, ...]] = ()
    untyped: bool = False  # its numbers come as text, though it is no such file
    padded: bool = False  # with a space after each separator
    usual_decimal: str | None = "."  # where a column can be read with either
    table: str | None = None  # of a database, if all its rows are read
    skipped: dict[str, int] = field(default_factory=dict)  # counts, whole once it is read


def reading_once(source: Source, likely: Sequence[int]) -> Source:
    """The source, but keeping what it has read. Its first pass takes the likely columns too."""
    kept: dict[int, pa.ChunkedArray] = {}

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        if missing := [p for p in dict.fromkeys([*places, *likely]) if p not in kept]:
            kept.update(zip(missing, source.read(missing), strict=True))
        return [kept[place] for place in places]

    return source if any(source.lists) else replace(source, read=read)

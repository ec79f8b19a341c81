"""Where the table starts in the first lines of a text file, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .columns import Wanted, list_columns, named_columns

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # the earlier wins a tie
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")

Record = tuple[int, list[str]]  # the number of lines before it, and its cells


def records(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Record]:
    # A parser splits on one character, so MovieLens's `::` leaves an empty cell between two.
    reader, before = csv.reader(lines, delimiter=separator[0], **dialect), 0
    try:
        for cells in reader:
            yield before, cells[:: len(separator)]
            before = reader.line_num
    except csv.Error:
        raise BadQuote(before) from None


class BadQuote(csv.Error):
    def __init__(self, lines_before: int) -> None:
        super().__init__(f"line {lines_before + 1} has a quote that is left open or misplaced")


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


class Layout(NamedTuple):
    separator: str
    title_lines: int
    first_row: list[str]
    has_header: bool
    padded: bool  # with a space after each separator


def find_layout(
    head: list[str], separator: str | None, header: bool | None, wanted: Wanted
) -> Layout:
    separator = separator or max(_SEPARATORS, key=lambda s: _evidence(head, s, wanted))
    found = [row for row in records(head, separator) if len(row[1]) > 1 and filled(row[1])]
    if not found:
        raise ValueError("no row has two columns; name the separator with --separator")
    first = found[0]
    if header is not False:
        likely, certain = _likely_header(found, wanted)
        if header or certain:
            first, header = likely, True
        elif _looks_like_names(likely[1], [cells for line, cells in found if line > likely[0]]):
            raise ValueError(
                f"line {likely[0] + 1} may be a header; {list_columns(likely[1], True)}. Pass "
                "--header with --user-column and --item-column, or --no-header"
            )
    shown = [first] if header else found
    padded = all(cell.startswith(" ") for _, cells in shown for cell in cells[1:] if cell)
    return Layout(separator, first[0], first[1], bool(header), padded)


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """And how many rows have it. Titles come first, so the later rows win a tie."""
    return Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)


def _evidence(head: list[str], separator: str, wanted: Wanted) -> tuple[bool, float]:
    rows = [cells for _, cells in records(head, separator) if filled(cells) > 1]
    width, agreeing = _usual_width(rows)
    if separator == " ":  # it occurs inside names and dates, so it wins only where nothing else can
        return False, agreeing / 2
    named = any(len(cells) == width and named_columns(cells, wanted) > 1 for cells in rows[:20])
    return named and agreeing > 1, agreeing


def _likely_header(found: list[Record], wanted: Wanted) -> tuple[Record, bool]:
    """The row that is the header if any is, and whether its names prove that."""
    wordy = [row for row in found[:20] if not any(map(_NUMBER.fullmatch, row[1]))]
    for row in (found[0], *wordy):
        if named_columns(row[1], wanted) > 1:
            return row, True
    width = _usual_width([cells for _, cells in found])[0]
    row = next((row for row in found if len(row[1]) == width and filled(row[1]) > 1), found[0])
    return row, row in wordy and named_columns(row[1], wanted) > 0


def _looks_like_names(first: list[str], below: list[list[str]]) -> bool:
    """A word above nothing but numbers, or the 0, 1, 2 that pandas gives unnamed columns."""
    columns = zip(
        first, zip(*(cells for cells in below if filled(cells) > 1), strict=False), strict=False
    )
    words = [(name, cells) for name, cells in columns if name.strip()]
    if first == [str(place) for place in range(len(first))]:
        return any(not any(map(_NUMBER.fullmatch, cells)) for _, cells in words)
    return any(
        not _NUMBER.fullmatch(name) and all(map(_NUMBER.fullmatch, cells)) for name, cells in words
    )

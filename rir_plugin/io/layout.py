"""Where the table starts in the first lines of a text file, and what separates its cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from .. import limits
from .columns import item_ranks, list_columns, named_columns

SEPARATORS = ("\t", "::", ";", ",", "|")
_DOUBLE_COLON = "\x1f"  # stands for it, since a dialect has one character
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")

Record = tuple[int, list[str]]  # the number of lines before it, and its cells
Asked = Sequence[str | int | None]  # the columns that options or an earlier source name


def records(lines: Iterable[str], separator: str, **dialect: Any) -> Iterator[Record]:
    if csv.field_size_limit() < limits.LINE_CHARACTERS:  # the module has no setting for one reader
        csv.field_size_limit(limits.LINE_CHARACTERS)
    if separator == "::":
        lines, separator = (line.replace("::", _DOUBLE_COLON) for line in lines), _DOUBLE_COLON
    reader, before = csv.reader(lines, delimiter=separator, **dialect), 0
    try:
        for cells in reader:
            yield before, cells
            before = reader.line_num
    except csv.Error:
        raise BadQuote(before) from None


class BadQuote(csv.Error):
    """The error for a quote that is not closed, or stands where none may."""

    def __init__(self, lines_before: int) -> None:
        super().__init__(f"line {lines_before + 1} has a quote that is left open or misplaced")


def filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


class Layout(NamedTuple):
    """How a text file is laid out: its separator, its titles and its header."""

    separator: str
    title_lines: int
    first_row: list[str]
    has_header: bool
    padded: bool  # with a space after each separator
    sample: list[list[str]]  # the first rows, the header among them


def find_layout(
    head: list[str], separator: str | None, header: bool | None, asked: Asked
) -> Layout:
    separator = separator or named_separator(head, asked) or _detected_separator(head)
    candidates = [row for row in records(head, separator) if len(row[1]) > 1 and filled(row[1])]
    if not candidates:
        raise ValueError("no row has two columns; name the separator with --separator")
    first = next((row for row in candidates if not _is_title(row[1])), candidates[0])
    if header is not False:
        likely, certain = _likely_header(candidates, asked)
        if header or certain:
            first, header = likely, True
        elif _looks_like_names(
            likely[1], [cells for line, cells in candidates if line > likely[0]]
        ):
            raise ValueError(
                f"line {likely[0] + 1} may be a header; {list_columns(likely[1], True)}. Pass "
                "--header with --user-column and --item-column, or --no-header"
            )
    sample = [cells for line, cells in candidates if line >= first[0]]
    shown = [first] if header else candidates
    padded = all(cell.startswith(" ") for _, cells in shown for cell in cells[1:] if cell)
    return Layout(separator, first[0], first[1], bool(header), padded, sample)


def item_layout(head: list[str], separator: str | None, asked: Asked) -> Layout:
    """Finds an item table's layout. Its header is the first line to name the item column."""
    choices = []
    for candidate in [separator] if separator else SEPARATORS:
        rows = [row for row in records(head, candidate) if filled(row[1])]
        for place, (line, cells) in enumerate(rows[:20]):
            if len(cells) > 1 and item_ranks(cells, asked):
                sample = [cells for _, cells in rows[place:]]
                padded = all(cell.startswith(" ") for cell in cells[1:] if cell)
                agreeing = sum(len(row) == len(cells) for row in sample)
                choices.append(
                    (
                        (filled(cells) > 1, agreeing),
                        Layout(candidate, line, cells, True, padded, sample),
                    )
                )
    if not choices:
        first = next(line.strip()[:200] for line in head if line.strip())
        raise ValueError(f"it needs a header with item and another column, but starts {first!r}")
    return max(choices, key=lambda choice: choice[0])[1]


def _is_title(cells: list[str]) -> bool:
    """Whether a row is a title. A spreadsheet pads one, and Excel may write sep=; first."""
    return filled(cells) == 1 and (len(cells) > 2 or cells[0].lower() == "sep=")


def _usual_width(rows: list[list[str]]) -> tuple[int, int]:
    """The commonest width, and how many rows have it. Later rows win a tie over titles."""
    return Counter(map(len, reversed(rows))).most_common(1)[0] if rows else (0, 0)


def named_separator(head: list[str], asked: Asked) -> str | None:
    """The separator that splits a line into column names, and the rows below alike."""

    def agreeing_rows(separator: str) -> int:
        rows = [cells for _, cells in records(head, separator) if filled(cells) > 1]
        headers = {len(cells) for cells in rows[:20] if named_columns(cells, asked) > 1}
        return sum(len(cells) in headers for cells in rows)

    rows = {separator: agreeing_rows(separator) for separator in SEPARATORS}
    best = max(rows, key=rows.__getitem__)
    return best if rows[best] > 1 else None


def _detected_separator(head: list[str]) -> str:
    """Guesses the separator. A space occurs in names and dates, so it comes last."""
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # Long runs of one cell say nothing, and would only take time.
    sample = re.sub(r'([^\t:;,|"\r\n]{100})[^\t:;,|"\r\n]+', r"\1", "".join(head))[:30_000]
    lines = [line for line in sample.splitlines() if line.strip()]
    candidates = [s for s in SEPARATORS if 2 * sum(s in line for line in lines) >= len(lines)]
    if "::" in candidates and len(candidates) > 1 and _is_inside_ids(lines, candidates):
        candidates.remove("::")
    if len(candidates) < 2:
        return candidates[0] if candidates else " "
    dialects = {s: SimpleDialect(_DOUBLE_COLON if s == "::" else s, '"', "") for s in candidates}
    scores = ConsistencyDetector(skip=False).compute_consistency_scores(
        sample.replace("::", _DOUBLE_COLON), list(dialects.values())
    )
    return max(candidates, key=lambda separator: scores[dialects[separator]].Q or 0)


def _is_inside_ids(lines: list[str], candidates: list[str]) -> bool:
    """Whether `::` is part of the cells, as in IPv6, since another separator splits lines alike."""
    rows = [line.split("::") for line in lines]
    has_table = min(map(len, rows)) > 2
    words = "".join(c for row in rows for c in row if not (has_table and _NUMBER.fullmatch(c)))
    return any(
        separator in words and _usual_width(split)[1] >= 0.9 * len(split)
        for separator in candidates
        if separator != "::" and (split := [cells for _, cells in records(lines, separator)])
    )


def _likely_header(candidates: list[Record], asked: Asked) -> tuple[Record, bool]:
    """The row that is the header if any is, and whether its names prove that."""
    wordy = [row for row in candidates[:20] if not any(map(_NUMBER.fullmatch, row[1]))]
    for row in (candidates[0], *wordy):
        if named_columns(row[1], asked) > 1:
            return row, True
    width = _usual_width([cells for _, cells in candidates])[0]
    row = next(
        (row for row in candidates if len(row[1]) == width and filled(row[1]) > 1), candidates[0]
    )
    return row, row in wordy and named_columns(row[1], asked) > 0


def _looks_like_names(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row has a word above nothing but numbers, or is pandas' 0, 1, 2."""
    columns = zip(
        first, zip(*(cells for cells in below if filled(cells) > 1), strict=False), strict=False
    )
    words = [(name, cells) for name, cells in columns if name.strip()]
    if first == [str(place) for place in range(len(first))]:
        return any(not any(map(_NUMBER.fullmatch, cells)) for _, cells in words)
    return any(
        not _NUMBER.fullmatch(name) and all(map(_NUMBER.fullmatch, cells)) for name, cells in words
    )

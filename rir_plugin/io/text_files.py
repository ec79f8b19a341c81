"""Reads the columns of a delimited text file. Arrow and the csv module do the parsing."""

import collections
import contextlib
import csv
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv

from .. import limits
from ..runtime.memory import require_memory
from .files import Contents
from .layout import (
    BadQuote,
    Layout,
    Record,
    filled,
    find_layout,
    item_layout,
    named_separator,
    records,
)
from .names import ROLES
from .options import Reading
from .source import NoEvents, Source
from .times import looks_like_time

_HEAD_LINES, _HEAD_CHARACTERS = 200, 4_000_000


class Hints(NamedTuple):
    """How an earlier source of the same log was read. Each yields to an option."""

    labels: Sequence[str | int] = ()
    format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    # These two also yield to a header of known names.
    separator: str | None = None
    header: bool | None = None
    of_items: bool = False  # it is an item table, whose cells may be lists


def text_source(contents: Contents, encoding: str, options: Reading, hints: Hints) -> Source:
    head: list[str] = []
    for line in itertools.islice(contents.lines(encoding), _HEAD_LINES):
        head.append(line)
        if len(head) > 2 and sum(map(len, head)) > _HEAD_CHARACTERS:
            break
    if not "".join(head).strip():
        raise NoEvents("there are no interactions: the file is empty")
    asked = [*options.wanted.values(), *hints.labels]
    if hints.of_items:
        layout = item_layout(head, options.separator, asked)
    else:
        if (hints.separator or hints.header is not None) and named_separator(head, asked):
            hints = Hints()
        header = hints.header if options.header is None else options.header
        layout = find_layout(head, options.separator or hints.separator, header, asked)
    table = _TextTable(contents, encoding, layout, options.skip_bad_rows)
    return Source(
        [name.strip() for name in layout.first_row],
        table.read,
        ["format", "encoding", "separator", "header"],
        None if layout.has_header else _usual_order(layout.sample),
        table.line_of,
        is_text=True,
        padded=layout.padded,
        # Files with semicolons come from places where 1.234 is more than a thousand.
        usual_decimal=None if layout.separator == ";" else ".",
        skipped=table.skipped,
    )


def _usual_order(rows: list[list[str]]) -> Sequence[str]:
    """The roles without a header: user, item, value and time, unless the third holds times."""
    width = len(rows[0])
    if width > 2 and not any(row[-1].strip() for row in rows):  # a separator ends each line
        return (*order, "") if (order := _usual_order([row[:-1] for row in rows])) else ()
    if width > len(ROLES):
        return ()
    thirds = [row[2].strip() for row in rows if len(row) == width > 2 and row[2].strip()]
    if 2 * sum(map(looks_like_time, thirds)) <= len(thirds):
        return ROLES[:width]
    fourths = [row[3].strip() for row in rows if len(row) == width > 3]
    if fourths and all(map(looks_like_time, fourths)):
        return ROLES  # a count as large as a time
    has_value = all(re.fullmatch(r"[-+\d.,eE]*", cell) for cell in fourths)
    return ("user", "item", "time", "value" if has_value else "")[:width]


class _Survey(NamedTuple):
    """What a first pass has seen of a text file."""

    lines: int
    longest: int
    has_quote: bool
    has_escape: bool  # a backslash before a quote


class _TextTable:
    """A text file of known layout, from which columns are read."""

    def __init__(self, contents: Contents, encoding: str, layout: Layout, lenient: bool) -> None:
        self.contents, self.encoding, self.layout, self.lenient = (
            contents,
            encoding,
            layout,
            lenient,
        )
        self.width, self.quoted = len(layout.first_row), True
        self.skipped = {"skipped_title_lines": layout.title_lines, "skipped_empty_rows": 0}

    def read(self, places: list[int]) -> list[pa.ChunkedArray]:
        """These columns as text, with a row for each record below the header."""
        layout, survey = self.layout, self._survey()
        self.skipped.pop("skipped_bad_rows", None)  # of an earlier pass
        self.skipped["skipped_empty_rows"] = 0
        if survey.has_escape and not self._is_well_formed():
            self._try_backslash_escapes()
        if survey.has_quote and layout.separator in ("\t", "::"):
            # Such files are often written without quoting, and titles have quotes of their own.
            try:
                collections.deque(self._body(strict=True), maxlen=0)
            except BadQuote:
                self.quoted = False
        with contextlib.suppress(pa.ArrowInvalid):
            columns, skipped = self._by_arrow(places, survey)
            rows = layout.title_lines + layout.has_header + len(columns[0]) + sum(skipped.values())
            # A quote left open swallows rows without a word from Arrow.
            if rows == survey.lines or not survey.has_quote:
                self.skipped |= skipped
                return columns
        return self._by_record(places)

    def _is_well_formed(self) -> bool:
        try:
            return all(
                len(cells) == self.width or not filled(cells) for _, cells in self._body(True)
            )
        except BadQuote:
            return False

    def _try_backslash_escapes(self) -> None:
        """Inside quotes, Spark writes \\" where CSV has two quotes, and doubles a backslash."""

        def standard(cell: re.Match[str]) -> str:
            return re.sub(r'\\(["\\])', lambda m: '""' if m[1] == '"' else "\\", cell[0])

        written, text = self.contents, self.contents.whole().decode(self.encoding)
        text = re.sub(r'"[^"\\]*(?:\\.[^"\\]*)*"', standard, text, flags=re.DOTALL)
        self.contents = Contents.holding(text.encode(self.encoding))
        if not self._is_well_formed():
            self.contents = written

    def line_of(self, row: int) -> str:
        """Says on which line a row is. It is slow, and only for error messages."""
        kept = (line for line, cells in self._body() if len(cells) in (0, self.width))
        return f"line {next(itertools.islice(kept, row, None))}"

    def _by_arrow(self, places: list[int], survey: _Survey) -> tuple[list[Any], dict[str, int]]:
        # Arrow splits on one character, so `::` leaves an empty cell between two.
        separator, step = self.layout.separator[0], len(self.layout.separator)
        names = [str(place) for place in range((self.width - 1) * step + 1)]
        chosen, blanks = [names[place * step] for place in places], []

        def skip_if_blank(row: Any) -> str:
            if row.text.replace(separator, "").strip():
                return "error"
            blanks.append(row.number)
            return "skip"

        with self.contents.open() as stream:
            table = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(
                    block_size=max(1 << 20, 4 * survey.longest + 4),
                    skip_rows=self.layout.title_lines,
                    skip_rows_after_names=int(self.layout.has_header),
                    column_names=names,
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    quote_char='"' if self.quoted else False,
                    newlines_in_values=survey.has_quote,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=chosen, column_types=dict.fromkeys(chosen, pa.string())
                ),
            )
        return [table[name] for name in chosen], {"skipped_empty_rows": len(blanks)}

    def _by_record(self, places: list[int]) -> list[pa.ChunkedArray]:
        """Reads more slowly, but takes cells of several lines and can number a bad line."""
        chunks: list[list[pa.Array]] = [[] for _ in places]
        rows = self._whole_rows()
        while batch := list(itertools.islice(rows, 100_000)):
            for column, place in zip(chunks, places, strict=True):
                column.append(pa.array([cells[place] for cells in batch], pa.large_string()))
        return [pa.chunked_array(column, pa.large_string()) for column in chunks]

    def _whole_rows(self) -> Iterator[list[str]]:
        for line, cells in self._body(strict=True):
            if len(cells) in (0, self.width):
                yield cells or [""] * self.width
            elif not filled(cells) or self.lenient:
                reason = "skipped_bad_rows" if filled(cells) else "skipped_empty_rows"
                self.skipped[reason] = self.skipped.get(reason, 0) + 1
            else:
                separator = self.layout.separator
                cause = f"is there a {separator!r} in a value without quotes?"
                if not self.layout.has_header:
                    cause += " If each line is a user and its items, pass --format lists."
                raise ValueError(
                    f"line {line} has {len(cells)} columns, not {self.width}; {cause} "
                    "--skip-bad-rows leaves such rows out"
                )

    def _survey(self) -> _Survey:
        lines, size, longest, open_line, has_quote = 0, 0, 0, 0, False
        has_escape = False
        with self.contents.text(self.encoding) as stream:
            while chunk := stream.read(1 << 18):
                end = "\n" if "\n" in chunk else "\r"
                first, last, size = chunk.find(end), chunk.rfind(end), size + len(chunk)
                # Lines within one chunk are too short to matter.
                longest = max(longest, open_line + (len(chunk) if first < 0 else first))
                open_line = open_line + len(chunk) if last < 0 else len(chunk) - last - 1
                lines, has_quote = lines + chunk.count(end), has_quote or '"' in chunk
                has_escape = has_escape or (has_quote and ('\\"' in chunk or chunk[-1] == "\\"))
                limits.require(longest, limits.LINE_CHARACTERS, "the length of a line")
                require_memory(50 * lines, "reading it")
        return _Survey(lines + (open_line > 0), longest, has_quote, has_escape)

    def _body(self, strict: bool = False) -> Iterator[Record]:
        quoting, titles = (
            csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            self.layout.title_lines,
        )
        # Titles are blanked and not skipped, so that lines keep their numbers.
        lines = itertools.islice(self.contents.lines(self.encoding), titles, None)
        lines_with_blanks = itertools.chain(["\n"] * titles, lines)
        rows = records(lines_with_blanks, self.layout.separator, quoting=quoting, strict=strict)
        for before, cells in itertools.islice(rows, titles + self.layout.has_header, None):
            yield before + 1, cells

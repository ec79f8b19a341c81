"""Finds the table in a delimited text file. Arrow and the csv module do the parsing."""

import csv
import gzip
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from .columns import Wanted, named_columns

_SEPARATORS = ("\t", "::", ";", ",", "|", " ")  # the earlier wins a tie
_HEAD_LINES = 200
_NUMBER = re.compile(r"\s*[-+]?[\d.,]+\s*")


def _open(path: Path, encoding: str) -> IO[str]:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding, newline="")


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's cells, after the number of lines that come before it."""
    # A parser splits on one character, so MovieLens's `::` leaves an empty cell between two.
    reader, before = csv.reader(lines, delimiter=separator[0]), 0
    for cells in reader:
        yield before, cells[:: len(separator)]
        before = reader.line_num


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


@dataclass
class TextTable:
    path: Path
    encoding: str
    separator: str
    title_lines: int
    first_row: list[str]
    has_header: bool
    padded: bool  # with a space after each separator
    blank_lines: int = 0  # those that the parser could not take for an empty row

    @classmethod
    def find(
        cls, path: Path, encoding: str, separator: str | None, header: bool | None, wanted: Wanted
    ) -> "TextTable":
        with _open(path, encoding) as stream:
            head = list(itertools.islice(stream, _HEAD_LINES))
        if any("\0" in line for line in head):
            raise UnicodeError
        if not "".join(head).strip():
            raise ValueError("there are no interactions: the file is empty")

        def rows(separator: str) -> list[tuple[int, list[str]]]:
            return [row for row in _records(head, separator) if _filled(row[1]) > 1]

        def evidence(separator: str) -> tuple[bool, float]:
            found = [cells for _, cells in rows(separator)]
            width, agreeing = max(
                Counter(map(len, found)).items(), key=lambda w: w[1], default=(0, 0)
            )
            headed = any(len(c) == width and named_columns(c, wanted) > 1 for c in found[:20])
            # Spaces occur inside names and dates, so they separate only where nothing else does.
            return headed and agreeing > 1 and separator != " ", agreeing / (1 + (separator == " "))

        separator = separator or max(_SEPARATORS, key=evidence)
        found = rows(separator)
        if not found:
            raise ValueError("no row has two columns; name the separator with --separator")
        width = Counter(len(cells) for _, cells in reversed(found)).most_common(1)[0][0]
        named = [row for row in found[:20] if named_columns(row[1], wanted) > 1]
        first = next((row for row in found if len(row[1]) == width), found[0])
        if named and header is not False:
            first = named[0]
        elif any(
            _NUMBER.fullmatch(c) for _, cells in found[: found.index(first)] for c in cells[1:]
        ):
            first = found[0]  # a row of another width is a fault to report, and no title
        body = [cells for line, cells in found if line > first[0] and len(cells) == len(first[1])]
        if header is None:
            header = named_columns(first[1], wanted) > 0 or _heads_numbers(first[1], body)
        rows_seen = [first[1]] if header else [first[1], *body]
        padded = all(c.startswith(" ") for cells in rows_seen for c in cells[1:] if c)
        return cls(path, encoding, separator, first[0], first[1], header, padded)

    def read(self, places: list[int]) -> list[pa.ChunkedArray]:
        """These columns as text, with a row for each record below the header."""
        step = len(self.separator)
        names = [str(place) for place in range((len(self.first_row) - 1) * step + 1)]
        chosen, blanks = [names[place * step] for place in places], []

        def skip_if_blank(row: Any) -> str:
            if row.text.replace(self.separator[0], "").strip():
                return "error"
            blanks.append(row.text)
            return "skip"

        compression = "gzip" if self.path.suffix.lower() == ".gz" else None
        try:
            table = pyarrow.csv.read_csv(
                pa.input_stream(str(self.path), compression=compression),
                pyarrow.csv.ReadOptions(
                    skip_rows=self.title_lines,
                    skip_rows_after_names=int(self.has_header),
                    column_names=names,
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator[0],
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=skip_if_blank,
                ),
                pyarrow.csv.ConvertOptions(
                    include_columns=chosen, column_types=dict.fromkeys(chosen, pa.string())
                ),
            )
        except pa.ArrowInvalid as error:
            if not self._find_fault():
                return [pa.chunked_array([], pa.string()) for _ in places]
            raise ValueError(str(error)) from None
        self.blank_lines = len(blanks)
        columns = [table[name] for name in chosen]
        if any(_holds_line_end(column) for column in columns):
            self._find_fault()
        return columns

    def line_of(self, row: int) -> str:
        """Slow, and only for error messages."""
        kept = (line for line, cells in self._body() if len(cells) in (0, len(self.first_row)))
        return f"line {next(itertools.islice(kept, row, None))}"

    def _body(self) -> Iterator[tuple[int, list[str]]]:
        with _open(self.path, self.encoding) as stream:
            records = _records(itertools.islice(stream, self.title_lines, None), self.separator)
            for before, cells in itertools.islice(records, int(self.has_header), None):
                yield self.title_lines + before + 1, cells

    def _find_fault(self) -> int:
        """Raises for the first malformed line, which Arrow can't number. Else counts the rows."""
        rows = 0
        for line, cells in self._body():
            rows += 1
            if _filled(cells) and len(cells) != len(self.first_row):
                raise ValueError(
                    f"line {line} has {len(cells)} columns, not {len(self.first_row)}; is a "
                    f"quote left open, or is there a {self.separator!r} in an unquoted value?"
                )
            if cells and cells[-1].endswith("\n") and cells[-1].count("\n") > 1:
                raise ValueError(f"line {line} opens a quote that is never closed")
        return rows


def _holds_line_end(column: pa.ChunkedArray) -> bool:
    """A quote left open in the last column takes the rest of the file into the last row."""
    return len(column) > 0 and "\n" in column[-1].as_py()


def _heads_numbers(first: list[str], body: list[list[str]]) -> bool:
    """Whether some column has a word above nothing but numbers."""
    return any(
        name.strip() and not _NUMBER.fullmatch(name) and all(map(_NUMBER.fullmatch, below))
        for name, below in zip(first, zip(*body, strict=True), strict=False)
    )

"""Reads the columns of a delimited text file. Arrow and the csv module do the parsing."""

import collections
import csv
import gzip
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.csv

from .columns import Wanted
from .layout import BadQuote, Record, filled, find_layout, records

_HEAD_LINES = 200


class TextTable:
    def __init__(
        self, path: Path, encoding: str, separator: str | None, header: bool | None, wanted: Wanted
    ) -> None:
        self.path, self.encoding = path, encoding
        self.gzipped = path.suffix.lower() == ".gz"
        with self._open() as stream:
            head = list(itertools.islice(stream, _HEAD_LINES))
        if any("\0" in line for line in head):
            raise UnicodeError
        if not "".join(head).strip():
            raise ValueError("there are no interactions: the file is empty")
        layout = find_layout(head, separator, header, wanted)
        self.separator, self.title_lines, self.first_row, self.has_header, self.padded = layout
        self.quoted = True
        self.blank_lines = 0  # those that the parser could not take for an empty row

    def read(self, places: list[int]) -> list[pa.ChunkedArray]:
        """These columns as text, with a row for each record below the header."""
        lines = self._survey()
        if lines and self.separator in ("\t", "::"):
            # Such files are often written without quoting, and titles have quotes of their own.
            try:
                collections.deque(self._body(strict=True), maxlen=0)
            except BadQuote:
                self.quoted = False
        step = len(self.separator)
        names = [str(place) for place in range((len(self.first_row) - 1) * step + 1)]
        chosen, blanks = [names[place * step] for place in places], []

        def skip_if_blank(row: Any) -> str:
            if row.text.replace(self.separator[0], "").strip():
                return "error"
            blanks.append(row.text)
            return "skip"

        try:
            table = pyarrow.csv.read_csv(
                pa.input_stream(str(self.path), compression="gzip" if self.gzipped else None),
                pyarrow.csv.ReadOptions(
                    skip_rows=self.title_lines,
                    skip_rows_after_names=int(self.has_header),
                    column_names=names,
                    encoding="utf8" if self.encoding == "utf-8-sig" else self.encoding,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator[0],
                    quote_char='"' if self.quoted else False,
                    newlines_in_values=lines is not None,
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
        if lines and lines != self.title_lines + self.has_header + len(table) + len(blanks):
            self._find_fault()  # a quote left open swallows rows without a word from Arrow
        return [table[name] for name in chosen]

    def line_of(self, row: int) -> str:
        """Slow, and only for error messages."""
        kept = (line for line, cells in self._body() if len(cells) in (0, len(self.first_row)))
        return f"line {next(itertools.islice(kept, row, None))}"

    def _open(self) -> IO[str]:
        opener: Any = gzip.open if self.gzipped else open
        return opener(self.path, "rt", encoding=self.encoding, newline="")

    def _survey(self) -> int | None:
        """The number of lines, if there is a quote to join any of them."""
        lines, has_quote, last = 0, False, "\n"
        with self._open() as stream:
            while chunk := stream.read(1 << 22):
                lines += chunk.count("\n") or chunk.count("\r")
                has_quote, last = has_quote or '"' in chunk, chunk[-1]
        return lines + (last not in "\r\n") if has_quote else None

    def _body(self, strict: bool = False) -> Iterator[Record]:
        quoting = csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE
        with self._open() as stream:
            # Titles are blanked and not skipped, so that lines keep their numbers.
            lines = itertools.chain(
                ["\n"] * self.title_lines, itertools.islice(stream, self.title_lines, None)
            )
            found = records(lines, self.separator, quoting=quoting, strict=strict)
            for before, cells in itertools.islice(found, self.title_lines + self.has_header, None):
                yield before + 1, cells

    def _find_fault(self) -> int:
        """Raises for the first malformed line, which Arrow can't number. Else counts the rows."""
        rows = 0
        for line, cells in self._body(strict=True):
            rows += 1
            if filled(cells) and len(cells) != len(self.first_row):
                raise ValueError(
                    f"line {line} has {len(cells)} columns, not {len(self.first_row)}; is there a "
                    f"{self.separator!r} in a value without quotes?"
                )
        return rows

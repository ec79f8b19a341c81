"""A sheet of an .xlsx file. It becomes CSV, so that titles and headers are found as in text."""

import csv
import io
import itertools
import warnings
from dataclasses import replace
from typing import Any

from .columns import item_place, named_columns
from .files import Contents, check_unpacked_size
from .options import Reading
from .source import NoEvents, Source
from .text_files import Hints, text_source


def workbook_source(contents: Contents, options: Reading, hints: Hints) -> Source:
    as_text = sheet_as_csv(contents, options, hints)
    source = text_source(as_text, "utf-8-sig", replace(options, separator=","), hints)
    return replace(source, takes=["format", "header", "sheet"])


def sheet_as_csv(contents: Contents, options: Reading, hints: Hints) -> Contents:
    import openpyxl

    stream = io.BytesIO(contents.whole())
    check_unpacked_size(stream)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            rows = list(_rows(_chosen_sheet(book, options, hints)))
    except (KeyError, SyntaxError) as error:  # a missing part, or broken XML
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None
    used = sorted({place for row in rows for place, cell in enumerate(row) if cell})
    text = io.StringIO()
    csv.writer(text).writerows([row[p] if p < len(row) else "" for p in used] for row in rows)
    return Contents.holding(text.getvalue().encode())


def _rows(sheet: Any) -> Any:
    sheet.reset_dimensions()  # some programs write them wrong
    for row in sheet.iter_rows(values_only=True):
        yield ["" if cell is None else str(cell) for cell in row]


def _chosen_sheet(book: Any, options: Reading, hints: Hints) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is not None or hints.sheet in sheets:
        if (name := options.sheet or hints.sheet) not in sheets:
            raise ValueError(f"it has no sheet {name!r}, only {', '.join(map(repr, sheets))}")
        return sheets[name]
    heads = {name: list(itertools.islice(filter(any, _rows(s)), 20)) for name, s in sheets.items()}
    filled = [name for name, head in heads.items() if head]
    asked = [*options.wanted.values(), *hints.labels]
    named = [name for name in filled if any(named_columns(row, asked) > 1 for row in heads[name])]
    if hints.of_items:
        named = [n for n in filled if any(item_place(row, asked) is not None for row in heads[n])]
    if not filled:
        raise NoEvents("there are no interactions: the workbook is empty")
    if len(named or filled) > 1:
        raise ValueError(f"it has the sheets {', '.join(map(repr, filled))}; choose with --sheet")
    return sheets[(named or filled)[0]]

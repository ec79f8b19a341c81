"""A sheet of an .xlsx file. It becomes CSV, so that titles and headers are found as in text."""

import csv
import io
import itertools
import re
import warnings
import zipfile
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .columns import item_ranks, named_columns
from .files import Contents, check_unpacked_size
from .options import Reading
from .source import NoEvents, Source
from .text_files import Hints, text_source

_UNCALCULATED = "\ue000formula"  # stands for a formula whose value the file lacks
_STRICT = rb"http://purl\.oclc\.org/ooxml/(spreadsheetml|officeDocument)/"
_LOOKS = (
    rb"(?s)<((?:\w+:)?(?:fonts|fills|borders|cellStyleXfs|cellStyles|dxfs))\b[^>]*(?<!/)>.*?</\1>"
)


def workbook_source(contents: Contents, options: Reading, hints: Hints) -> Source:
    as_text = sheet_as_csv(contents, options, hints)
    source = text_source(as_text, "utf-8-sig", replace(options, separator=","), hints)

    def read(places: list[int]) -> list[pa.ChunkedArray]:
        columns = source.read(places)
        for place, column in zip(places, columns, strict=True):
            if (row := pc.index(column, _UNCALCULATED).as_py()) >= 0:
                raise ValueError(
                    f"{source.where(row)}, column {source.names[place]} has a formula with no "
                    "stored value; open the workbook in a spreadsheet, and save it again"
                )
        return columns

    return replace(source, read=read, takes=["format", "header", "sheet"])


def sheet_as_csv(contents: Contents, options: Reading, hints: Hints) -> Contents:
    import openpyxl

    stream = io.BytesIO(contents.whole())
    check_unpacked_size(stream)
    stream, has_formulas = _as_openpyxl_takes_it(stream)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            sheet = _chosen_sheet(book, options, hints)
            rows = list(_rows(sheet))
            if has_formulas:
                formulas = openpyxl.load_workbook(stream, read_only=True)[sheet.title]
                _mark_uncalculated(rows, sheet, formulas)
    except (KeyError, SyntaxError, TypeError) as error:  # a missing part, or broken XML
        raise ValueError(f"it is not a whole .xlsx workbook ({error})") from None
    used = sorted({place for row in rows for place, cell in enumerate(row) if cell})
    text = io.StringIO()
    csv.writer(text).writerows([row[p] if p < len(row) else "" for p in used] for row in rows)
    return Contents.holding(text.getvalue().encode())


def _as_openpyxl_takes_it(stream: io.BytesIO) -> tuple[io.BytesIO, bool]:
    """The workbook without Strict's namespaces or any formatting, and whether it has formulas."""
    plain, has_formulas = io.BytesIO(), False
    with zipfile.ZipFile(stream) as given, zipfile.ZipFile(plain, "w") as written:
        for name in dict.fromkeys(given.namelist()):
            part = re.sub(_STRICT, rb"http://schemas.openxmlformats.org/\1/2006/", given.read(name))
            has_formulas |= "worksheets/" in name and bool(re.search(rb"<(\w+:)?f[ >]", part))
            written.writestr(
                name, re.sub(_LOOKS, b"", part) if name.endswith("styles.xml") else part
            )
    return plain, has_formulas


def _mark_uncalculated(rows: list[list[str]], sheet: Any, formulas: Any) -> None:
    """Programs that can't calculate store no value, or 0 for all and ask for a calculation."""
    formulas.reset_dimensions()
    stored = [
        (number, place, cell)
        for number, pair in enumerate(zip(sheet.iter_rows(), formulas.iter_rows(), strict=True))
        for place, (cell, formula) in enumerate(zip(*pair, strict=True))
        if formula.data_type == "f"
    ]
    calculation = sheet.parent.calculation
    are_blank = calculation and calculation.fullCalcOnLoad and all(c.value == 0 for *_, c in stored)
    for number, place, cell in stored:
        if are_blank or (cell.value is None and cell.data_type != "str"):
            rows[number][place] = _UNCALCULATED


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
        named = [n for n in filled if any(item_ranks(row, asked) for row in heads[n])]
    if not filled:
        raise NoEvents("there are no interactions: the workbook is empty")
    if len(named or filled) > 1:
        advice = "keep one that has items" if hints.of_items else "choose with --sheet"
        raise ValueError(f"it has the sheets {', '.join(map(repr, filled))}; {advice}")
    return sheets[(named or filled)[0]]

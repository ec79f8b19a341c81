"""Reads the ids of events and of their orders, which tell equal events apart."""

import zlib
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.encoding import distinct
from ..data.spelling import respelled_column
from . import cells
from .cells import MISSING
from .ids import as_texts
from .names import identity_rank, place_named

IDENTITY_ROLES = ("event", "order")


def identity_places(
    names: Sequence[str], taken: Collection[int], earlier: dict[str, str]
) -> dict[str, int]:
    """The column of each role that has one. That of an `earlier` source of the log comes first."""
    places = {}
    for role in IDENTITY_ROLES:
        ranks = {p: r for p, n in enumerate(names) if (r := identity_rank(n, role)) is not None}
        if role in earlier and (place := place_named(earlier[role], names)) is not None:
            ranks[place] = -1
        if free := [place for place in ranks if place not in taken]:
            places[role] = min(free, key=ranks.__getitem__)
    return places


def fingerprints(column: pa.ChunkedArray) -> NDArray[np.uint32]:
    """A number for each cell, whatever its type, and 0 for an empty one. Model files hold these."""
    places, texts = _distinct_texts(column)
    numbers = map(zlib.crc32, texts.cast(pa.large_binary()).to_pylist())
    return np.fromiter(numbers, np.uint32, len(texts))[places]


def are_row_numbers(column: pa.ChunkedArray, rows: int, earlier_rows: int) -> bool:
    """Whether the cells may only count the rows, so that the next export counts them anew.

    They may if they stay within the count of an earlier source, too: real ids there are all known.
    """
    try:
        ends = pc.min_max(column.cast(pa.float64())).as_py()
    except pa.ArrowException:
        return False
    if ends["min"] is None:
        return False
    firsts = (0, 1, 2) if rows > 2 else (0, 1)  # a spreadsheet's header is its row 1
    return (ends["min"] in firsts and ends["max"] < ends["min"] + rows) or 0 <= ends["min"] <= ends[
        "max"
    ] <= earlier_rows


def _distinct_texts(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    places, texts = distinct(column)
    texts = respelled_column(pc.utf8_trim_whitespace(as_texts(texts).fill_null("")))
    is_missing = cells.as_array(pc.match_substring_regex(texts, MISSING))
    return places, pc.if_else(is_missing, "", texts)

"""What the cells say of a column's role, where its name leaves doubt."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.kinds import Meaning, meaning_of
from . import cells
from .names import OF_EVENTS
from .names import rank as name_rank
from .source import Source
from .times import DateOrder, to_times

_SAMPLE, _MANY_ROWS, _FEW_KINDS = 20_000, 50, 50
_HOUR, _DAY = 3600, 86_400


class Evidence:
    """Tests of a source's columns. One that holds no single values passes none."""

    def __init__(self, source: Source) -> None:
        self._source = source

    def is_empty(self, place: int) -> bool:
        """Whether the column has rows, and no value in any."""
        with contextlib.suppress(cells.BadCells):
            (column,) = map(cells.decoded, self._source.read([place]))
            name = self._source.names[place]  # which a text file may have again among its rows

            def lacks_values(part: pa.ChunkedArray) -> bool:
                filled = part.filter(~cells.are_missing(part))
                return not len(filled) or (
                    cells.is_text(part) and {*filled.unique().to_pylist()} == {name}
                )

            return len(column) > 0 and lacks_values(column[:100]) and lacks_values(column)
        return False

    def is_beside(self, place: int, sides: Sequence[int]) -> bool:
        """Whether the column has a cell for each row of those, and lies in no other nested list."""
        lists = self._source.lists
        return not lists or any(lists[side][: len(lists[place])] == lists[place] for side in sides)

    def filled_share(self, place: int) -> float:
        with contextlib.suppress(cells.BadCells):
            missing = cells.are_missing(*self._sample([place]))
            return 1 - missing.sum() / max(len(missing), 1)
        return 0.0

    def has_no_items(self, place: int) -> bool:
        """Whether many rows have one value, like a shop's id, or each another, like a line's."""
        with contextlib.suppress(cells.BadCells):
            places, texts = cells.distinct_texts(*self._sample([place]))
            return len(places) >= _MANY_ROWS and len(texts) in (1, len(places))
        return False

    def is_kind(self, place: int, rank: int, user: int, item: int) -> bool:
        """Whether it has a handful of words that describe events, and not users or items."""
        with contextlib.suppress(cells.BadCells, ValueError):
            sample = self._sample([place, user, item])
            kinds, *sides = (pd.Series(cells.distinct_texts(column)[0]) for column in sample)
            words = [word for word in cells.distinct_texts(sample[0])[1].to_pylist() if word]
            if not 0 < len(words) <= _FEW_KINDS or max(map(len, words)) > 60:
                return False
            if Meaning.LOOK in map(meaning_of, words):
                return True
            # The type of an item or of a user is the same in all of their rows.
            if len(words) > 1 and any(
                side.duplicated().any() and kinds.groupby(side).nunique().max() == 1
                for side in sides
            ):
                return False
            return rank <= OF_EVENTS or {Meaning.PURCHASE, Meaning.REFUND} <= {
                *map(meaning_of, words)
            }
        return False

    def refines(self, day: int, finer: int) -> bool:
        """Whether the first column has only the days of the second one's times."""
        with contextlib.suppress(cells.BadCells, ValueError):
            sample = self._sample([day, finer])
            is_filled = ~cells.are_missing(sample[0])
            names = [self._source.names[place].lower() for place in (day, finer)]
            stems = {re.sub(r"date\b|date_|time|stamp|[\W_]|ts$|at$", "", name) for name in names}
            # By their names, order_date and paid_at are the times of different things.
            is_same_thing = len(stems) == 1 or "" in stems or name_rank(names[1], "time") != 6
            if not is_same_thing or re.search("updated|modified", names[1]):
                return False
            # A day may be in the shop's zone, and its time in UTC.
            is_zoned = len(stems) == 1 or _names_zones(sample[1])
            for order in ("dmy", "mdy"):
                days, times = (
                    to_times(column.filter(is_filled), None, None, DateOrder(order))
                    for column in sample
                )
                if len(days) and _are_days_of(days, times, is_zoned):
                    return True
        return False

    def numbers_orders(self, place: int, user: int) -> bool:
        """Whether its cells look like #1001, and each belongs to one user."""
        with contextlib.suppress(cells.BadCells):
            (orders, texts), (users, _) = map(cells.distinct_texts, self._sample([place, user]))
            is_number = pc.match_substring_regex(texts, r"^(\S*\d{3}\S*)?$")
            return (
                pc.all(is_number).as_py() and pd.Series(users).groupby(orders).nunique().max() == 1
            )
        return False

    def _sample(self, places: Sequence[int]) -> list[pa.ChunkedArray]:
        """The first and the last rows, but for empty ones and repeats of the header."""
        columns, half = self._source.read(list(places)), _SAMPLE // 2
        rows = np.arange(len(columns[0]))
        rows = rows if len(rows) <= _SAMPLE else np.r_[rows[:half], rows[-half:]]
        columns = [cells.decoded(column).take(rows) for column in columns]
        if not self._source.is_text:
            return columns
        is_row = pc.not_equal(pc.utf8_trim(columns[0], " \ufeff"), self._source.names[places[0]])
        return [column.filter(is_row) for column in columns]


def _names_zones(column: pa.ChunkedArray) -> bool:
    if cells.is_text(column):
        return bool(pc.any(pc.match_substring_regex(column, r":\d\d\S* ?[-+]\d\d")).as_py())
    return bool(getattr(column.type, "tz", None))


def _are_days_of(days: NDArray, times: NDArray, is_zoned: bool) -> bool:
    into = times - days
    if (days % _DAY).any() or not (times % _DAY).any():
        return False
    if not is_zoned:
        return bool(into.min() >= 0 and into.max() < _DAY)
    return bool(
        np.ptp(into) < _DAY + _HOUR and -14 * _HOUR <= into.min() <= into.max() < 36 * _HOUR
    )

"""Copies the new rows of a shop's own table into the journal. It never writes to that table."""

import contextlib
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ..data.events import Events
from ..data.interactions import Origin
from ..data.spelling import id_text
from ..io.addresses import Database
from ..io.databases import Reader, chosen_table, reader_of
from ..io.names import place_named
from ..io.reading import events_in_rows, naming
from ..io.source import NoEvents
from .entries import MICROS, Arrival, Entry, clock, person_of
from .journal import Journal
from .pointer import address_of

_ROWS_AT_ONCE, _GAPS_AT_ONCE, _MOST_GAPS = 5000, 200, 10_000
# In seconds: how long a gap is looked at each time, and then now and again; and how often that is.
_FRESH, _LONGEST_TRANSACTION, _NOW_AND_AGAIN = 10, 3600, 2
_REREAD = 1000  # keys, if the last row has changed
_NO_KEY = -(2**62)


class _Gap(NamedTuple):
    """Keys that were passed over, whose rows may yet be committed."""

    low: int
    high: int
    since: float


class ShopTable:
    """A table whose rows get increasing keys, and how far it has been copied."""

    def __init__(
        self, database: Database, options: dict[str, Any], origin: Origin, model_end: float
    ) -> None:
        """`origin` is the model's, which has the rows up to the time `model_end`."""
        self._database, self._options, self._origin = database, options, origin
        self._model_end, self._opened = model_end, list[Reader]()
        self._gaps: list[_Gap] = []
        self._high: int | None = None
        self._first = self._saved = _NO_KEY
        self._last_row: object = None
        self._next_round = 0.0
        self.skipped = 0  # rows that are no events

    def copy_new_rows(self, journal: Journal) -> bool:
        """Takes one step, and says whether more rows are waiting."""
        try:
            with naming(str(self._database), None):
                return self._step(journal)
        except (ValueError, OSError):
            self.close()
            raise

    def close(self) -> None:
        while self._opened:
            self._opened.pop().close()

    def _step(self, journal: Journal) -> bool:
        if not self._opened:
            self._open()
        if self._high is None:
            self._high = self._first = self._start(journal)
        moment, high = time.monotonic(), self._high
        is_round = moment >= self._next_round
        # The last row comes again, since SQLite gives the keys of deleted last rows to new ones.
        rows = self._rows(f"{self._key} >= {high}", _ROWS_AT_ONCE)
        has_last = len(rows) > 0 and rows[0][0].as_py() == high
        if self._last_row not in (None, str(rows[:1].to_pylist()) * has_last):
            self._step_back(high)
            return True
        fresh = rows[int(has_last) :]
        late = [*self._late_rows(moment - (_LONGEST_TRANSACTION if is_round else _FRESH))]
        for part in (*late, fresh):
            if arrivals := self._arrivals(part):
                journal.append(arrivals)
        self._advance(high, [key for part in late for key in part[0].to_pylist()], fresh, moment)
        if is_round:
            self._save(journal)
            self._next_round = moment + _NOW_AND_AGAIN
        return len(rows) == _ROWS_AT_ONCE

    def _open(self) -> None:
        self._opened.append(reader := reader_of(self._database))
        tables = reader.tables()
        name = chosen_table(list(tables), self._database.table, self._origin.get("table"))
        self._table, self._name = tables[name], f"{address_of(self._database)} {name}"
        if (key := reader.row_key(self._table)) is None:
            raise ValueError(
                f"{name!r} can't be followed, since nothing numbers its rows as they come; it "
                "must be a table with a rowid, or with an indexed column such as a bigserial"
            )
        self._key, self._identity = key, name

    def _rows(self, condition: str, most: int, order: str = "") -> pa.Table:
        """Rows with their key first."""
        return self._opened[0].rows(
            f"SELECT {self._key} AS rir_key, * FROM {self._table} WHERE {condition} "
            f"ORDER BY 1 {order} LIMIT {most}"
        )

    def _start(self, journal: Journal) -> int:
        """The key up to which the journal or the model has the rows."""
        rows = self._rows("true", _ROWS_AT_ONCE, "DESC")
        start = rows[0][0].as_py() if len(rows) else _NO_KEY
        read = self._events(rows)
        if read:  # later, a few rows might not tell the columns apart
            self._origin = read[0].origin or {}
        select = "SELECT position FROM rir_followed WHERE name = ?"
        if saved := journal.connection.rows(select, self._name):
            return saved[0][0]
        while read and read[0].times is not None:
            keys = np.array(rows[0].to_pylist())
            if not len(later := keys[read[1]][read[0].times >= self._model_end]):
                break
            start = int(later.min()) - 1
            rows = self._rows(f"{self._key} < {keys.min()}", _ROWS_AT_ONCE, "DESC")
            read = self._events(rows)
        return start

    def _step_back(self, high: int) -> None:
        last = self._rows("true", 1, "DESC")
        end = last[0][0].as_py() if len(last) else _NO_KEY
        self._first = self._first if end >= self._first else max(end - _REREAD, _NO_KEY)
        self._high, self._last_row = max(self._first, min(high, end) - _REREAD), None

    def _late_rows(self, since: float) -> Iterator[pa.Table]:
        gaps = [gap for gap in self._gaps if gap.since >= since]
        for first in range(0, len(gaps), _GAPS_AT_ONCE):
            part = gaps[first : first + _GAPS_AT_ONCE]
            within = " OR ".join(f"{self._key} BETWEEN {low} AND {high}" for low, high, _ in part)
            yield self._rows(within, _ROWS_AT_ONCE)

    def _advance(self, high: int, late: list[int], fresh: pa.Table, moment: float) -> None:
        gaps = [gap for gap in self._gaps if gap.since >= moment - _LONGEST_TRANSACTION]
        keys = fresh[0].to_pylist()
        if keys:
            self._high, self._last_row = keys[-1], str(fresh[-1:].to_pylist())
            if self._database.path is None:  # SQLite has one writer at a time
                gaps.append(_Gap(high + 1, keys[-1], moment))
        taken = np.array(sorted(late + keys), np.int64)
        if len(taken):
            gaps = [rest for gap in gaps for rest in _without(gap, taken)]
        self._gaps = gaps[-_MOST_GAPS:]

    def _save(self, journal: Journal) -> None:
        assert self._high is not None
        position = min([self._high, *(gap.low - 1 for gap in self._gaps)])
        if position != self._saved or not self._next_round:
            with journal.writing():
                journal.connection.rows(
                    "INSERT INTO rir_followed VALUES (?, ?) "
                    "ON CONFLICT (name) DO UPDATE SET position = excluded.position",
                    *(self._name, position),
                )
            self._saved = position

    def _events(self, rows: pa.Table) -> tuple[Events, Any] | None:
        """The events of these rows with the row of each, or None if there are none."""
        with contextlib.suppress(NoEvents), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            options = self._options | {"skip_bad_rows": True}
            return events_in_rows(rows.remove_column(0), options, self._origin) if rows else None
        return None

    def _arrivals(self, rows: pa.Table) -> list[Arrival]:
        try:
            read = self._events(rows)
        except ValueError:  # one bad row must not hold up those after it
            if len(rows) > 1:
                half = len(rows) // 2
                return self._arrivals(rows[:half]) + self._arrivals(rows[half:])
            read = None
        self.skipped += len(rows) - (len(read[0]) if read else 0)
        if not read:
            return []
        events, rows, moment = read[0], rows.take(read[1]), clock()
        named = (events.origin or {}).get("identities", {})

        def texts(*names: str | None) -> list[str | None]:
            places = (place_named(name, rows.column_names) for name in names if name)
            place = next((place for place in places if place is not None), None)
            cells = [None] * len(rows) if place is None else rows[place].to_pylist()
            return [None if cell is None else id_text(cell) for cell in cells]

        def listed(column: Any) -> list[Any]:
            return [None] * len(events) if column is None else column.tolist()

        fields = zip(
            rows[0].to_pylist(),
            events.user_ids[events.users],
            events.item_ids[events.items],
            listed(events.times),
            listed(events.kinds),
            listed(events.values),
            texts(named.get("order")),
            texts(named.get("event")),
            texts("list", "list_id"),
            strict=True,
        )
        arrivals = []
        for place, (key, user, item, seconds, kind, *others) in enumerate(fields):
            if "\0" in f"{user}{item}{kind}{others}" or not abs(seconds or 0) < 2**62 / MICROS:
                self.skipped += 1
                continue
            when = moment + place if seconds is None else round(seconds * MICROS)
            entry = Entry(0, person_of(user), user, item, when, kind or None, *others)
            arrivals.append(Arrival.known_by(entry, self._identity, key, user, item, seconds))
        return arrivals


def _without(gap: _Gap, keys: Any) -> Iterator[_Gap]:
    """What is left of a gap without these increasing keys."""
    inside = keys[keys.searchsorted(gap.low) : keys.searchsorted(gap.high, "right")].tolist()
    for before, after in zip([gap.low - 1, *inside], [*inside, gap.high + 1], strict=True):
        if after - before > 1:
            yield _Gap(before + 1, after - 1, gap.since)

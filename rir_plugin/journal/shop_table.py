"""Copies the new rows of a shop's own table into the journal. It never writes to that table."""

import contextlib
import hashlib
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from .. import limits
from ..data.events import Events
from ..data.interactions import Origin
from ..data.spelling import id_text
from ..history.doubtful_times import DATES_FROM
from ..io.addresses import Database
from ..io.databases import Reader, chosen_table, reader_of
from ..io.names import place_named
from ..io.reading import events_in_rows, naming
from ..io.source import NoEvents
from .entries import Arrival, Entry, checked_time, clock, person_of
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
        self._saved: object = None
        self._last_row: str | None = None  # the hash of the row whose key is `_high`
        self._next_round, self._reread_to = 0.0, _NO_KEY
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
            self._high, self._last_row = self._start(journal)
        moment, high = time.monotonic(), self._high
        is_round = moment >= self._next_round
        # The last row comes again, since SQLite gives the keys of deleted last rows to new ones.
        rows = self._rows(f"{self._key} >= {high}", _ROWS_AT_ONCE)
        has_last = len(rows) > 0 and rows[0][0].as_py() == high
        last_row = _hash_of(rows[:1]) if has_last else None
        if self._last_row not in (None, last_row):
            self._step_back(high)
            return True
        self._last_row = last_row
        fresh = rows[int(has_last) :]
        late = [*self._late_rows(moment - (_LONGEST_TRANSACTION if is_round else _FRESH))]
        for part in (*late, fresh):
            if arrivals := self._arrivals(part):
                journal.append(arrivals)
        self._advance(high, [key for part in late for key in part[0].to_pylist()], fresh, moment)
        self._save(journal)
        if is_round:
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

    def _start(self, journal: Journal) -> tuple[int, str | None]:
        """The key up to which the journal or the model has the rows, and that row's hash."""
        rows = self._rows("true", _ROWS_AT_ONCE, "DESC")
        start = rows[0][0].as_py() if len(rows) else _NO_KEY
        read = self._events(rows)
        if read:  # later, a few rows might not tell the columns apart
            self._origin = read[0].origin or {}
        select = "SELECT position, last_row FROM rir_followed WHERE name = ?"
        if saved := journal.connection.rows(select, self._name):
            return saved[0][0], saved[0][1]
        while read:
            keys = np.array(rows[0].to_pylist())
            if not len(later := keys[read[1]][np.asarray(read[0].times) >= self._model_end]):
                break
            start = int(later.min()) - 1
            rows = self._rows(f"{self._key} < {keys.min()}", _ROWS_AT_ONCE, "DESC")
            read = self._events(rows)
        return start, None

    def _step_back(self, high: int) -> None:
        last = self._rows("true", 1, "DESC")
        end = last[0][0].as_py() if len(last) else _NO_KEY
        self._high, self._last_row = max(min(high, end) - _REREAD, _NO_KEY), None
        self._reread_to = high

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
            self._high, self._last_row = keys[-1], _hash_of(fresh[-1:])
            if self._database.path is None:  # SQLite has one writer at a time
                gaps.append(_Gap(high + 1, keys[-1], moment))
        taken = np.array(sorted(late + keys), np.int64)
        if len(taken):
            gaps = [rest for gap in gaps for rest in _without(gap, taken)]
        self._gaps = gaps[-_MOST_GAPS:]

    def _save(self, journal: Journal) -> None:
        assert self._high is not None
        position = min([self._high, *(gap.low - 1 for gap in self._gaps)])
        saved = position, self._last_row if position == self._high else None
        if saved != self._saved:
            with journal.writing():
                journal.connection.rows(
                    "INSERT INTO rir_followed VALUES (?, ?, ?) ON CONFLICT (name) "
                    "DO UPDATE SET position = excluded.position, last_row = excluded.last_row",
                    *(self._name, *saved),
                )
            self._saved = saved

    def _events(self, rows: pa.Table) -> tuple[Events, Any] | None:
        """The events of these rows with the row of each, or None if there are none."""
        if not len(rows):
            return None
        with contextlib.suppress(NoEvents), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            options = self._options | {"skip_bad_rows": True}
            read = events_in_rows(rows.remove_column(0), options, self._origin)
            if read[0].times is None:  # nothing would tell the model which rows it has
                raise ValueError("the table can't be followed, since its rows have no time")
            return read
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
        arrivals, has_dates = [], DATES_FROM <= self._model_end < np.inf
        for key, user, item, seconds, kind, value, *ids in fields:
            if key <= self._reread_to and seconds < self._model_end < np.inf:
                continue
            try:
                limits.require(abs(value or 0), limits.EVENT_VALUE, "its value")
                if "\0" in "".join(filter(None, [user, item, kind, *ids])):
                    raise ValueError
                when = checked_time(seconds, moment, has_dates)
            except ValueError:
                self.skipped += 1
                continue
            entry = Entry(0, person_of(user), user, item, when, kind or None, value, *ids)
            arrivals.append(Arrival.known_by(entry, self._identity, key, user, item, seconds))
        return arrivals


def _hash_of(row: pa.Table) -> str:
    """The same for 3 and 3.0, since a cell's type follows the other rows that are read with it."""
    cells = [id_text(column[0].as_py()) for column in row.columns]
    return hashlib.blake2b(ascii(cells).encode(), digest_size=4).hexdigest()


def _without(gap: _Gap, keys: Any) -> Iterator[_Gap]:
    """What is left of a gap without these increasing keys."""
    inside = keys[keys.searchsorted(gap.low) : keys.searchsorted(gap.high, "right")].tolist()
    for before, after in zip([gap.low - 1, *inside], [*inside, gap.high + 1], strict=True):
        if after - before > 1:
            yield _Gap(before + 1, after - 1, gap.since)

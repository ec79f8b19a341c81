"""Writes events to the journal, and reads them in the order of their commits."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..io.addresses import Database
from .connections import as_json, connection_to
from .entries import MICROS, Arrival, Entry, clock
from .schema import FORMAT_VERSION, create_if_missing

_ENTRY = ", ".join(Entry._fields)
_TYPES = {
    **dict.fromkeys(Entry._fields, "text"),
    **dict.fromkeys(("position", "person", "time"), "bigint"),
    "value": "double precision",
    "identity": "text",
}
# So that an old batch that is sent again does not bring a person back.
NOT_FORGOTTEN = f"""NOT EXISTS (SELECT 1 FROM rir_forgotten AS forgotten
    WHERE forgotten.person = given.person AND given.time <= forgotten.until * {MICROS})"""


class Head(NamedTuple):
    """The one row of rir_journal."""

    format: int
    id: str  # by which a model knows how far it has read this journal
    position: int  # of the last write
    forgotten_at: int  # that of the last request to forget
    pruned_to: int  # that of the last event that was pruned
    target: str | None


class Journal:
    """A journal, through a connection of its own. It raises Unavailable while that is away."""

    def __init__(self, database: Database) -> None:
        self.connection = connection_to(database)

    def __enter__(self) -> "Journal":
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()

    def create_if_missing(self) -> None:
        create_if_missing(self.connection)
        self.head()

    def head(self) -> Head:
        (row,) = self.connection.rows("SELECT * FROM rir_journal")
        if row[0] > FORMAT_VERSION:
            raise ValueError(
                f"{self.connection.database} is a journal of format {row[0]}; "
                "upgrade rir-plugin to use it"
            )
        return Head._make(row)

    @contextlib.contextmanager
    def writing(self, count: int = 0) -> Iterator[int]:
        """A transaction in which no other writer works. It gives the first of so many positions.

        With a sequence, a lower position could commit after a higher one, and a reader would miss
        it. Positions keep up with the clock, so none is used again after a restore from a backup.
        """
        with self.connection.transaction():
            moment = clock() if count else 0
            ((last,),) = self.connection.rows(
                "UPDATE rir_journal SET position = ? + CASE WHEN position > ? THEN position "
                "ELSE ? END RETURNING position",
                *(count, moment, moment),
            )
            yield last - count + 1

    def append(self, arrivals: Sequence[Arrival]) -> list[bool]:
        """Commits the events, and marks those that were new and of nobody forgotten."""
        rows = as_json([(n, *entry[1:], key) for n, (entry, key) in enumerate(arrivals)])
        connection = self.connection
        with self.writing(len(arrivals)) as first:
            count = connection.changes(
                f"INSERT INTO rir_events SELECT ? + {_ENTRY}, identity "
                f"FROM {connection.given_rows(_TYPES)} WHERE {NOT_FORGOTTEN} "
                "AND NOT EXISTS (SELECT 1 FROM rir_erased WHERE identity = given.identity) "
                "ON CONFLICT (identity) DO NOTHING",
                *(first, rows),
            )
            if count == len(arrivals):
                return [True] * count
            written = connection.many_rows("position", "FROM rir_events WHERE position >= ?", first)
        places = {position - first for (position,) in written}
        return [place in places for place in range(len(arrivals))]

    def entries(self, after: int, until: int, most: int) -> tuple[list[Entry], int]:
        """The first events between two positions, and the position up to which that is all."""
        rest = "FROM rir_events WHERE position > ? AND position <= ? ORDER BY position LIMIT ?"
        rows = self.connection.many_rows(_ENTRY, rest, after, until, most) if until > after else []
        entries = sorted(map(Entry._make, rows))
        return entries, entries[-1].position if len(entries) == most else max(after, until)

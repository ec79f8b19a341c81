"""Keeps the journal small. An event goes only when every model file that reads it has it."""

import os
import socket
from typing import NamedTuple

import pandas as pd

from .connections import as_json
from .entries import clock
from .journal import Journal
from .lists import id_prefix, lists_between
from .outcomes import DAY, OF_DAYS, OF_PEOPLE, SETTING, Outcomes

_SILENT_DAYS = 90  # after which a host counts as gone
_OPEN_DAYS = 14  # for which a list waits for its click, and then for the purchase
_ROWS_AT_ONCE = 10_000  # since other writers wait meanwhile


class Pruned(NamedTuple):
    """How many rows were deleted."""

    events: int
    lists: int


def register(journal: Journal, model_path: str, position: int) -> None:
    """Says up to which position a model file on this host has the events."""
    with journal.writing():
        journal.connection.rows(
            "INSERT INTO rir_readers VALUES (?, ?, ?) ON CONFLICT (name) "
            "DO UPDATE SET position = excluded.position, seen = excluded.seen",
            *(ascii(f"{socket.gethostname()}:{os.path.realpath(model_path)}"), position, clock()),
        )


def prune(journal: Journal, days: float) -> Pruned:
    """Deletes what came over so many days ago. Lists go first, since their outcomes need events."""
    before, settled = (max(clock() - int(n * DAY), 0) for n in (days, max(days, _OPEN_DAYS)))
    lists = _tally_and_delete_lists(journal, id_prefix(settled))
    connection, events = journal.connection, 0
    connection.rows("DELETE FROM rir_erased WHERE time < ?", settled)
    before = min([before, *(first.time for first in lists_between(journal, "", "g", 1))])
    while True:
        with journal.writing():
            connection.rows("DELETE FROM rir_readers WHERE seen < ?", clock() - _SILENT_DAYS * DAY)
            ((held,),) = connection.rows("SELECT coalesce(min(position), 0) FROM rir_readers")
            ((last,),) = connection.rows(
                "SELECT max(position) FROM (SELECT position FROM rir_events WHERE position <= ? "
                "ORDER BY position LIMIT ?) AS oldest",
                *(min(held, before), _ROWS_AT_ONCE),
            )
            if last is None:
                return Pruned(events, lists)
            # An event with an id and no time would seem new to the model if it were sent again.
            connection.rows(
                "INSERT INTO rir_erased SELECT identity, position FROM rir_events WHERE "
                "position BETWEEN ? AND ? AND event_id IS NOT NULL ON CONFLICT DO NOTHING",
                *(settled, last),
            )
            events += connection.changes("DELETE FROM rir_events WHERE position <= ?", last)
            connection.rows("UPDATE rir_journal SET pruned_to = ?", last)


def _tally_and_delete_lists(journal: Journal, before: str) -> int:
    if not lists_between(journal, "", before, 1):
        return 0
    connection, outcomes, count = journal.connection, Outcomes(journal), 0
    while True:
        with journal.writing():
            if not (lists := lists_between(journal, "", before, _ROWS_AT_ONCE)):
                return count
            people, days = outcomes.tallies(lists)
            _add(journal, "rir_people", people, OF_PEOPLE)
            _add(journal, "rir_days", days, OF_DAYS)
            count += connection.changes("DELETE FROM rir_lists WHERE id <= ?", lists[-1].id)
            # Or an erasure that is under way could miss them.
            waiting = "SELECT person FROM rir_forgotten WHERE is_erased = 0"
            connection.rows(f"DELETE FROM rir_people WHERE person IN ({waiting})")


def _add(journal: Journal, table: str, rows: pd.DataFrame, counts: list[str]) -> None:
    types = dict.fromkeys(rows, "bigint") | {"scenario": "text", "share": "double precision"}
    sums = ", ".join(f"{name} = {table}.{name} + excluded.{name}" for name in counts)
    journal.connection.rows(
        f"INSERT INTO {table} SELECT * FROM {journal.connection.given_rows(types)} WHERE true "
        f"ON CONFLICT ({', '.join([rows.columns[0], *SETTING])}) DO UPDATE SET {sums}",
        as_json(list(rows.itertuples(index=False))),
    )

"""Removes people from the journal, in two steps of which the second can be taken again."""

from ..history.forgotten import Forgotten
from .entries import MICROS, clock, signed
from .journal import Journal

_MARK = """INSERT INTO rir_forgotten VALUES (?, ?, 0) ON CONFLICT (person) DO UPDATE
    SET until = excluded.until, is_erased = 0 WHERE excluded.until > rir_forgotten.until"""
_WAITING = "SELECT person FROM rir_forgotten WHERE is_erased = 0"
_UNTIL = f"(SELECT until * {MICROS} FROM rir_forgotten WHERE rir_forgotten.person = {{}}.person)"


def forgotten_in(journal: Journal) -> Forgotten:
    rows = journal.connection.rows("SELECT person, until FROM rir_forgotten")
    return Forgotten({person % 2**64: until for person, until in rows})


def mark(journal: Journal, requests: Forgotten) -> None:
    """Records the requests. From then on the people's earlier events are not written or read."""
    connection = journal.connection
    if not (requests := requests.beyond(forgotten_in(journal))).until:
        return
    with journal.writing(1) as position:
        for key, until in requests.until.items():
            connection.rows(_MARK, signed(key), until)
        # An event may have come before the request with a time after it, from a fast clock.
        ahead = connection.rows(
            f"SELECT person, max(time) FROM rir_events WHERE person IN ({_WAITING}) "
            f"AND position <= {_UNTIL.format('rir_events')} GROUP BY person"
        )
        for person, time in ahead:
            connection.rows(_MARK, person, (time + 1) / MICROS)
        connection.rows("UPDATE rir_journal SET forgotten_at = ?", position)


def is_erased(journal: Journal) -> bool:
    return not journal.connection.rows(f"{_WAITING} LIMIT 1")


def erase(journal: Journal) -> None:
    """Deletes all that is held of the people who are marked, and then its bytes."""
    connection = journal.connection
    if not (
        waiting := connection.rows("SELECT person, until FROM rir_forgotten WHERE is_erased=0")
    ):
        return
    events, lists = (
        f"FROM {table} WHERE person IN ({_WAITING}) AND time <= {_UNTIL.format(table)}"
        for table in ("rir_events", "rir_lists")
    )
    # An event with an id and no time would seem new if it were sent again.
    connection.rows(
        f"INSERT INTO rir_erased SELECT identity, ? {events} AND event_id IS NOT NULL "
        "ON CONFLICT DO NOTHING",
        clock(),
    )
    connection.rows(f"DELETE {events}")
    connection.rows(f"DELETE {lists}")
    connection.rows(f"DELETE FROM rir_people WHERE person IN ({_WAITING})")
    connection.scrub()
    with journal.writing():
        for request in waiting:
            done = "UPDATE rir_forgotten SET is_erased = 1 WHERE person = ? AND until = ?"
            connection.rows(done, *request)

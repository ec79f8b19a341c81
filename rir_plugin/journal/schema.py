"""The journal's tables (docs/reference/files.md), and how a new journal is made."""

import contextlib
import os
import uuid

from ..io.databases import JOURNAL_VIEW
from .connections import Connection

FORMAT_VERSION = 1
_LOCK = 0x726972  # any number, for PostgreSQL's advisory lock
_COUNTS = "lists bigint NOT NULL, clicked bigint NOT NULL, bought bigint NOT NULL"
_SETTING = "scenario text NOT NULL, share double precision NOT NULL, arm integer NOT NULL"
_TABLES = {
    "rir_journal": """format integer NOT NULL, id text NOT NULL, position bigint NOT NULL,
        forgotten_at bigint NOT NULL, pruned_to bigint NOT NULL, target text""",
    "rir_events": """position {serial} PRIMARY KEY, person bigint NOT NULL, user_id text NOT NULL,
        item text NOT NULL, time bigint NOT NULL, kind text, value double precision,
        order_id text, event_id text, list_id text, identity {key} NOT NULL UNIQUE""",
    "rir_forgotten": """person bigint PRIMARY KEY, until double precision NOT NULL,
        is_erased integer NOT NULL""",
    "rir_erased": "identity {key} PRIMARY KEY, time bigint NOT NULL",
    "rir_readers": "name text PRIMARY KEY, position bigint NOT NULL, seen bigint NOT NULL",
    "rir_followed": "name text PRIMARY KEY, position bigint NOT NULL, last_row text",
    "rir_lists": f"""id {{key}} PRIMARY KEY, time bigint NOT NULL, person bigint NOT NULL,
        {_SETTING}""",
    "rir_people": f"""person bigint NOT NULL, {_SETTING}, {_COUNTS}, followed bigint NOT NULL,
        PRIMARY KEY (person, scenario, share, arm)""",
    "rir_days": f"""day bigint NOT NULL, {_SETTING}, {_COUNTS},
        PRIMARY KEY (day, scenario, share, arm)""",
}
_LOG = """SELECT user_id, item, time / 1000000.0 AS time, kind, coalesce(value, 1) AS value,
    order_id, event_id FROM rir_events ORDER BY position"""


def create_if_missing(connection: Connection) -> None:
    """Makes the tables, and for SQLite a file that only its owner can read."""
    if path := connection.database.path:
        with contextlib.suppress(FileExistsError):
            os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        if not (tables := connection.table_names()):
            path.chmod(0o600)
            connection.rows("PRAGMA journal_mode=WAL")
        elif "rir_journal" not in tables:
            raise ValueError(f"{connection.database} has other tables; give the journal a new file")
    with connection.transaction():
        if not path:
            connection.rows("SELECT pg_advisory_xact_lock(?)", _LOCK)
        if "rir_journal" in connection.table_names():
            return
        for name, columns in _TABLES.items():
            typed = columns.format(key=connection.KEY_TEXT, serial="integer" if path else "bigint")
            connection.rows(f"CREATE TABLE {name} ({typed})")
        connection.rows(f"CREATE VIEW {JOURNAL_VIEW} AS {_LOG}")
        first = "INSERT INTO rir_journal VALUES (?, ?, 0, 0, 0, NULL)"
        connection.rows(first, FORMAT_VERSION, uuid.uuid4().hex)

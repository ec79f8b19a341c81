"""One connection to a journal's database, which is made again after any failure."""

import contextlib
import json
import os
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..io.addresses import Database, described_error, missing_driver
from ..io.postgres import with_patience

_WAIT = 8  # seconds, for another writer


class Unavailable(OSError):
    """The error for a journal that can't be read or written at the moment."""


class Connection(ABC):
    """Runs SQL that both databases speak, with ? for a parameter. One thread uses it at a time.

    Many rows travel as one JSON text, since a driver would give up the GIL for each of them, and
    wait for a busy server's requests each time.
    """

    KEY_TEXT = "text"  # the type of a key that sorts by its bytes
    _BEGIN_WRITING: str
    _BEGIN_READING: str
    _ALL_AS_JSON: str

    def __init__(self, database: Database, errors: tuple[type[Exception], ...]) -> None:
        self.database = database
        self._errors: tuple[type[Exception], ...] = (OSError, *errors)
        self._open: Any = None

    def rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._guarded():
            cursor = self._cursor(sql, parameters)
            return cursor.fetchall() if cursor.description else []

    def changes(self, sql: str, *parameters: object) -> int:
        """Runs a statement, and counts the rows that it has changed."""
        with self._guarded():
            return self._cursor(sql, parameters).rowcount

    def many_rows(self, columns: str, rest: str, *parameters: object) -> list[list[Any]]:
        """`SELECT columns rest`, in no certain order."""
        sql = f"SELECT {self._ALL_AS_JSON.format(columns)} FROM (SELECT {columns} {rest}) AS chosen"
        return json.loads(self.rows(sql, *parameters)[0][0] or "[]")

    @abstractmethod
    def given_rows(self, types: Mapping[str, str]) -> str:
        """A table `given` with these columns, whose one parameter is `as_json` of its rows."""

    @abstractmethod
    def table_names(self) -> list[str]: ...

    @abstractmethod
    def scrub(self) -> None:
        """Removes the bytes of deleted rows, as far as a client can."""

    @contextlib.contextmanager
    def transaction(self, writes: bool = True) -> Iterator[None]:
        self.rows(self._BEGIN_WRITING if writes else self._BEGIN_READING)
        try:
            yield
        except BaseException:
            self.close()
            raise
        self.rows("COMMIT")

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened is not None:
            with contextlib.suppress(*self._errors):
                opened.close()

    @abstractmethod
    def _connect(self) -> Any: ...

    def _cursor(self, sql: str, parameters: Sequence[object]) -> Any:
        self._open = self._open or self._connect()
        return self._open.execute(sql, parameters)

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except self._errors as error:
            self.close()
            raise Unavailable(f"{self.database}: {described_error(error, self.database)}") from None


def as_json(rows: Sequence[Sequence[object]]) -> str:
    return json.dumps(rows, ensure_ascii=False)


def connection_to(database: Database) -> Connection:
    return _Postgres(database) if database.path is None else _Sqlite(database, database.path)


class _Sqlite(Connection):
    """A connection to a file that must exist. Each commit is synced."""

    _BEGIN_WRITING, _BEGIN_READING = "BEGIN IMMEDIATE", "BEGIN"
    _ALL_AS_JSON = "json_group_array(json_array({}))"

    def __init__(self, database: Database, path: Path) -> None:
        super().__init__(database, (sqlite3.Error,))
        self._path = path.resolve()

    def given_rows(self, types: Mapping[str, str]) -> str:
        cells = (f"json_extract(value, '$[{n}]') AS {name}" for n, name in enumerate(types))
        return f"(SELECT {', '.join(cells)} FROM json_each(?)) AS given"

    def table_names(self) -> list[str]:
        return [name for (name,) in self.rows("SELECT name FROM sqlite_master WHERE type='table'")]

    def scrub(self) -> None:
        # secure_delete alone misses the copies that splitting a page has left behind.
        self.rows("VACUUM")
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise Unavailable(f"{self.database}: a reader keeps its log from being emptied")

    def _connect(self) -> sqlite3.Connection:
        self._file = self._path.stat()
        opened = sqlite3.connect(
            f"{self._path.as_uri()}?mode=rw",
            _WAIT,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        for setting in ("synchronous=FULL", "secure_delete=ON", "journal_size_limit=16000000"):
            opened.execute(f"PRAGMA {setting}")
        return opened

    def _cursor(self, sql: str, parameters: Sequence[object]) -> Any:
        cursor = super()._cursor(sql, parameters)
        # SQLite would go on writing to a file that has been deleted.
        if sql == "COMMIT" and not os.path.samestat(self._file, self._path.stat()):
            raise OSError("the file has been replaced")
        return cursor


class _Postgres(Connection):
    """A connection through psycopg, which needs the extra [postgres]."""

    KEY_TEXT = 'text COLLATE "C"'
    # A host that is cut off in a transaction must not hold up the others' writes for long.
    _BEGIN_WRITING = (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{_WAIT}s'; "
        "SET LOCAL idle_in_transaction_session_timeout = '4s'"
    )
    _BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    _ALL_AS_JSON = "json_agg(json_build_array({}))::text"

    def __init__(self, database: Database) -> None:
        try:
            import psycopg
        except ModuleNotFoundError as error:
            raise missing_driver(error) from None
        super().__init__(database, (psycopg.Error,))
        self._driver = psycopg

    def given_rows(self, types: Mapping[str, str]) -> str:
        cells = (f"(value->>{n})::{kind} AS {name}" for n, (name, kind) in enumerate(types.items()))
        return f"(SELECT {', '.join(cells)} FROM jsonb_array_elements(?::jsonb)) AS given"

    def table_names(self) -> list[str]:
        select = "SELECT relname FROM pg_class WHERE relkind = 'r' AND pg_table_is_visible(oid)"
        return [name for (name,) in self.rows(select)]

    def scrub(self) -> None:
        """PostgreSQL reuses the space by itself, and its WAL is its administrator's."""

    def _connect(self) -> Any:
        # Prepared statements would not survive a pooler such as PgBouncer.
        url = with_patience(self.database)
        return self._driver.connect(
            url, autocommit=True, prepare_threshold=None, client_encoding="utf8"
        )

    def _cursor(self, sql: str, parameters: Sequence[object]) -> Any:
        return super()._cursor(sql.replace("?", "%s"), parameters)

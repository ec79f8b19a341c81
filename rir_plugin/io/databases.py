"""A database's table or query as a source. Nothing here can write to it."""

import contextlib
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import pyarrow as pa

from .addresses import Database
from .parquet import table_source
from .postgres import PostgresReader
from .source import Source
from .sqlite import SqliteReader

JOURNAL_VIEW = "rir_log"  # a journal's events, under the names that a log's columns have
_OF_JOURNAL = "rir_"


class Reader(Protocol):
    """A connection that only reads."""

    def tables(self) -> dict[str, str]:
        """For the name of each table and view, that name as SQL."""

    def rows(self, select: str) -> pa.Table: ...

    def row_key(self, table: str) -> str | None:
        """As SQL, a column of whole numbers that the database hands out in order, if any."""

    def close(self) -> None: ...


def reader_of(database: Database) -> Reader:
    return PostgresReader(database) if database.path is None else SqliteReader(database.path)


@contextlib.contextmanager
def reading(database: Database) -> Iterator[Reader]:
    with contextlib.closing(reader_of(database)) as reader:
        yield reader


def database_source(database: Database, usual_table: str | None = None) -> Source:
    """Reads all columns at once, since a second pass could give other rows."""
    with reading(database) as reader:
        if database.query is not None:
            return source_of_rows(reader.rows(database.query.rstrip("; \t\r\n")))
        tables = reader.tables()
        name = chosen_table(list(tables), database.table, usual_table)
        if name == JOURNAL_VIEW and len(
            reader.rows("SELECT 1 FROM rir_journal WHERE pruned_to > 0")
        ):
            warnings.warn(
                "the journal's older events have moved to the model file that rir update folded "
                "them into, and only a fit that replaces that file gets them",
                stacklevel=2,
            )
        source = source_of_rows(reader.rows(f"SELECT * FROM {tables[name]}"))
        return source if name == JOURNAL_VIEW else replace(source, table=name)


def source_of_rows(rows: pa.Table) -> Source:
    # Decimals come as text, and so do all numbers that were imported into SQLite from a file.
    return replace(table_source(rows), untyped=True)


def chosen_table(names: Sequence[str], given: str | None, usual: str | None = None) -> str:
    """One of the database's own names, so that what the user gave never reaches any SQL."""
    others = [name for name in names if not name.rpartition(".")[2].startswith(_OF_JOURNAL)]
    if given is None:
        for name in (usual, None if others else JOURNAL_VIEW):
            if name and name in names:
                return name
        matches = others
    else:
        bare = given.casefold().removeprefix("public.")
        matches = [given] if given in names else [n for n in names if n.casefold() == bare]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(map(repr, sorted(others)[:50])) or "none"
    problem = "give --table or --query" if given is None else f"it has no table {given[:100]!r}"
    raise ValueError(f"{problem}; its tables are {listed}")


def is_journal(database: Database) -> bool:
    """Whether this stands for a journal of live events, and not for a table beside one."""
    with reading(database) as reader:
        names = reader.tables()
    has_others = any(not name.startswith(_OF_JOURNAL) for name in names)
    return JOURNAL_VIEW in names and not (has_others and (database.table or database.query))

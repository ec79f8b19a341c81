"""Reads SQLite, whose columns may each hold cells of any type."""

import contextlib
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from ..data.spelling import id_text
from ..runtime.memory import require_memory

_ROWS_AT_ONCE = 50_000
_READING = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqliteReader:
    """A connection that only reads."""

    def __init__(self, path: Path) -> None:
        path.stat()  # for an error that names the cause
        with _refusing():
            address = f"{path.resolve().as_uri()}?mode=ro"
            self._connection = sqlite3.connect(address, 30, uri=True, check_same_thread=False)
        # A read-only connection could still make other files, by ATTACH or VACUUM INTO.
        self._connection.set_authorizer(_only_reading)

    def tables(self) -> dict[str, str]:
        select = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        names = self.rows(select)["name"].to_pylist()
        return {name: quoted(name) for name in names if not name.startswith("sqlite_")}

    def rows(self, select: str) -> pa.Table:
        with _refusing():
            cursor, size = self._connection.execute(select), 0
            names = [column[0] for column in cursor.description or ()]
            parts: list[list[pa.Array]] = [[] for _ in names]
            while rows := cursor.fetchmany(_ROWS_AT_ONCE):
                for chunks, cells in zip(parts, zip(*rows, strict=True), strict=True):
                    chunks.append(_typed(cells))
                    size += chunks[-1].nbytes
                require_memory(2 * size, "reading it")
        return pa.Table.from_arrays([*map(_joined, parts)], names)

    def row_key(self, table: str) -> str | None:
        try:  # a view has none, or NULL
            first = self.rows(f"SELECT _rowid_ FROM {table} LIMIT 1")
        except ValueError:
            return None
        return None if first[0].null_count else "_rowid_"

    def close(self) -> None:
        self._connection.close()


def _only_reading(action: int, table: str | None, *_: object) -> int:
    # SQLite asks for this when it sets up a function such as json_each, and writes nothing.
    is_set_up = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READING or is_set_up else sqlite3.SQLITE_DENY


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, sqlite3.Warning) as error:
        is_denied = str(error) in ("not authorized", "authorization denied")
        raise ValueError("the query may only read" if is_denied else str(error)) from None


def _typed(cells: Sequence[object]) -> pa.Array:
    with contextlib.suppress(pa.ArrowException):
        return pa.array(cells)
    return _as_text(cells)


def _as_text(cells: Sequence[object]) -> pa.Array:
    return pa.array([None if cell is None else id_text(cell) for cell in cells], pa.string())


def _joined(chunks: list[pa.Array]) -> pa.ChunkedArray:
    types = {chunk.type for chunk in chunks} - {pa.null()} or {pa.string()}
    with contextlib.suppress(pa.ArrowInvalid):  # for a whole number that no float can hold
        if len(types) == 1 or types == {pa.int64(), pa.float64()}:
            kind = types.pop() if len(types) == 1 else pa.float64()
            return pa.chunked_array([chunk.cast(kind) for chunk in chunks], kind)
    return pa.chunked_array([_as_text(chunk.to_pylist()) for chunk in chunks])

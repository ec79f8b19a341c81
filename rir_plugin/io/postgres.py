"""Reads PostgreSQL through ADBC, which gives Arrow. It needs the extra [postgres]."""

import contextlib
from collections.abc import Iterator

import pyarrow as pa

from ..runtime.memory import require_memory
from .addresses import Database, described_error, missing_driver
from .sqlite import quoted

# So that a cut link is an error within seconds, where TCP alone would wait a quarter of an hour.
PATIENCE = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
    "keepalives_count": "3",
}
_TABLES = """
SELECT CASE WHEN pg_table_is_visible(c.oid) THEN c.relname::text
    ELSE n.nspname || '.' || c.relname END, format('%I.%I', n.nspname, c.relname)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
"""
_SERIAL_COLUMNS = """
SELECT format('%I.%I', table_schema, table_name), column_name::text
FROM information_schema.columns
WHERE data_type IN ('integer', 'bigint') AND (is_identity = 'YES' OR column_default ~ '^nextval')
ORDER BY ordinal_position
"""


def with_patience(database: Database) -> str:
    """The driver's URL. Its own parameters come last, and so win."""
    place, _, given = database.for_driver.partition("?")
    return f"{place}?" + "&".join(filter(None, [*map("=".join, PATIENCE.items()), given]))


class PostgresReader:
    """A connection whose transactions only read."""

    def __init__(self, database: Database) -> None:
        try:
            import adbc_driver_postgresql.dbapi as driver
        except ModuleNotFoundError as error:
            raise missing_driver(error) from None
        self._database, self._driver = database, driver
        with self._refusing(ConnectionError):
            self._connection = driver.connect(with_patience(database))

    def tables(self) -> dict[str, str]:
        return dict(zip(*(column.to_pylist() for column in self.rows(_TABLES)), strict=True))

    def rows(self, select: str) -> pa.Table:
        with self._refusing(), self._connection.cursor() as cursor:
            try:
                cursor.execute("SET TRANSACTION READ ONLY")
                # This prepares it, which refuses a second statement.
                fields = cursor.adbc_execute_schema(
                    whole := f"SELECT * FROM (\n{select}\n) AS given"
                )
                aliases = [f"c{place}" for place in range(len(fields))]
                renamed = f"given({', '.join(aliases)})"
                cursor.execute(
                    f"SELECT {', '.join(f'pg_typeof({name})::text' for name in aliases)} "
                    f"FROM (SELECT) AS one LEFT JOIN ({whole} LIMIT 0) AS {renamed} ON true"
                )
                cells = ", ".join(map(_readable, aliases, fields, cursor.fetchall()[0]))
                cursor.execute(f"SELECT {cells} FROM (\n{select}\n) AS {renamed}")
                reader, batches, size = cursor.fetch_record_batch(), [], 0
                for batch in reader:
                    batches.append(batch)
                    require_memory(2 * (size := size + batch.nbytes), "reading it")
            finally:
                with contextlib.suppress(self._driver.Error):
                    self._connection.rollback()
        return pa.Table.from_batches(batches, reader.schema).rename_columns(fields.names)

    def row_key(self, table: str) -> str | None:
        columns = zip(*(column.to_pylist() for column in self.rows(_SERIAL_COLUMNS)), strict=True)
        return next((quoted(name) for owner, name in columns if owner == table), None)

    def close(self) -> None:
        with contextlib.suppress(self._driver.Error):
            self._connection.close()

    @contextlib.contextmanager
    def _refusing(self, kind: type[Exception] = ValueError) -> Iterator[None]:
        try:
            yield
        except (self._driver.Error, OSError, pa.ArrowInvalid) as error:
            text = described_error(error, self._database).partition(" Query was:")[0]
            raise kind(text.partition("[libpq] ")[2] or text) from None


def _readable(name: str, field: pa.Field, type_name: str) -> str:
    """A column as SQL. Types such as uuid and enums would come as bytes, and money as cents."""
    if type_name == "money":
        return f"{name}::numeric::text"
    is_list = pa.types.is_list(field.type)
    kind = field.type.value_type if is_list else field.type
    is_plain = pa.types.is_primitive(kind) and not pa.types.is_interval(kind)
    return name if is_plain else f"{name}::text{'[]' * is_list}"

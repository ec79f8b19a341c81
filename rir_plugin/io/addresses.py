"""Where a database is, in a form whose password is never shown (docs/data.md)."""

import os
import re
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from urllib.parse import unquote

_URL = re.compile(r"(?i)(?:jdbc:)?([a-z][a-z0-9]+)(?:\+\w+)?://(.*)", re.DOTALL)
_SECRET_PARAMETER = re.compile(r"(?i)([?&;\s]|^)(\w*(?:password|secret|pwd)\s*=)(.*)", re.DOTALL)
_SQLITE_SUFFIXES = (".db", ".db3", ".sqlite", ".sqlite3")
_POSTGRES = ("postgres", "postgresql")


@dataclass(frozen=True)
class Database:
    """A table or a query of SQLite or PostgreSQL, for wherever a file can be read.

    It prints without its password.

    Args:
        url: Such as "sqlite:///shop.db" or "postgresql://reader@localhost/shop", or the path of an
            SQLite file.
        table: The name of a table or a view. A database that has just one needs none.
        query: A SELECT, in place of a table.

    Raises:
        ValueError: If the URL is of another database or is ambiguous, or both a table and a query
            are given.

    Examples:
        >>> print(Database("postgresql://reader:secret@localhost/shop", table="products"))
        postgresql://reader@localhost/shop
    """

    url: str = field(repr=False)
    _: KW_ONLY
    table: str | None = None
    query: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "url", os.fspath(self.url))
        if self.table is not None and self.query is not None:
            raise ValueError("give a table or a query, not both")
        if not (parts := _URL.fullmatch(self.url)):
            return
        scheme, rest = parts[1].lower(), parts[2]
        if scheme == "sqlite" and not re.match("/.", rest):
            raise ValueError("write sqlite:///shop.db, or sqlite:////data/shop.db for a whole path")
        if scheme not in ("sqlite", *_POSTGRES):
            raise ValueError(f"{scheme}:// can't be read; give a file, sqlite:// or postgresql://")
        # The driver would take a part of such a password for the host, and quote it in its error.
        if scheme != "sqlite" and (
            re.search(r"[/?@].*@|%(?![0-9a-fA-F]{2})|%00|\s", rest, re.DOTALL)
            or not all(re.fullmatch(r"\w+=[^=]*", pair) for pair in _parameters(rest))
        ):
            raise ValueError(
                "the database's URL is ambiguous; in a password or a parameter, write @ as %40, "
                "/ as %2F, ? as %3F, & as %26, = as %3D, % as %25 and a space as %20, or set "
                "PGPASSWORD"
            )

    def __str__(self) -> str:
        if self.path is not None:
            return self.url
        place = re.sub(r"^([^:@]*):.*@", r"\1@", self._rest.partition("?")[0])
        kept = [pair for pair in _parameters(self._rest) if not _SECRET_PARAMETER.match(pair)]
        return f"postgresql://{place}{'?' * bool(kept)}{'&'.join(kept)}"

    @property
    def path(self) -> Path | None:
        """The file of an SQLite database, or None for PostgreSQL."""
        if not (parts := _URL.fullmatch(self.url)):
            return Path(self.url)
        return Path(parts[2][1:]) if parts[1].lower() == "sqlite" else None

    @property
    def for_driver(self) -> str:
        """PostgreSQL's URL, with the password."""
        return f"postgresql://{self._rest}"

    @property
    def _rest(self) -> str:
        return self.url.partition("://")[2]


def _parameters(rest: str) -> list[str]:
    return [pair for pair in rest.partition("?")[2].split("&") if pair]


def database_of(source: object) -> Database | None:
    """The database that a source names, by a URL or by the suffix of an SQLite file."""
    if isinstance(source, Database):
        return source
    if not isinstance(source, str | os.PathLike):
        return None
    name = os.fspath(source)
    is_sqlite = name.lower().endswith(_SQLITE_SUFFIXES) and not os.path.isdir(name)
    return Database(name) if is_sqlite or _URL.fullmatch(name) else None


def file_behind(source: object) -> Path | None:
    """The file that a source reads, if it is one."""
    if database := database_of(source):
        return database.path
    return Path(source) if isinstance(source, str | os.PathLike) else None


def without_password(text: str) -> str:
    """An argument as a message may show it, even if it is no URL that can be read."""
    text = re.sub(r"(?s)(:/+[^:/@]*):.*@", r"\1@", text)
    return _SECRET_PARAMETER.sub(r"\1\2", text)


def described_error(error: Exception, database: Database) -> str:
    """A driver's message on one line, and with no password."""
    text, rest = " ".join(str(error).split()), database.url.partition("://")[2]
    secrets = re.findall(r"^[^:@/]*:(.*)@", rest)
    secrets += [secret[3] for secret in map(_SECRET_PARAMETER.match, _parameters(rest)) if secret]
    for secret in filter(None, [*secrets, *map(unquote, secrets)]):
        text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", text)
    return text


def missing_driver(error: ModuleNotFoundError) -> ImportError:
    return ImportError(
        f"{error.name} is missing; install the extra [postgres], as with pip install '.[postgres]'"
    )

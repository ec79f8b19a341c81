"""The arguments that name databases. The parser never sees a password, so it can't show one."""

import argparse
import contextlib
import os
from dataclasses import replace

from ..io.addresses import Database, database_of, without_password
from . import options as shared

_SOURCES = ("file", "files", "test", "item_features", "events", "follow")
_SQLITE_HEADER = b"SQLite format 3\0"


def hidden(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    """The arguments with no password, and the whole text of each one that had any."""
    shown, secrets = [], {}
    for argument in arguments:
        flag = argument.partition("=")[0] + "=" if argument.startswith("--") else ""
        value = argument[len(flag) :]
        if _may_be_address(value) and (safe := without_password(value)) != value:
            secrets[safe], argument = value, argument[: len(flag)] + safe
        shown.append(argument)
    return shown, secrets


def _may_be_address(text: str) -> bool:
    head = text.partition("=")[0].strip().lower()
    is_url = ":/" in head and " " not in head.partition(":/")[0] and head[:1].isalpha()
    return is_url or (head in ("host", "dbname", "user", "password", "port") and " " in text)


def resolve(options: argparse.Namespace, secrets: dict[str, str]) -> None:
    """Puts a Database in the place of each source that is one."""

    def source(text: str) -> object:
        database = database_of(secrets.get(text, text))
        return database or (Database(text) if _is_sqlite(text) else text)

    for name, given in vars(options).items():
        is_source, many = name in _SOURCES, given if isinstance(given, list) else [given]
        if is_source or name in shared.ID_OPTIONS:  # an id may look like a URL
            restore = source if is_source else lambda text: secrets.get(text, text)
            many = [restore(text) if isinstance(text, str) else text for text in many]
            setattr(options, name, many if isinstance(given, list) else many[0])
    named = [getattr(options, name, None) for name in _SOURCES] + getattr(options, "files", [])
    if named.count("-") > 1:
        raise ValueError("standard input can be read only once")
    if getattr(options, "item_table", None) or getattr(options, "item_query", None):
        given = [options.item_features] if options.item_features else named
        databases = [source for source in given if isinstance(source, Database)]
        if not databases:
            shared.refuse_given(options, ["item_table", "item_query"], "no database is given")
        options.item_features = replace(
            databases[0], table=options.item_table, query=options.item_query
        )


def _is_sqlite(path: str) -> bool:
    """A library must not look, since closing the file would free its program's locks on it."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path) and not path.startswith("/dev/"):
            with open(path, "rb") as stream:
                return stream.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    return False

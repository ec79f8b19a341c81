"""The options of reading, declared once for Python and the command line."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import partial

from ..settings import FLAG, Check, Settings, one_of, optional, setting
from .columns import Wanted
from .names import ROLES


def _separator(given: str) -> str:
    separator = "\t" if given in ("tab", "\\t") else given
    if separator != "::" and len(str.encode(separator)) != 1:
        raise ValueError
    return separator


def _column_name(given: object) -> str | None:
    return None if given is None else str(given)


_TEXT = optional(Check("text", str.__str__))
_MARK = Check('"." or ","', lambda mark: (".", ",")[(".", ",").index(mark)])
_column = partial(setting, None, Check("a name or a number from 1", _column_name), metavar="COLUMN")


@dataclass(eq=False, kw_only=True)
class Reading(Settings):
    """The options that say how a source is read. Whatever is None is inferred from it."""

    user_column: str | int | None = _column("The column of users.")
    item_column: str | int | None = _column("The column of items.")
    value_column: str | int | None = _column('The column of ratings or counts; "none" ignores it.')
    time_column: str | int | None = _column('The column of times; "none" ignores it.')
    kind_column: str | int | None = _column('The column of kinds, such as view; "none" ignores it.')
    order_column: str | int | None = _column('The column of the ids of orders; "none" ignores it.')
    table: str | None = setting(None, _TEXT, "The table of a database.", metavar="NAME")
    query: str | None = setting(None, _TEXT, "A SELECT, in place of a table.", metavar="SQL")
    format: str | None = setting(
        None,
        optional(one_of("text", "lists", "jsonl", "parquet", "xlsx")),
        "Where the file's name does not say. In lists, each line has a user and then its items.",
        metavar="NAME",
    )
    sheet: str | None = setting(None, _TEXT, "The sheet of a workbook.", metavar="NAME")
    header: bool | None = setting(None, optional(FLAG), "Whether the columns have names.")
    separator: str | None = setting(
        None,
        optional(Check("one ASCII character, tab or ::", _separator)),
        "What stands between the cells.",
        metavar="CHARACTER",
    )
    encoding: str | None = setting(
        None, _TEXT, "Such as latin-1 or utf-16, for anything but UTF-8.", metavar="NAME"
    )
    decimal: str | None = setting(
        None, optional(_MARK), "The values' decimal mark.", metavar="MARK"
    )
    trim: bool | None = setting(
        None, optional(FLAG), "Whether to remove spaces around ids, as is the default."
    )
    time_format: str | None = setting(
        None,
        _TEXT,
        "As for strptime, such as %d/%m/%Y, or the unit of numbers: s, ms, us or ns.",
        metavar="FORMAT",
    )
    time_zone: str | None = setting(
        None, _TEXT, "That of times that name none, such as Europe/Paris.", metavar="ZONE"
    )
    skip_bad_rows: bool = setting(
        False, FLAG, "Leave out and count malformed rows, such as a total, in place of an error."
    )

    @property
    def wanted(self) -> Wanted:
        return {role: getattr(self, f"{role}_column") for role in (*ROLES, "kind", "order")}

    @property
    def given(self) -> dict[str, object]:
        return {
            f.name: getattr(self, f.name)
            for f in fields(self)
            if getattr(self, f.name) != f.default
        }


def refuse(names: Iterable[str], reason: str) -> None:
    """Raises for options that were given and would be ignored."""
    for name in sorted(names):
        raise ValueError(f"--{name.replace('_', '-')} does not apply: {reason}")

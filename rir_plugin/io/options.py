"""The options of reading, declared once for Python and the command line."""

from dataclasses import dataclass
from functools import partial

from ..validation import FLAG, Rule, Settings, optional, setting
from .columns import ROLES, Wanted


def _separator(given: str) -> str:
    separator = "\t" if given in ("tab", "\\t") else given
    if separator != "::" and len(str.encode(separator)) != 1:
        raise ValueError
    return separator


_TEXT = optional(Rule("text", str.__str__))
_MARK = Rule('"." or ","', lambda mark: (".", ",")[(".", ",").index(mark)])
_column = partial(
    setting, None, Rule("a name or a number from 1", lambda given: given), metavar="COLUMN"
)


@dataclass(eq=False, kw_only=True)
class Reading(Settings):
    """Whatever is None is found from the file."""

    user_column: str | int | None = _column("The column of users.")
    item_column: str | int | None = _column("The column of items.")
    value_column: str | int | None = _column('The column of ratings or counts; "none" ignores it.')
    time_column: str | int | None = _column('The column of times; "none" ignores it.')
    header: bool | None = setting(None, optional(FLAG), "Whether the columns have names.")
    separator: str | None = setting(
        None,
        optional(Rule("one ASCII character, tab or ::", _separator)),
        "What stands between the cells.",
        metavar="CHARACTER",
    )
    encoding: str | None = setting(
        None, _TEXT, "Such as latin-1 or utf-16, for anything but UTF-8.", metavar="NAME"
    )
    decimal: str | None = setting(
        None, optional(_MARK), "The values' decimal mark.", metavar="MARK"
    )
    trim: bool = setting(False, FLAG, "Remove spaces around ids.")
    time_format: str | None = setting(
        None, _TEXT, "As for strptime, such as %d/%m/%Y.", metavar="FORMAT"
    )

    @property
    def wanted(self) -> Wanted:
        return {role: getattr(self, f"{role}_column") for role in ROLES}

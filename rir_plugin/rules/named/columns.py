"""The columns of the item table that come with a list."""

from typing import TYPE_CHECKING, Any

from ...settings import Check
from ..rule import Rule

if TYPE_CHECKING:
    from ..catalogue import Catalogue
    from ..selection import Selection


def _names(given: Any) -> list[str]:
    return list(dict.fromkeys([given] if isinstance(given, str) else map(str, given)))


def _require(catalogue: "Catalogue", selection: "Selection", names: list[str]) -> "Selection":
    """Changes no list, but refuses a wrong name before any search."""
    for name in names:
        catalogue.column(name)
    return selection


NAMES = Check("one name or many", _names)
RULE = Rule(
    "The item table's columns to return.",
    NAMES,
    _require,
    list[str],
    "NAME,NAME",
    lambda texts: [name.strip() for text in texts for name in text.split(",")],
)

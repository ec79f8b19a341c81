"""The rule that limits how many items of a list share a value, such as a brand."""

from typing import TYPE_CHECKING, Any

from ...settings import Check, whole
from ..rule import Count, Rule, by_column

if TYPE_CHECKING:
    from ..catalogue import Catalogue
    from ..selection import Selection


def _limits(given: Any) -> dict[str, int]:
    return {name: whole(1).clean(limit) for name, limit in by_column(given).items()}


def _apply(catalogue: "Catalogue", selection: "Selection", limits: dict[str, int]) -> "Selection":
    for name, limit in limits.items():
        values_of_items, _ = catalogue.column(name).values
        selection = selection.capped(values_of_items, limit)
    return selection


def _parse(texts: list[str]) -> dict[str, int]:
    caps = {}
    for text in texts:
        column, _, limit = text.rpartition("=")
        if not column or not limit.isdecimal() or column in caps:
            raise ValueError(f"{text!r} must be of the form brand=2, once for each column")
        caps[column] = int(limit)
    return caps


RULE = Rule(
    'The most items in a list that share a value, such as `{"brand": 2}`.',
    Check("a dict of columns and whole numbers from 1", _limits),
    _apply,
    dict[str, Count],
    "COLUMN=N",
    _parse,
)

"""The rule that keeps a list to the items whose cells meet conditions."""

import json
import re
from typing import TYPE_CHECKING, Any

from ...settings import Check
from ..rule import Rule, by_column

if TYPE_CHECKING:
    from ..catalogue import Catalogue
    from ..selection import Selection

_BOUNDS = {">=": "min", "<=": "max", ">": "above", "<": "below"}
_CONDITION = re.compile(r"([^<>=]*[^<>=!\s])\s*(>=|<=|>|<|==?)\s*(.*)", re.DOTALL)


def _apply(catalogue: "Catalogue", selection: "Selection", where: dict[str, Any]) -> "Selection":
    return selection.within(catalogue.matching(where)) if where else selection


def _parse(conditions: list[str]) -> dict[str, Any]:
    """Reads conditions such as `price<20`. Values for a column are alternatives; bounds add up."""
    where: dict[str, Any] = {}
    for text in conditions:
        for column, more in _condition(text).items():
            earlier = where.get(column)
            if isinstance(earlier, list) and isinstance(more, list):
                more = earlier + more
            elif isinstance(earlier, dict) and isinstance(more, dict) and not earlier.keys() & more:
                more = earlier | more
            elif column in where:
                raise ValueError(f"there are two conditions on {column!r} that don't combine")
            where[column] = more
    return where


def _condition(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is not JSON: {error}") from None
    if not (match := _CONDITION.fullmatch(text.strip())):
        raise ValueError(f"{text!r} must be a column, =, <, <=, > or >=, and a value")
    column, sign, value = match.groups()
    return {column: {_BOUNDS[sign]: value} if sign in _BOUNDS else [value or None]}


RULE = Rule(
    "What an item's cells must be: a value, a list of values, or a range such as "
    '`{"min": 5, "below": 20}`.',
    Check("a dict by column", by_column),
    _apply,
    dict[str, Any],
    "COLUMN=VALUE|COLUMN<X|JSON",
    _parse,
)

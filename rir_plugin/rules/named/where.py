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
_CONDITION = re.compile(r"([^<>=]*[^<>=!\s])\s*(>=|<=|>|<|==?|!=)\s*(.*)", re.DOTALL)


def _apply(catalogue: "Catalogue", selection: "Selection", where: dict[str, Any]) -> "Selection":
    return selection.within(catalogue.matching(where)) if where else selection


def parse_conditions(conditions: list[str]) -> dict[str, Any]:
    """Reads conditions such as `price<20`. Values for a column are alternatives; bounds add up."""
    where: dict[str, Any] = {}
    for text in conditions:
        for column, more in _condition(text).items():
            where[column] = _combined(column, where[column], more) if column in where else more
    return where


def _combined(column: str, earlier: Any, more: Any) -> Any:
    if isinstance(earlier, list) and isinstance(more, list):
        return earlier + more
    first, second = (part if isinstance(part, dict) else {"is": part} for part in (earlier, more))
    shared = first.keys() & second.keys()
    is_unclear = "is" in first | second and not (first | second).keys() <= {"is", "not"}
    if is_unclear or not all(
        isinstance(part[key], list) for key in shared for part in (first, second)
    ):
        raise ValueError(f"there are two conditions on {column!r} that don't combine")
    return first | second | {key: first[key] + second[key] for key in shared}


def from_json(text: str) -> Any:
    try:
        return json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"it is not JSON: {error}") from None


def _condition(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        return from_json(text)
    if not (match := _CONDITION.fullmatch(text.strip())):
        raise ValueError(f"{text!r} must be a column, =, !=, <, <=, > or >=, and a value")
    column, sign, value = match.groups()
    if sign in _BOUNDS:
        return {column: {_BOUNDS[sign]: value}}
    return {column: {"not": [value or None]} if sign == "!=" else [value or None]}


RULE = Rule(
    "What an item's cells must be: a value, a list of values, or a range such as "
    '`{"min": 5, "below": 20}`; or must not be, as with `{"not": "acme"}`.',
    Check("a dict by column", by_column),
    _apply,
    dict[str, Any],
    "COLUMN=VALUE|COLUMN!=VALUE|COLUMN<X|JSON",
    parse_conditions,
)

"""The rules of a request, declared once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..data.spelling import as_ids
from ..settings import Rule, Settings, optional, setting, whole


class BadRule(ValueError):
    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field, self.problem = field, problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


def _mapping(given: Any) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise TypeError
    return {str(name): part for name, part in given.items()}


def _names(given: Any) -> list[str]:
    return list(dict.fromkeys([given] if isinstance(given, str) else map(str, given)))


def _limits(given: Any) -> dict[str, int]:
    return {name: whole(1).clean(limit) for name, limit in _mapping(given).items()}


_IDS = optional(Rule("one id or many", as_ids))


@dataclass(eq=False, kw_only=True)
class Rules(Settings):
    allow: Any = setting(None, _IDS, "List only these items. Unknown ones are ignored.")
    deny: Any = setting(None, _IDS, "Never list these items, even if they are allowed.")
    where: Any = setting(
        None,
        optional(Rule("a dict by column", _mapping)),
        "What an item's cells must be: a value, a list of values, or a range such as "
        '`{"min": 5, "below": 20}`.',
    )
    cap: Any = setting(
        None,
        optional(Rule("a dict of columns and whole numbers from 1", _limits)),
        'The most items in a list that share a value, such as `{"brand": 2}`.',
    )
    columns: Any = setting(
        None, optional(Rule("one name or many", _names)), "The item table's columns to return."
    )

"""The rules of a request, declared once."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar

from ..data.spelling import as_ids
from ..settings import Rule, Settings, documenting, optional, setting, whole

Method = TypeVar("Method", bound=Callable[..., Any])


class BadRule(ValueError):
    """A field of a request that is not valid, with its name."""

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
    """Which items a list may hold, and which of their cells come with it."""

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


class RuleArguments(TypedDict, total=False):
    """The fields of Rules as keyword arguments, for editors and type checkers."""

    allow: object
    deny: object
    where: Mapping[str, Any] | None
    cap: Mapping[str, int] | None
    columns: str | Sequence[str] | None


def taking_rules(method: Method) -> Method:
    """Names each rule in the docstring and the signature of a method that takes `**rules`."""
    signature = inspect.signature(method)
    *named, _ = signature.parameters.values()
    rules = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in RuleArguments.__annotations__.items()
    ]
    method.__signature__ = signature.replace(parameters=named + rules)  # type: ignore[attr-defined]
    return documenting(Rules)(method)

"""The rules that a request may have, as the keyword arguments of a method."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, TypedDict, TypeVar

from ..settings import describe, with_entries
from .rule import Rule

Method = TypeVar("Method", bound=Callable[..., Any])
Rules = dict[str, Any]  # the checked value of each rule that a request has


class RuleArguments(TypedDict, total=False):
    """Every rule, with its type in Python. Each is declared in the module of its name in named/."""

    scenario: str | None
    allow: object
    deny: object
    where: Mapping[str, Any] | None
    cap: Mapping[str, int] | None
    boost: Sequence[Mapping[str, Any]] | None
    pin: Mapping[Any, int] | None
    columns: str | Sequence[str] | None


RULES: dict[str, Rule] = {
    name: import_module(f".named.{name}", __package__).RULE
    for name in RuleArguments.__annotations__
}


def checked_rules(given: Mapping[str, Any]) -> Rules:
    """The plain values of the rules that are not None, in the order in which they apply."""
    if unknown := given.keys() - RULES:
        raise TypeError(f"there is no argument {min(unknown)!r}; the rules are {', '.join(RULES)}")
    return {
        name: rule.check.validate(name, given[name])
        for name, rule in RULES.items()
        if given.get(name) is not None
    }


def taking_rules(method: Method) -> Method:
    """Names each rule in the docstring and the signature of a method that takes `**rules`."""
    signature = inspect.signature(method)
    *named, _ = signature.parameters.values()
    rules = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in RuleArguments.__annotations__.items()
    ]
    method.__signature__ = signature.replace(parameters=named + rules)  # type: ignore[attr-defined]
    entries = [describe(name, None, rule.check, rule.meaning) for name, rule in RULES.items()]
    method.__doc__ = with_entries(method.__doc__, entries)
    return method

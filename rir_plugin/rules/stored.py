"""The rules that are stored with a model, by scenario."""

import datetime
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ..io.yaml_files import read_yaml
from .arguments import RULES, Rules, checked_rules

ALWAYS = "always"  # the scenario whose rules hold for every list
StoredRules = dict[str, dict[str, Any]]  # for each scenario, its rules as JSON holds them


def stored_rules(given: object) -> StoredRules:
    """Checks a dict of scenarios, or a YAML or JSON file with one. None has no rules."""
    if isinstance(given, str | os.PathLike):
        scenarios = read_yaml(given, is_literal=True)
        try:
            return _checked(scenarios)
        except ValueError as error:
            raise ValueError(f"{os.fspath(given)}: {error}") from None
    return _checked({} if given is None else given)


def by_scenario(stored: StoredRules) -> dict[str, Rules]:
    return {name: checked_rules(rules) for name, rules in stored.items()}


def _checked(scenarios: object) -> StoredRules:
    example = f'such as {{"{ALWAYS}": {{"where": {{"brand": "acme"}}}}}}, or {{}} for none'
    if not isinstance(scenarios, Mapping) or not RULES.keys().isdisjoint(scenarios):
        raise ValueError(f"the rules must be a dict of scenarios, {example}")
    stored = {}
    for name, rules in scenarios.items():
        if not isinstance(name, str) or not name:
            raise ValueError(f"a scenario's name must be text, not {name!r}")
        if name != ALWAYS and name.strip().lower() == ALWAYS:  # or its rules would hold nowhere
            raise ValueError(f"write the scenario {name!r} as {ALWAYS}")
        if not isinstance(rules, Mapping) or "scenario" in rules:
            raise ValueError(f"the scenario {name!r} must be a dict of rules, and name no other")
        try:
            checked = checked_rules({str(rule): value for rule, value in rules.items()})
            stored[name] = json.loads(json.dumps(checked, default=_plain, allow_nan=False))
        except (TypeError, ValueError, RecursionError) as error:
            raise ValueError(f"the scenario {name!r}: {error}") from None
    return stored


def _plain(value: Any) -> object:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, Iterable):
        return list(value)
    is_number = hasattr(value, "dtype") and value.dtype.kind in "biuf"
    return value.item() if is_number else str(value)

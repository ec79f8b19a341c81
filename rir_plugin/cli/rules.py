"""The options that say which items a list may hold."""

import argparse
import itertools
import json
import re
from typing import TYPE_CHECKING, Any

from . import options as shared
from . import reading

if TYPE_CHECKING:
    from ..recommender import Recommender

_BOUNDS = {">=": "min", "<=": "max", ">": "above", "<": "below"}
_CONDITION = re.compile(r"([^<>=]*[^<>=!\s])\s*(>=|<=|>|<|==?)\s*(.*)", re.DOTALL)


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules (docs/rules.md)").add_argument
    for flag, meaning in (("--allow", "list only these items"), ("--deny", "never list these")):
        shared.add_ids(add, flag, meaning)
        add(
            f"{flag}-file",
            action="append",
            default=[],
            metavar="FILE",
            help="the same, one id on each line",
        )
    add(
        "--where",
        action="append",
        metavar="CONDITION",
        help="such as brand=acme or 'price<20', or JSON; repeatable",
    )
    add("--cap", action="append", metavar="COLUMN=N", help="the most items that share a value")
    add("--columns", type=shared.names, metavar="NAME,NAME", help="of the item table, to add")
    reading.add_item_features(parser, "to use in place of the saved one")


def load_with_rules(options: argparse.Namespace) -> tuple["Recommender", dict[str, Any]]:
    """A table that is given for this request stands in for the saved one, and retires nothing."""
    from ..data.spelling import as_ids
    from ..io.item_tables import read_ids
    from ..recommender.recommender import holding, snapshot_of

    recommender = shared.load_recommender(options)
    ledger, files = (
        snapshot_of(recommender).ledger,
        {"allow": options.allow_file, "deny": options.deny_file},
    )
    inputs = [*files["allow"], *files["deny"], options.item_features]
    shared.check_outputs([options.output], inputs)
    if not (options.where or options.cap or options.columns):
        shared.refuse_given(options, ["item_features"], "it is for --where, --cap and --columns")
    if options.item_features:
        snapshot = snapshot_of(recommender)
        snapshot = snapshot.with_table(snapshot.read_table(options.item_features, False), False)
        recommender, ledger = holding(snapshot), snapshot.ledger
        reading.tell(options.item_features, getattr(recommender.item_features, "attrs", {}))
    rules: dict[str, Any] = {"where": _where(options.where or []), "cap": _caps(options.cap or [])}
    for name, paths in files.items():
        if paths or getattr(options, name):
            listed = [read_ids(path, ledger.items, ledger.origin) for path in paths]
            rules[name] = as_ids(itertools.chain(getattr(options, name) or (), *listed))
            if unknown := (ledger.items.find(rules[name]) < 0).sum():
                shared.announce(f"--{name}: ignored unknown ids: {unknown:,}")
    return recommender, rules | {"columns": options.columns}


def _where(conditions: list[str]) -> dict[str, Any]:
    """Values for one column are alternatives, and bounds add up."""
    where: dict[str, Any] = {}
    for text in conditions:
        for column, more in _condition(text).items():
            earlier = where.get(column)
            if isinstance(earlier, list) and isinstance(more, list):
                more = earlier + more
            elif isinstance(earlier, dict) and isinstance(more, dict) and not earlier.keys() & more:
                more = earlier | more
            elif column in where:
                raise ValueError(f"--where has two conditions on {column!r} that don't combine")
            where[column] = more
    return where


def _condition(text: str) -> dict[str, Any]:
    if text.lstrip().startswith("{"):
        try:
            return json.loads(text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"--where is not JSON: {error}") from None
    if not (found := _CONDITION.fullmatch(text.strip())):
        raise ValueError(f"--where {text!r} must be a column, =, <, <=, > or >=, and a value")
    column, sign, value = found.groups()
    return {column: {_BOUNDS[sign]: value} if sign in _BOUNDS else [value or None]}


def _caps(texts: list[str]) -> dict[str, int]:
    caps = {}
    for text in texts:
        column, _, limit = text.rpartition("=")
        if not column or not limit.isdecimal() or column in caps:
            raise ValueError(f"--cap {text!r} must be of the form brand=2, once for each column")
        caps[column] = int(limit)
    return caps

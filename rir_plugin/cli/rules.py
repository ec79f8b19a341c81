"""The flags that say which items a list may hold: one or two for each declared rule."""

import argparse
import itertools
from typing import TYPE_CHECKING, Any

from ..io.atomic import check_outputs
from ..rules.arguments import RULES
from ..rules.rule import IDS
from . import options as shared
from . import reading

if TYPE_CHECKING:
    from ..data.id_map import IdMap
    from ..recommender import Recommender

_OF_IDS = [name for name, rule in RULES.items() if rule.check is IDS]
_OTHERS = [name for name in RULES if name not in _OF_IDS]


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    """Adds the rules' flags, and those of a table for one request."""
    add_rule_flags(parser)
    reading.add_item_features(parser, "to use in place of the saved one")
    parser.add_argument(
        "--skip-bad-rows", action="store_true", help="of that table, and count them"
    )


def add_rule_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules (docs/lists.md)").add_argument
    for name, rule in RULES.items():
        flag, meaning = shared.flag_of(name), rule.meaning.replace("%", "%%")
        if name in _OTHERS:
            add(flag, action="append", metavar=rule.metavar, help=meaning)
            continue
        shared.add_ids(add, flag, meaning)
        same = "The same, with one id on each line."
        add(f"{flag}-file", action="append", default=[], metavar="FILE", help=same)


def add_rules_file(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--rules", metavar="FILE", help=f"YAML or JSON with scenarios {meaning}")


def load_with_rules(options: argparse.Namespace) -> tuple["Recommender", dict[str, Any]]:
    """The saved recommender, and the rules as its methods take them.

    A table that is given for this request stands in for the saved one, and retires nothing.
    """
    from ..recommender.recommender import holding, snapshot_of

    recommender = shared.load_recommender(options)
    snapshot = snapshot_of(recommender)
    files = (path for name in _OF_IDS for path in getattr(options, f"{name}_file"))
    check_outputs([options.output], [*files, options.item_features])
    if not (snapshot.rules or any(getattr(options, name, None) for name in (*_OTHERS, "same"))):
        flags = ", ".join(map(shared.flag_of, _OTHERS))
        shared.refuse_given(options, ["item_features"], f"it is for {flags}")
    if not options.item_features:
        shared.refuse_given(options, ["skip_bad_rows"], "it is for --item-features")
    else:
        table = snapshot.read_table(options.item_features, False, options.skip_bad_rows)
        snapshot = snapshot.with_table(table, False)
        recommender = holding(snapshot)
        reading.tell(options.item_features, getattr(recommender.item_features, "attrs", {}))
    return recommender, flagged_rules(options, snapshot.items, snapshot.ledger.origin)


def flagged_rules(options: argparse.Namespace, items: "IdMap", origin: Any) -> dict[str, Any]:
    """The rules of the flags, for a model with these items."""
    from ..data.spelling import as_ids
    from ..io.item_tables import read_ids

    rules = {name: _parsed(name, texts) for name in _OTHERS if (texts := getattr(options, name))}
    for name in _OF_IDS:
        if (paths := getattr(options, f"{name}_file")) or getattr(options, name):
            listed = [read_ids(path, items, origin) for path in paths]
            rules[name] = as_ids(itertools.chain(getattr(options, name) or (), *listed))
            if unknown := (items.find(rules[name]) < 0).sum():
                shared.announce(f"{shared.flag_of(name)}: ignored unknown ids: {unknown:,}")
    if unknown := sum(items.get(item) < 0 for item in rules.get("pin", ())):
        shared.announce(f"--pin: ignored unknown ids: {unknown:,}")
    return rules


def _parsed(name: str, texts: list[str]) -> Any:
    try:
        return RULES[name].parse(texts)
    except ValueError as error:
        raise ValueError(f"{shared.flag_of(name)}: {error}") from None

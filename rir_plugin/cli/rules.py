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
    from ..recommender import Recommender

_OF_IDS = [name for name, rule in RULES.items() if rule.check is IDS]
_OTHERS = [name for name in RULES if name not in _OF_IDS]


def add_rule_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rules (docs/lists.md)").add_argument
    for name, rule in RULES.items():
        flag, meaning = shared.flag_of(name), rule.meaning.replace("%", "%%")
        if name in _OTHERS:
            add(flag, action="append", metavar=rule.metavar, help=meaning)
            continue
        shared.add_ids(add, flag, meaning)
        same = "The same, with one id on each line."
        add(f"{flag}-file", action="append", default=[], metavar="FILE", help=same)
    reading.add_item_features(parser, "to use in place of the saved one")
    parser.add_argument(
        "--skip-bad-rows", action="store_true", help="of that table, and count them"
    )


def add_rules_file(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--rules", metavar="FILE", help=f"YAML or JSON with scenarios {meaning}")


def load_with_rules(options: argparse.Namespace) -> tuple["Recommender", dict[str, Any]]:
    """The saved recommender, and the rules as its methods take them.

    A table that is given for this request stands in for the saved one, and retires nothing.
    """
    from ..data.spelling import as_ids
    from ..io.item_tables import read_ids
    from ..recommender.recommender import holding, snapshot_of

    recommender = shared.load_recommender(options)
    snapshot = snapshot_of(recommender)
    files = {name: getattr(options, f"{name}_file") for name in _OF_IDS}
    check_outputs([options.output], [*itertools.chain(*files.values()), options.item_features])
    rules = {name: _parsed(name, texts) for name in _OTHERS if (texts := getattr(options, name))}
    if not rules:
        flags = ", ".join(map(shared.flag_of, _OTHERS))
        shared.refuse_given(options, ["item_features"], f"it is for {flags}")
    if not options.item_features:
        shared.refuse_given(options, ["skip_bad_rows"], "it is for --item-features")
    else:
        table = snapshot.read_table(options.item_features, False, options.skip_bad_rows)
        snapshot = snapshot.with_table(table, False)
        recommender = holding(snapshot)
        reading.tell(options.item_features, getattr(recommender.item_features, "attrs", {}))
    for name, paths in files.items():
        if paths or getattr(options, name):
            listed = [read_ids(path, snapshot.items, snapshot.ledger.origin) for path in paths]
            rules[name] = as_ids(itertools.chain(getattr(options, name) or (), *listed))
            if unknown := (snapshot.items.find(rules[name]) < 0).sum():
                shared.announce(f"{shared.flag_of(name)}: ignored unknown ids: {unknown:,}")
    return recommender, rules


def _parsed(name: str, texts: list[str]) -> Any:
    try:
        return RULES[name].parse(texts)
    except ValueError as error:
        raise ValueError(f"{shared.flag_of(name)}: {error}") from None

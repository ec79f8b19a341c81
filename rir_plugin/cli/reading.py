"""The options that say how to read interactions."""

import argparse
import dataclasses
import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..data.options import TIME_SPLITS, Weighting
from ..io.options import Reading
from .options import at_least, refuse_given

if TYPE_CHECKING:
    from ..data.events import Events
    from ..data.id_map import Ids
    from ..data.interactions import Interactions
    from ..data.item_table import ItemTable
    from ..data.timeline import Timeline
    from ..experiments.config import Config

FILE_HELP = "a log as CSV, JSON lines, .xlsx, Parquet or .npz (docs/input.md), or ml-100k"


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """A flag for each declared option. Its value is checked where Python's is."""
    add = parser.add_argument_group("reading (docs/input.md)").add_argument
    for field in _input_fields():
        flag, rule = "--" + field.name.replace("_", "-"), field.metadata["rule"]
        meaning = field.metadata["meaning"].replace("%", "%%")
        if metavar := field.metadata["metavar"]:
            meaning += f" It must be {rule.expected}."
            add(flag, type=_parser_for(field), default=field.default, metavar=metavar, help=meaning)
        elif field.default is None:
            add(flag, action=argparse.BooleanOptionalAction, help=meaning)
        else:
            add(flag, action="store_true", help=meaning)


def _input_fields() -> list[dataclasses.Field]:
    return [*dataclasses.fields(Reading), *dataclasses.fields(Weighting)]


def _parser_for(field: dataclasses.Field) -> Callable[[str], object]:
    parsers: dict[object, Callable[[str], object]] = {int: at_least(1), float | None: float}
    return parsers.get(field.type, str)


def add_kind_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("kinds of event (docs/hybrid.md)").add_argument
    add("--kind-column", metavar="COLUMN", help='The column of kinds; "none" ignores it.')
    add("--target", metavar="KIND", help="the kind to predict, such as purchase")


def add_item_features(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--item-features", metavar="FILE", help=f"a table of items {meaning}")


def item_table(options: argparse.Namespace, items: "Ids", origin: Any) -> "ItemTable | None":
    from ..io.item_tables import read_item_table

    if options.item_features is None:
        return None
    table = read_item_table(options.item_features, origin)
    tell(options.item_features, table.summary | table.coverage(items))
    return table


def tell(path: str, counts: dict[str, int]) -> None:
    if told := [f"{name.replace('_', ' ')}: {count:,}" for name, count in counts.items() if count]:
        print(f"{path}: {', '.join(told)}", file=sys.stderr)


def add_feature_kinds(parser: argparse.ArgumentParser) -> None:
    def parse(text: str) -> dict[str, str]:
        pairs = (part.rpartition("=") for part in text.split(","))
        return {column.strip(): kind.strip().lower() for column, _, kind in pairs}

    parser.add_argument(
        "--feature-kinds",
        type=parse,
        metavar="COLUMN=KIND,...",
        help="text, category, tags, number, embedding, or rules for a column not to learn from",
    )


class Log(NamedTuple):
    whole: "Interactions"
    timeline: "Timeline | None"  # where it is to be split by time
    events: "Events | None"  # where a model can use them, on ids of their own
    weighting: dict[str, Any]


def read(
    options: argparse.Namespace,
    path: str,
    configs: "Iterable[Config]" = (),
    quiet: bool = False,
    recent: bool = False,
) -> Log:
    from ..data.timeline import Timeline
    from ..io.reading import events_to_merge, merged_events
    from ..models.hybrid import uses_events

    split, target = getattr(options, "split", None), getattr(options, "target", None)
    by_time, given = split in TIME_SPLITS, input_values(options)
    whole = any(uses_events(config.build()) for config in configs) or bool(by_time and target)
    whole = whole or split == "items"
    if whole:
        given["kind_column"] = options.kind_column
    else:
        refuse_given(options, ["kind_column", "target"], "no model or split here uses kinds")
    events, weighting = events_to_merge(path, given, by_time, whole=whole, recent=recent)
    if getattr(options, "shuffle_ties", False):
        import numpy as np

        events = events.take(np.random.default_rng(options.seed).permutation(len(events)))
    found = merged_events(events, weighting, False, path)
    if not quiet:
        report(path, found.summary)
    timeline = Timeline(events, split != "global-time", weighting, split == "last", target)
    return Log(found, timeline if by_time else None, events if whole or recent else None, weighting)


def for_the_task(config: "Config", options: argparse.Namespace) -> "Config":
    """A hybrid is fitted for what it will be judged on."""
    config = config.changed(config.taken({"target": options.target} if options.target else {}))
    return config.with_defaults({"horizon": "next"} if options.split in ("time", "last") else {})


def read_test(options: argparse.Namespace, train: "Interactions", alone: bool) -> "Interactions":
    """As the training data was read. Unless it is read `alone`, it may be another kind of file."""
    from ..io.reading import events_to_merge, merged_events

    given, origin = input_values(options) | {"min_count": 1}, train.origin or {}
    if not alone:
        given = {k: v for k, v in given.items() if k.endswith("_column") or hasattr(Weighting, k)}
    if origin.get("min_value") is not None:
        given.setdefault("min_value", origin["min_value"])
    events, weighting = events_to_merge(options.test, given, False, origin)
    found = merged_events(events, weighting, False, options.test)
    report(options.test, found.summary)
    return found


def input_values(options: argparse.Namespace) -> dict[str, Any]:
    values = {field: getattr(options, field.name) for field in _input_fields()}
    return {field.name: value for field, value in values.items() if value != field.default}


def report(path: str, summary: dict[str, Any]) -> None:
    from ..data.summary import describe_losses

    if losses := describe_losses(summary):
        print(f"{path}: {losses}", file=sys.stderr)

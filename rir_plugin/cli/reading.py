"""The options that say how to read interactions."""

import argparse
import dataclasses
import sys
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, Any

from ..data.options import CASE_SPLITS, TIME_SPLITS, Weighting
from ..io.options import Reading
from .options import at_least, chosen_config, flag_of

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..data.events import Events
    from ..data.id_map import Ids
    from ..data.interactions import Interactions
    from ..data.item_table import ItemTable
    from ..experiments.config import Config
    from ..io.conversion import Times

FILE_HELP = (
    "a log as CSV, JSON lines, .xlsx, Parquet or .npz, a database's URL, - for standard input "
    "(docs/data.md), or ml-100k"
)


def add_input_options(parser: argparse.ArgumentParser, only: Collection[str] = ()) -> None:
    """Adds a flag for each declared option. Its value is checked where Python's is."""
    add = parser.add_argument_group("reading (docs/data.md)").add_argument
    for field in (field for field in _input_fields() if not only or field.name in only):
        flag, check = flag_of(field.name), field.metadata["check"]
        meaning = field.metadata["meaning"].replace("%", "%%")
        if metavar := field.metadata["metavar"]:
            meaning += f" It must be {check.expected}."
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


def add_item_features(parser: argparse.ArgumentParser, meaning: str) -> None:
    add = parser.add_argument
    add("--item-features", metavar="FILE", help=f"a table of items {meaning}")
    add("--item-table", metavar="NAME", help="its name in that database, or else in the log's")
    add("--item-query", metavar="SQL", help="a SELECT, in place of that name")


def item_table(options: argparse.Namespace, items: "Ids", origin: Any) -> "ItemTable | None":
    from ..io.item_tables import read_item_table

    if options.item_features is None:
        return None
    table = read_item_table(options.item_features, origin, log_items=items)
    report_table(options.item_features, table, items)
    return table


def report_table(path: str, table: "ItemTable | None", items: "Ids") -> None:
    if table is not None:
        tell(path, table.summary | table.coverage(items))


def tell(path: str, counts: dict[str, int]) -> None:
    if told := described(counts):
        print(f"{path}: {told}", file=sys.stderr)


def described(counts: dict[str, int]) -> str:
    return ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in counts.items() if n)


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


def read_events(
    options: argparse.Namespace, path: str, times: "Times", config: "Config | None" = None
) -> tuple["Events", dict[str, Any]]:
    """Reads a log. Returns its events, and the options for merging them, with any target."""
    from ..io.reading import events_to_merge

    given = input_values(options)
    if config and config.params.get("target"):
        given.setdefault("target", config.params["target"])
    is_needed = getattr(options, "split", None) in TIME_SPLITS + CASE_SPLITS
    return events_to_merge(path, given, "needed" if is_needed else times)


def config_for(options: argparse.Namespace, dataset: "Dataset") -> "Config":
    """The model that is named, or else the one that suits the log and the split."""
    from ..experiments.catalogue import usual_model

    config = chosen_config(options, True, usual_model(dataset, options.split))
    return for_the_task(config, options, dataset)


def for_the_task(config: "Config", options: argparse.Namespace, dataset: "Dataset") -> "Config":
    """Sets a hybrid to what it will be judged on. The flag --target wins over its settings."""
    config = config.changed(config.taken({"target": options.target} if options.target else {}))
    return config.for_dataset(dataset, options.split)


def read_test(options: argparse.Namespace, train: "Interactions", alone: bool) -> "Interactions":
    """Reads --test as the training data was. Unless `alone`, it may be another kind of file."""
    from ..evaluation.timeline import merged_like
    from ..io.reading import events_to_merge, naming

    given, origin = input_values(options), train.origin or {}
    if not alone:
        given = {k: v for k, v in given.items() if k.endswith("_column") or hasattr(Weighting, k)}
    events, weighting = events_to_merge(options.test, given, "optional", origin)
    bounds = {name: weighting[name] for name in weighting.keys() & {"repeats", "min_value"}}
    with naming(options.test, None):
        test = merged_like(origin | bounds, events)
    report(options.test, test.summary)
    return test


def input_values(options: argparse.Namespace) -> dict[str, Any]:
    values = {field: getattr(options, field.name) for field in _input_fields()}
    return {field.name: value for field, value in values.items() if value != field.default}


def report(path: str, summary: dict[str, Any]) -> None:
    from ..data.summary import describe_losses

    if losses := describe_losses(summary):
        print(f"{path}: {losses}", file=sys.stderr)

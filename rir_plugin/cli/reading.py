"""The options that say how to read interactions."""

import argparse
import dataclasses
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..data.options import TIME_SPLITS, Weighting
from ..io.options import Reading
from .options import at_least

if TYPE_CHECKING:
    from ..data.interactions import Interactions
    from ..data.timeline import Timeline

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


class Log(NamedTuple):
    whole: "Interactions"
    timeline: "Timeline | None"  # where it is to be split by time


def read(options: argparse.Namespace, path: str, quiet: bool = False) -> Log:
    from ..data.timeline import Timeline
    from ..io.reading import events_to_merge, merged_events

    split = getattr(options, "split", None)
    events, weighting = events_to_merge(path, _input_values(options), split in TIME_SPLITS)
    found = merged_events(events, weighting, False, path)
    if not quiet:
        _report(path, found)
    return Log(
        found, Timeline(events, split == "time", weighting) if split in TIME_SPLITS else None
    )


def read_test(options: argparse.Namespace, train: "Interactions", alone: bool) -> "Interactions":
    """As the training data was read. Unless it is read `alone`, it may be another kind of file."""
    from ..io.reading import events_to_merge, merged_events

    given, origin = _input_values(options) | {"min_count": 1}, train.origin or {}
    if not alone:
        given = {k: v for k, v in given.items() if k.endswith("_column") or hasattr(Weighting, k)}
    if origin.get("min_value") is not None:
        given.setdefault("min_value", origin["min_value"])
    events, weighting = events_to_merge(options.test, given, False, origin)
    found = merged_events(events, weighting, False, options.test)
    _report(options.test, found)
    return found


def _input_values(options: argparse.Namespace) -> dict[str, Any]:
    values = {field: getattr(options, field.name) for field in _input_fields()}
    return {field.name: value for field, value in values.items() if value != field.default}


def _report(path: str, found: "Interactions") -> None:
    from ..data.summary import describe_losses

    if losses := describe_losses(found.summary):
        print(f"{path}: {losses}", file=sys.stderr)

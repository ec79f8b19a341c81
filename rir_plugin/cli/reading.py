"""The options that say how to read interactions and how to split them."""

import argparse
import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..data.options import SPLITS, TIME_SPLITS, Weighting
from ..io.options import Reading
from .options import at_least, cutoffs, share

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from ..data.interactions import Interactions
    from ..data.splits import Split, Timeline

FILE_HELP = "CSV or TSV (also .gz), Parquet, RecBole .inter, a MovieLens file, .npz, or ml-100k"
_SPLIT_HELP = "on each user's latest items, global-time on all after one moment (default: random)"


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


def read(
    path: str, options: argparse.Namespace, quiet: bool = False, **overrides: Any
) -> "Interactions":
    from ..data.summary import describe_losses
    from ..io.reading import read_interactions

    given = {field.name: getattr(options, field.name) for field in _input_fields()}
    given["with_times"] = getattr(options, "split", None) in TIME_SPLITS
    found = read_interactions(path, **given | overrides)
    if not quiet and (losses := describe_losses(found.summary)):
        print(f"{path}: {losses}", file=sys.stderr)
    return found


def add_split_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("split and metrics (docs/evaluation.md)").add_argument
    add(
        "--split",
        choices=SPLITS,
        help=f"time tests {_SPLIT_HELP}",
    )
    add("--test-share", type=share, default=0.2, metavar="SHARE", help="default: 0.2")
    add("--splits", type=at_least(1), default=1, metavar="N", help="repeats (default: 1)")
    add("--test", metavar="FILE", help="a given test set, in place of a split")
    add("--cutoffs", type=cutoffs, default=[10], metavar="K,K", help="default: 10")
    add("--auc", action="store_true", help="also the full AUC, which is slow on large catalogues")


def add_validation_split(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--split",
        choices=["random", *TIME_SPLITS],
        help=f"time validates {_SPLIT_HELP}",
    )


def timeline_of(options: argparse.Namespace, found: "Interactions") -> "Timeline | None":
    from ..data.splits import Timeline, latest_split, moment_split

    way = latest_split if options.split == "time" else moment_split
    return None if found.times is None else Timeline(found.matrix, found.times, way)


def read_test(options: argparse.Namespace, train: "Interactions") -> "csr_matrix":
    """On the ids of `train`."""
    from ..data.interactions import on_ids

    if options.split:
        raise ValueError("give --test or --split, not both")
    given = read(options.test, options, min_count=1)
    test = on_ids(given, train.user_ids, train.item_ids)
    _report_unknown(given.matrix.nnz - test.nnz, "whose user or item is not in training")
    return test


def _report_unknown(count: int, reason: str) -> None:
    if count:
        print(f"left out {count:,} test interactions {reason}", file=sys.stderr)


def splits_of(options: argparse.Namespace, found: "Interactions") -> "list[Callable[[], Split]]":
    from ..data import splits

    matrix, timeline = found.matrix, timeline_of(options, found)
    if options.test or timeline:
        if options.splits > 1:
            raise ValueError("--splits repeats a random split, and this one is always the same")
        if options.test or timeline is None:
            fixed = matrix, read_test(options, found)
        else:
            fixed = timeline.split(matrix, options.test_share)
            _report_unknown(matrix.nnz - sum(part.nnz for part in fixed), "of users with no past")
        return [lambda: fixed]
    split: Callable[..., Split] = functools.partial(
        splits.random_split, test_share=options.test_share
    )
    if options.split == "leave-one-out":
        split = splits.leave_one_out_split
    seeds = range(options.seed, options.seed + options.splits)
    return [functools.partial(split, matrix, random_state=seed) for seed in seeds]

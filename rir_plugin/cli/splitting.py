"""The options that say how to split interactions into a training and a test part."""

import argparse
import functools
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import limits
from ..data.options import SPLITS, TIME_SPLITS
from .options import at_least, cutoffs, refuse_given, share
from .reading import Log, read_test

if TYPE_CHECKING:
    from ..data.interactions import Interactions
    from ..data.timeline import Parts

_SPLIT_HELP = "on each user's latest events, global-time on all after one moment (default: random)"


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


def check(options: argparse.Namespace) -> None:
    """Before anything is read."""
    limits.require(options.splits, limits.SPLITS, f"a run of {options.splits:,} splits")
    if options.test and options.split:
        raise ValueError("give --test or --split, not both")
    if options.test or options.split == "leave-one-out":
        refuse_given(options, ["test_share"], "--test and leave-one-out fix the test part's size")
    if options.splits > 1 and (options.test or options.split in TIME_SPLITS):
        raise ValueError("--splits repeats a random split, and this one is always the same")


def given_parts(options: argparse.Namespace, train: "Interactions", alone: bool = False) -> "Parts":
    from ..data.timeline import Parts

    return _reported(Parts.of(train, read_test(options, train, alone)))


def splits_of(options: argparse.Namespace, log: Log) -> "list[Callable[[], Parts]]":
    from ..data import splits
    from ..data.timeline import Parts

    if options.test:
        return [lambda: given_parts(options, log.whole)]
    if timeline := log.timeline:
        return [lambda: _reported(timeline.split(options.test_share))]

    def at_random(seed: int) -> Parts:
        matrix = log.whole.matrix
        if options.split == "leave-one-out":
            train, test = splits.leave_one_out_split(matrix, seed)
        else:
            train, test = splits.random_split(matrix, options.test_share, seed)
        return Parts(train, test, log.whole.seen - test if log.whole.withheld else train)

    return [functools.partial(at_random, options.seed + n) for n in range(options.splits)]


def _reported(parts: "Parts") -> "Parts":
    reasons = "whose user or item is not in training", "that are also in training"
    for count, reason in zip((parts.unknown, parts.repeated), reasons, strict=True):
        if count:
            print(f"left out {count:,} test interactions {reason}", file=sys.stderr)
    return parts

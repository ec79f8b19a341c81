"""The options that say how to split interactions into a training and a test part."""

import argparse
import functools
import itertools
import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from .. import limits
from ..data.options import SPLITS, TIME_SPLITS
from .options import at_least, cutoffs, refuse_given, share
from .reading import Log, read_test

if TYPE_CHECKING:
    from ..data.events import Events
    from ..data.interactions import Interactions
    from ..data.timeline import Parts

_SPLIT_HELP = "on each user's latest events, last on just one, global-time on all after one moment"


def add_split_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("split and metrics (docs/evaluation.md)").add_argument
    add(
        "--split",
        choices=SPLITS,
        help=f"time tests {_SPLIT_HELP}; items hides that share of the items",
    )
    add("--test-share", type=share, default=0.2, metavar="SHARE", help="default: 0.2")
    add("--cut", metavar="DATE", help="for global-time: the moment, in place of a share")
    add(
        "--splits",
        type=at_least(1),
        default=1,
        metavar="N",
        help="repeats or, for global-time, rolling windows (default: 1)",
    )
    add("--shuffle-ties", action="store_true", help="hide the order of events at equal times")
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
    if options.cut and not (options.split or options.test):
        options.split = "global-time"
    if options.split != "global-time":
        refuse_given(options, ["cut"], "it is for --split global-time")
    if options.split not in TIME_SPLITS:
        refuse_given(options, ["shuffle_ties", "target"], "it is for a split by time")
    if options.test or options.cut or options.split in ("leave-one-out", "last"):
        refuse_given(options, ["test_share"], "the test part's size is fixed already")
    if options.splits > 1 and (options.test or options.split in ("time", "last")):
        raise ValueError("--splits repeats a random split, and this one is always the same")


def given_parts(
    options: argparse.Namespace,
    train: "Interactions",
    events: "Events | None" = None,
    alone: bool = False,
) -> "Parts":
    from ..data.timeline import Parts

    return _reported(Parts.of(train, read_test(options, train, alone), events))


def splits_of(options: argparse.Namespace, log: Log) -> "list[Callable[[], Parts]]":
    from ..data import splits
    from ..data.hiding import hiding_items
    from ..data.timeline import Parts

    if options.test:
        return [lambda: given_parts(options, log.whole, log.events)]
    if (timeline := log.timeline) and timeline.per_user:
        return [lambda: _reported(timeline.split(options.test_share))]
    if timeline:
        cuts = timeline.cuts(options.test_share, options.splits, _moment(options))
        windows = itertools.pairwise([*cuts, math.inf])
        return [
            functools.partial(lambda ends: _reported(timeline.window(*ends)), w) for w in windows
        ]

    def at_random(seed: int) -> Parts:
        matrix = log.whole.matrix
        if options.split == "items":
            assert log.events is not None
            return hiding_items(log.whole, log.events, log.weighting, options.test_share, seed)
        if options.split == "leave-one-out":
            train, test = splits.leave_one_out_split(matrix, seed)
        else:
            train, test = splits.random_split(matrix, options.test_share, seed)
        seen = log.whole.seen - test if log.whole.withheld else train
        return Parts(train, test, seen, item_ids=log.whole.item_ids)

    return [functools.partial(at_random, options.seed + n) for n in range(options.splits)]


def _moment(options: argparse.Namespace) -> float | None:
    """Read as a cell of the log would be."""
    import pyarrow as pa

    from ..io.cells import BadCells
    from ..io.times import to_times

    if options.cut is None:
        return None
    try:
        return to_times(pa.chunked_array([[options.cut]]), None, options.time_zone).item()
    except BadCells:
        raise ValueError(
            f"--cut {options.cut!r} is no certain time; write it as 2024-03-31"
        ) from None


def _reported(parts: "Parts") -> "Parts":
    reasons = "whose user or item is not in training", "that are also in training"
    for count, reason in zip((parts.unknown, parts.repeated), reasons, strict=True):
        if count:
            print(f"left out {count:,} test interactions {reason}", file=sys.stderr)
    if parts.unknown:
        print("cold: {:,} users and {:,} items".format(*parts.cold), file=sys.stderr)
    return parts

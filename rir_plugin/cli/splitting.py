"""The options that say how to split interactions into a training and a test part."""

import argparse
import functools
import itertools
import math
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from .. import limits
from ..data.options import (
    CASE_SPLITS,
    NEXT_SPLITS,
    SPLITS,
    SPLITS_OF_A_SHOP,
    TIME_SPLITS,
    VALIDATION_SPLITS,
)
from .options import at_least, cutoffs, refuse_given, share
from .reading import read_events, read_test, report

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..data.events import Events
    from ..data.interactions import Interactions
    from ..evaluation.timeline import Parts
    from ..experiments.config import Config
    from ..io.conversion import Times

_SPLIT_HELP = "on each user's latest events, last on just one, global-time on all after one moment"
_USUAL = "default: global-time for a log with times, and else random"
_MOST_TESTED = 0.6  # of the events, in the windows of a split that was not asked for


def add_split_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("split and metrics (docs/choosing.md)").add_argument
    add(
        "--split",
        choices=SPLITS,
        help=f"time tests {_SPLIT_HELP}; sessions on every prefix of the later sessions, or of "
        "those in --test; sequences on each user's last item, with the one before kept out of "
        "training; carts on half of each later order, given the other half; "
        f"items hides that share of the items ({_USUAL})",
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
        choices=VALIDATION_SPLITS,
        help=f"time validates {_SPLIT_HELP} ({_USUAL})",
    )


def check(options: argparse.Namespace) -> None:
    """Refuses options that don't go together, before anything is read."""
    limits.require(options.splits, limits.SPLITS, f"a run of {options.splits:,} splits")
    if options.test and options.split not in (None, "sessions"):
        raise ValueError("give --test or --split, not both; only --split sessions takes a --test")
    if options.cut and not (options.split or options.test):
        options.split = "global-time"
    if options.split or options.test:
        _check_split(options)


def _check_split(options: argparse.Namespace) -> None:
    if options.split != "global-time":
        refuse_given(options, ["cut"], "it is for --split global-time")
    if options.split in NEXT_SPLITS:
        refuse_given(options, ["auc", "target", "include_seen"], "the papers' protocol is fixed")
    elif options.split == "carts":
        refuse_given(options, ["auc", "include_seen", "shuffle_ties"], "it is not for carts")
    elif options.split not in TIME_SPLITS:
        refuse_given(options, ["shuffle_ties"], "it is for a split by time")
    if options.split not in (*TIME_SPLITS, "carts") and not options.test:
        refuse_given(options, ["target"], "it is for a split by time, or --test")
    if not is_by_share(options):
        refuse_given(options, ["test_share"], "the test part's size is fixed already")
    if options.splits > 1 and (options.test or options.split in ("time", "last", *CASE_SPLITS)):
        raise ValueError("--splits repeats a random split, and this one is always the same")


def is_by_share(options: argparse.Namespace) -> bool:
    is_fixed = options.split in ("leave-one-out", "last", "sequences")
    return not (options.test or options.cut or is_fixed)


def read(
    options: argparse.Namespace, config: "Config | None", as_papers: bool = False
) -> "Dataset":
    """The log in `options.file`, for the split that the options name or are given here."""
    import numpy as np

    from ..data.dataset import Dataset
    from ..evaluation.choosing import as_in_papers, usual_split
    from ..io.reading import merged_events

    test = getattr(options, "test", None)
    is_by_pairs = options.split in ("random", "leave-one-out")
    times: Times = "optional" if is_by_pairs else "if there"
    events, weighting = read_events(options, options.file, times, config)
    if not (options.split or test):
        options.split = usual_split(events, getattr(options, "splits", 1))
        if hasattr(options, "splits"):
            _check_split(options)
            if options.split == "global-time" and "test_share" not in options.given:
                options.test_share = min(options.test_share, _MOST_TESTED / options.splits)
    if as_papers or options.split not in (None, *SPLITS_OF_A_SHOP):
        weighting = as_in_papers(weighting)
    if getattr(options, "shuffle_ties", False):
        events = events.take(np.random.default_rng(options.seed).permutation(len(events)))
    interactions = merged_events(events, weighting, False, options.file)
    report(options.file, interactions.summary)
    return Dataset(interactions, events, weighting)


def announce_protocol(model: str, options: argparse.Namespace, dataset: "Dataset") -> None:
    """Says what the data has decided."""
    target = dataset.interactions.summary.get("target")
    chosen = {"model": model, "split": options.split or "given", "target": target}
    print(", ".join(f"{name}: {value}" for name, value in chosen.items() if value), file=sys.stderr)


def given_parts(
    options: argparse.Namespace,
    train: "Interactions",
    events: "Events | None" = None,
    alone: bool = False,
    weighting: dict[str, Any] | None = None,
) -> "Parts":
    from ..evaluation.sequences import given_sessions
    from ..evaluation.timeline import Parts

    test = read_test(options, train, alone)
    if options.split == "sessions":
        assert test.events is not None
        return _reported(given_sessions(train, events, test.events, weighting or {}))
    return _reported(Parts.from_interactions(train, test, events))


def splits_of(options: argparse.Namespace, dataset: "Dataset") -> "list[Callable[[], Parts]]":
    from ..evaluation import splits
    from ..evaluation.choosing import timeline_for
    from ..evaluation.hiding import hiding_items
    from ..evaluation.timeline import Parts

    if options.test:
        train, events, weighting = dataset.interactions, dataset.events, dataset.weighting
        return [lambda: given_parts(options, train, events, False, weighting)]
    timeline = timeline_for(dataset, options.split, options.seed)
    if timeline and options.split != "global-time":
        return [lambda: _reported(timeline.split(options.test_share))]
    if timeline:
        cuts = timeline.cuts(options.test_share, options.splits, _moment(options))
        windows = itertools.pairwise([*cuts, math.inf])
        return [
            functools.partial(lambda ends: _reported(timeline.window(*ends)), w) for w in windows
        ]

    def at_random(seed: int) -> Parts:
        matrix = dataset.interactions.matrix
        if options.split == "items":
            return hiding_items(
                dataset.interactions, dataset.events, dataset.weighting, options.test_share, seed
            )
        if options.split == "leave-one-out":
            train, test = splits.leave_one_out_split(matrix, seed)
        else:
            train, test = splits.random_split(matrix, options.test_share, seed)
        seen = dataset.interactions.seen - test if dataset.interactions.withheld else train
        return Parts(train, test, seen, item_ids=dataset.interactions.item_ids)

    return [functools.partial(at_random, options.seed + n) for n in range(options.splits)]


def _moment(options: argparse.Namespace) -> float | None:
    """The time of --cut, which is read as a cell of the log would be."""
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
    if parts.cut_off:
        message = f"left out {parts.cut_off:,} later events of sessions that began before the cut"
        print(message, file=sys.stderr)
    if cases := parts.cases:
        print(cases.describe(), file=sys.stderr)
    if parts.unknown:
        print("cold: {:,} users and {:,} items".format(*parts.cold), file=sys.stderr)
    return parts

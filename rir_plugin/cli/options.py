"""Options that several commands share."""

import argparse
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

    from ..data.splits import Split


def at_least(lowest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {lowest} up")
        return int(text)

    return parse


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} does not lie between 0 and 1")
    return float(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def cutoffs(text: str) -> list[int]:
    return [at_least(1)(name) for name in names(text)]


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.replace("-", "_"), value


def add_setting_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("settings (docs/settings.md)").add_argument
    add("--factors", type=at_least(1), metavar="K", help="length of the vectors (default: 64)")
    add("--bits", type=at_least(1), metavar="R", help="length of the codes (default: 64)")
    add(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="any other setting of this package's models, such as loss=logit; repeatable",
    )
    add("--threads", type=at_least(0), default=0, metavar="N", help="default: every core")
    add("--seed", type=at_least(0), default=0, help="for splits and models (default: 0)")


def shared_settings(options: argparse.Namespace) -> dict[str, Any]:
    """Those for every model that takes them, where nothing else gives a value."""
    return {
        "factors": options.factors or 64,
        "bits": options.bits or 64,
        "num_threads": options.threads,
        "random_state": options.seed,
    }


def assigned_settings(options: argparse.Namespace) -> dict[str, Any]:
    from ..experiments.config import parse_yaml

    return {name: parse_yaml(value, f"--set {name}") for name, value in options.set}


def add_split_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("split and metrics (docs/evaluation.md)").add_argument
    add("--split", choices=["random", "leave-one-out"], help="within each user (default: random)")
    add("--test-share", type=share, default=0.2, metavar="SHARE", help="default: 0.2")
    add("--splits", type=at_least(1), default=1, metavar="N", help="repeats (default: 1)")
    add("--test", metavar="FILE", help="a given test set; DATA is then all for training")
    add("--cutoffs", type=cutoffs, default=[10], metavar="K,K", help="default: 10")
    add("--auc", action="store_true", help="also the full AUC, which is slow on large catalogues")


def splits_of(options: argparse.Namespace, matrix: "csr_matrix") -> "list[Callable[[], Split]]":
    from ..data.matrices import load_matrix
    from ..data.splits import leave_one_out_split, random_split

    if options.test:
        if options.split:
            raise ValueError("give --test or --split, not both")
        test = load_matrix(options.test)
        if test.shape != matrix.shape:
            raise ValueError(f"{options.test} has shape {test.shape}, but DATA has {matrix.shape}")
        return [lambda: (matrix, test)] * options.splits
    split: Callable[..., Split] = functools.partial(random_split, test_share=options.test_share)
    if options.split == "leave-one-out":
        split = leave_one_out_split
    seeds = range(options.seed, options.seed + options.splits)
    return [functools.partial(split, matrix, random_state=seed) for seed in seeds]

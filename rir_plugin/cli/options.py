"""Options that several commands share."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..experiments.config import Config
    from ..recommender import Recommender

MODELS = "rir, rir-logit, rir-weighted, dpr, discrete-rir, discrete-rir-rerank, rankals, als or bpr"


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
        help="any other setting, such as loss=logit; repeatable",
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


def given_sizes(options: argparse.Namespace) -> dict[str, int]:
    return {name: size for name in ("factors", "bits") if (size := getattr(options, name))}


def assigned_settings(options: argparse.Namespace) -> dict[str, Any]:
    from ..experiments.config import parse_yaml

    return {name: parse_yaml(value, f"--set {name}") for name, value in options.set}


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=str.lower, metavar="NAME", help=f"{MODELS} (default: rir)")
    parser.add_argument("--config", metavar="YAML", help="model and params, as `rir tune` writes")
    add_setting_options(parser)


def chosen_config(options: argparse.Namespace) -> "Config":
    """Flags win over the file."""
    from ..experiments.config import Config

    config = Config.read(options.config) if options.config else Config(options.model or "rir", {})
    if options.model not in (None, config.model):
        raise ValueError(f"--model is {options.model}, but {options.config} is for {config.model}")
    config = config.changed(given_sizes(options) | assigned_settings(options))
    config = config.with_defaults(shared_settings(options))
    config.build()
    return config


def add_query_options(parser: argparse.ArgumentParser, counted: bool = True) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    if counted:
        add("-n", type=at_least(1), default=10, metavar="N", help="how many items (default: 10)")
    add(
        "-o",
        "--output",
        metavar="FILE",
        help=".csv, .tsv, .csv.gz or .parquet (default: print CSV)",
    )
    add(
        "--spreadsheet",
        action="store_true",
        help="for a CSV that a spreadsheet will open: an apostrophe before each id keeps it text",
    )
    add("--threads", type=at_least(0), default=0, metavar="N", help="default: every core")


def load_recommender(options: argparse.Namespace) -> "Recommender":
    from ..kernels.threads import thread_count
    from ..recommender import Recommender

    check_outputs([options.output], [options.model])
    recommender = Recommender.load(options.model)
    recommender.model.num_threads = thread_count(options.threads)
    return recommender


def write(frames: Iterable[Any], options: argparse.Namespace) -> None:
    from ..io.writing import write_frames

    write_frames(frames, options.output, options.spreadsheet)


def check_outputs(outputs: list[Any], inputs: list[Any]) -> None:
    """Before the work starts. None stands for an option that was not given."""
    from ..io.atomic import check_writable

    taken = {Path(path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if check_writable(path) in taken:
            raise ValueError(f"{path} is named twice, and writing it would destroy the other use")
        taken.add(Path(path).resolve())


def announce(step: str) -> None:
    print(step, file=sys.stderr, flush=True)

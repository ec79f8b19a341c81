"""Options that several commands share."""

import argparse
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..io import atomic
from ..io.options import refuse
from ..rules.arguments import RULES
from ..rules.rule import IDS

if TYPE_CHECKING:
    from ..experiments.config import Config
    from ..recommender import Recommender

MODELS = (
    "rir, hybrid, rir-logit, rir-weighted, dpr, discrete-rir, discrete-rir-rerank, "
    "discrete-rir-float-users, rankals, als or bpr"
)
_USUAL = "default: hybrid for a log with times, kinds, orders or item features, and else rir"
_MARK = "\0"  # which no argument of a process can hold
_SETTING_OF = {
    "factors": "factors",
    "bits": "bits",
    "threads": "num_threads",
    "seed": "random_state",
}


def flag_of(name: str) -> str:
    return "--" + name.replace("_", "-")


_ID_FLAGS = ["--user", "--item", "--history", "--cart", "--candidates", "--forget-user"]
_ID_FLAGS += [flag_of(name) for name, rule in RULES.items() if rule.check is IDS]
ID_OPTIONS = [flag[2:].replace("-", "_") for flag in _ID_FLAGS]


def at_least(lowest: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < lowest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {lowest} up")
        return int(text)

    return parse


def flags_in(arguments: list[str]) -> set[str]:
    """The flags that were given, by their names in Python. argparse can't tell that."""
    return {a[2:].partition("=")[0].replace("-", "_") for a in arguments if a.startswith("--")}


def refuse_given(options: argparse.Namespace, names: Iterable[str], reason: str) -> None:
    refuse(options.given.intersection(names), reason)


def with_ids_marked(arguments: list[str]) -> list[str]:
    """Marks ids such as -nike, which argparse would take for flags. `an_id` undoes it."""
    marked, takes_ids = [], False
    for argument in arguments:
        flag, equals, value = argument.partition("=")
        if flag in _ID_FLAGS and arguments[0] != "recbole":
            marked.append(f"{flag}={_MARK}{value}" if equals else flag)
            takes_ids = not equals
        else:
            follows_flag = takes_ids and marked[-1] in _ID_FLAGS
            flags = r"--.*|-[hno]" if follows_flag else r"--.*|-h|-n=?\d*|-o.*"
            takes_ids = takes_ids and not re.fullmatch(flags, argument)
            marked.append(_MARK + argument if takes_ids and argument[:1] == "-" else argument)
    return marked


def an_id(text: str) -> str:
    return text.removeprefix(_MARK)


def add_ids(add: Callable[..., object], flag: str, meaning: str, **more: Any) -> None:
    """Adds a flag that takes ids. `add` is a parser's or a group's `add_argument`."""
    add(flag, nargs="+", action="extend", type=an_id, metavar="ID", help=meaning, **more)


def output(text: str) -> str:
    return "/dev/stdout" if text == "-" else text


def kept_file(text: str) -> Path:
    """The path of a file that is read again, and so can't be a stream."""
    return Path(output(text))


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
    add = parser.add_argument_group("settings (docs/reference/settings.md)").add_argument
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
    """The settings for every model that takes them, where nothing else gives a value."""
    return {
        "factors": options.factors or 64,
        "bits": options.bits or 64,
        "num_threads": options.threads,
        "random_state": options.seed,
    }


def flagged_settings(options: argparse.Namespace, *flags: str) -> dict[str, Any]:
    """The settings behind those of `flags` that are on this command line."""
    return {_SETTING_OF[flag]: getattr(options, flag) for flag in flags if flag in options.given}


def assigned_settings(options: argparse.Namespace, splits: bool = True) -> dict[str, Any]:
    """The settings of --set. Where the command `splits`, --seed may differ from theirs."""
    from ..io.yaml_files import parse_yaml

    assigned: dict[str, Any] = {}
    flagged = flagged_settings(options, "factors", "bits", "threads", *["seed"] * (not splits))
    for name, text in options.set:
        value = parse_yaml(text, f"--set {name}")
        if (earlier := (flagged | assigned).get(name, value)) != value:
            raise ValueError(f"{name} is given twice, as {earlier} and as {value}")
        assigned[name] = value
    return assigned


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", type=str.lower, metavar="NAME", help=f"{MODELS} ({_USUAL})")
    parser.add_argument("--config", metavar="YAML", help="model and params, as `rir tune` writes")
    add_setting_options(parser)


def named_config(options: argparse.Namespace, splits: bool = True) -> "Config | None":
    """The model that the flags name, or None. Either way, bad settings are refused at once."""
    config = chosen_config(options, splits, "hybrid")
    return config if options.model or options.config or "target" in config.params else None


def chosen_config(options: argparse.Namespace, splits: bool, usual: str) -> "Config":
    """The model that is named, or else the `usual` one. Flags win over a file's settings."""
    from ..experiments.config import Config

    config = Config.read(options.config) if options.config else Config(options.model or usual, {})
    if options.model not in (None, config.model):
        raise ValueError(f"--model is {options.model}, but {options.config} is for {config.model}")
    config = config.changed(config.taken(flagged_settings(options, "threads", "seed")))
    sizes = flagged_settings(options, "factors", "bits")
    config = config.changed(sizes | assigned_settings(options, splits))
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
        type=output,
        metavar="FILE",
        help=".csv, .tsv, .csv.gz or .parquet (default: print CSV)",
    )
    add(
        "--spreadsheet",
        action="store_true",
        help="an apostrophe before every id, so that a spreadsheet keeps 007 as it is",
    )
    add("--threads", type=at_least(0), default=0, metavar="N", help="default: every core")


def add_include_seen(parser: argparse.ArgumentParser, meaning: str) -> None:
    parser.add_argument("--include-seen", action="store_true", help=meaning)


def load_recommender(options: argparse.Namespace) -> "Recommender":
    from ..recommender import Recommender
    from ..runtime.threads import thread_count

    atomic.check_outputs([options.output], [options.model])
    recommender = Recommender.load(options.model)
    recommender.model.num_threads = thread_count(options.threads)
    return recommender


def write(frames: Iterable[Any], options: argparse.Namespace) -> None:
    from ..io.permissions import access_of
    from ..io.writing import write_frames

    access = access_of(options.model, getattr(options, "item_features", None))
    if guarded := write_frames(frames, options.output, options.spreadsheet, access):
        announce(f"cells that got an apostrophe, so as not to run as formulas: {guarded:,}")


def announce(step: str) -> None:
    print(step, file=sys.stderr, flush=True)

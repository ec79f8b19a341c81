"""The `rir` command. A command's module imports nothing heavy until it runs."""

import argparse
import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from . import (
    benchmark,
    databases,
    doctor,
    evaluate,
    explain,
    export,
    fit,
    inspect,
    process,
    recbole,
    recommend,
    report,
    serve,
    similar,
    tune,
    update,
    users,
)
from . import options as shared

_COMMANDS = (
    inspect,
    fit,
    update,
    serve,
    report,
    recommend,
    similar,
    users,
    explain,
    export,
    evaluate,
    tune,
    benchmark,
    recbole,
    doctor,
)


class _Parser(argparse.ArgumentParser):
    """An argument parser whose errors take one line."""

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    # No abbreviations: a later flag would make them ambiguous, and break scripts.
    parser = _Parser(
        prog="rir", description="Fast recommendations from implicit feedback.", allow_abbrev=False
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        name, summary = command.__name__.rpartition(".")[2], command.__doc__ or ""
        subparser = commands.add_parser(
            name, help=summary.split("\n")[0], description=summary, allow_abbrev=False
        )
        command.configure(subparser)
        subparser.set_defaults(run=command.run, command=subparser.prog)
    arguments, secrets = databases.hidden(list(sys.argv[1:] if arguments is None else arguments))
    options, unknown = parser.parse_known_args(shared.with_ids_marked(arguments))
    options.given = shared.flags_in(arguments)
    if hasattr(options, "files"):  # argparse ends a list that may be empty at the first flag
        options.files += [name for name in unknown if name == "-" or name[:1] != "-"]
        unknown = [name for name in unknown if name != "-" and name[:1] == "-"]
    if hasattr(options, "overrides"):
        options.overrides = unknown
    elif unknown:
        parser.exit(
            2, f"{options.command}: unknown argument {unknown[0]} (see {options.command} --help)\n"
        )
    with process.as_command(options.command):
        return _status_of(options, secrets)


def run_and_exit() -> NoReturn:
    """Runs the command as a process of its own."""
    status = main()
    if status > 128:  # a stopped fit may still be inside a long call, which exit would wait for
        with contextlib.suppress(AttributeError, OSError):
            sys.stdout.flush()
        os._exit(status)
    sys.exit(status)


def _status_of(options: argparse.Namespace, secrets: dict[str, str]) -> int:
    try:
        databases.resolve(options, secrets)
        with process.on_threads(getattr(options, "threads", None)):
            options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        _drop_unwritten()
        return 128 + signal.SIGPIPE
    except (KeyboardInterrupt, process.Stopped) as stop:
        print(f"{options.command}: interrupted", file=sys.stderr)
        return 128 + getattr(stop, "number", signal.SIGINT)
    except Exception as error:
        if not _is_the_users(error):
            raise
        _drop_unwritten()
        print(f"{options.command}: {_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _drop_unwritten() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        process.discard(sys.stdout)


def _is_the_users(error: Exception) -> bool:
    """Whether the user's input is the cause. A fault of ours keeps its traceback."""
    from implicit.recommender_base import ModelFitError

    kinds = (ValueError, LookupError, OSError, ImportError, MemoryError, ModelFitError)
    return isinstance(error, kinds)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = error.args[0] if isinstance(error, KeyError) else error
    return " ".join(str(text).splitlines()) or type(error).__name__

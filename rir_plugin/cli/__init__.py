"""The `rir` command. A command's module imports nothing heavy until it runs."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from . import (
    benchmark,
    doctor,
    evaluate,
    explain,
    export,
    fit,
    inspect,
    recbole,
    recommend,
    similar,
    tune,
)

_COMMANDS = (
    inspect,
    fit,
    recommend,
    similar,
    explain,
    export,
    evaluate,
    tune,
    benchmark,
    recbole,
    doctor,
)


class _Parser(argparse.ArgumentParser):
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
    options, unknown = parser.parse_known_args(arguments)
    if hasattr(options, "overrides"):
        options.overrides = unknown
    elif unknown:
        parser.exit(
            2, f"{options.command}: unknown argument {unknown[0]} (see {options.command} --help)\n"
        )
    try:
        options.run(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print(f"{options.command}: interrupted", file=sys.stderr)
        return 130
    except Exception as error:
        if not _is_the_users(error):
            raise
        print(f"{options.command}: {_one_line(error)}", file=sys.stderr)
        return 1
    return 0


def _is_the_users(error: Exception) -> bool:
    """Anything else is a fault of ours, and its traceback is what a report needs."""
    from implicit.recommender_base import ModelFitError

    kinds = (ValueError, LookupError, OSError, ImportError, MemoryError, ModelFitError)
    return isinstance(error, kinds)


def _one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    text = error.args[0] if isinstance(error, KeyError) else error
    return " ".join(str(text).splitlines()) or type(error).__name__

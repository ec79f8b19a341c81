"""Answer requests over HTTP, and follow the model file as it is replaced (docs/running.md).

If RIR_TOKEN is set, requests need it as a bearer token. If not, lists need none on this machine,
and a token is made and printed for the explorer and the routes that show customers.
"""

import argparse
import contextlib
import os
from dataclasses import replace

from .. import limits
from ..io.addresses import Database
from . import options as shared
from . import process, reading

_ROLES = ("user", "item", "value", "time", "kind", "order")
_OF_ROWS = ("table", "time_format", "time_zone", *(f"{role}_column" for role in _ROLES))


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add("--port", type=_port, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    add("--no-token", action="store_true", help="let anyone who reaches the address ask for lists")
    add("--workers", type=shared.at_least(1), default=1, metavar="N", help="processes (default: 1)")
    add = parser.add_argument_group("live events (docs/live.md)").add_argument
    add("--events", metavar="JOURNAL", help="an SQLite file, which is made, or a PostgreSQL URL")
    add("--control", type=_share, metavar="SHARE", help="of the users, who get best-sellers")
    add("--follow", metavar="DATABASE", help="take events from the shop's own --table there")
    reading.add_input_options(parser, _OF_ROWS)


def _port(text: str) -> int:
    if (port := shared.at_least(0)(text)) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is above 65535")
    return port


def _share(text: str) -> float:
    return 0.0 if float(text) == 0 else shared.share(text)


def run(options: argparse.Namespace) -> None:
    token = os.environ.get("RIR_TOKEN")
    if token is not None and not token.strip():
        raise ValueError("RIR_TOKEN is empty; give it a value, or unset it")
    limits.require(options.workers, limits.WORKERS, "--workers")
    if not options.follow:
        shared.refuse_given(options, _OF_ROWS, "it is for --follow")
    if options.events is None:
        shared.refuse_given(options, ["control", "follow"], "it needs a journal, from --events")
    try:
        from ..server.running import Live, serve
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{error.name} is missing; install the extra [serve], as with pip install '.[serve]'"
        ) from None
    live = None
    if options.events is not None:
        rows = {name: value for name in _OF_ROWS if (value := getattr(options, name)) is not None}
        followed = options.follow and replace(
            _database(options.follow), table=rows.pop("table", None)
        )
        live = Live(_database(options.events), options.control or 0.0, followed, rows)
    # The server finishes the requests in hand, and then passes the signal on.
    with contextlib.suppress(KeyboardInterrupt, process.Stopped):
        access = token and token.strip(), options.no_token
        serve(options.model, options.host, options.port, *access, options.workers, live)


def _database(given: str | Database) -> Database:
    return given if isinstance(given, Database) else Database(given)

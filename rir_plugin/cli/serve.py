"""Answer requests over HTTP, and follow the model file as it is replaced (docs/running.md).

If RIR_TOKEN is set, requests need it as a bearer token. If not, lists need none on this machine,
and a token is made and printed for the explorer and the routes that show customers.
"""

import argparse
import contextlib
import os

from . import options as shared
from . import process


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add("--port", type=_port, default=8000, metavar="N", help="default: 8000; 0 takes a free one")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1")
    add("--no-token", action="store_true", help="let anyone who reaches the address ask for lists")


def _port(text: str) -> int:
    if (port := shared.at_least(0)(text)) > 65535:
        raise argparse.ArgumentTypeError(f"{text} is above 65535")
    return port


def run(options: argparse.Namespace) -> None:
    token = os.environ.get("RIR_TOKEN")
    if token is not None and not token.strip():
        raise ValueError("RIR_TOKEN is empty; give it a value, or unset it")
    try:
        from ..server.running import serve
    except ModuleNotFoundError as error:
        raise ImportError(
            f"{error.name} is missing; install the extra [serve], as with pip install '.[serve]'"
        ) from None
    # The server finishes the requests in hand, and then passes the signal on.
    with contextlib.suppress(KeyboardInterrupt, process.Stopped):
        serve(options.model, options.host, options.port, token and token.strip(), options.no_token)

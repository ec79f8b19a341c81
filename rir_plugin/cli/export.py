"""Write the factors or codes of all items or users, with their ids."""

import argparse

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser, counted=False)
    parser.add_argument(
        "--side", choices=["items", "users"], default="items", help="default: items"
    )
    parser.add_argument(
        "--codes",
        action=argparse.BooleanOptionalAction,
        help="packed codes in hex, or factors (default: codes, where the model has them)",
    )


def run(options: argparse.Namespace) -> None:
    shared.write(
        [shared.load_recommender(options).embeddings(options.side, options.codes)], options
    )

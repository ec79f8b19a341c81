"""Show which of a user's items lead to an item's score. Not for binary codes."""

import argparse
import sys

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    parser.add_argument(
        "--user", required=True, type=shared.an_id, metavar="ID", help="whose score it is"
    )
    parser.add_argument(
        "--item", required=True, type=shared.an_id, metavar="ID", help="the item that is scored"
    )


def run(options: argparse.Namespace) -> None:
    frame = shared.load_recommender(options).explain(options.user, options.item, options.n)
    print(f"score: {frame.attrs['score']:.6g}", file=sys.stderr)
    shared.write([frame], options)

"""List the items most like given ones."""

import argparse

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    parser.add_argument(
        "--item",
        required=True,
        nargs="+",
        action="extend",
        type=shared.an_id,
        metavar="ID",
        help="one or more",
    )


def run(options: argparse.Namespace) -> None:
    shared.write([shared.load_recommender(options).similar(options.item, options.n)], options)

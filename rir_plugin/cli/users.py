"""List the best users for an item, such as for a mailing."""

import argparse

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    shared.add_ids(parser.add_argument, "--item", "one or more", required=True)
    shared.add_include_seen(parser, "allow the users who have had it")


def run(options: argparse.Namespace) -> None:
    best_users = shared.load_recommender(options).best_users
    shared.write([best_users(i, options.n, options.include_seen) for i in options.item], options)

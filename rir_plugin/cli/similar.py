"""List the items most like given ones."""

import argparse

from . import options as shared
from . import rules


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    shared.add_ids(parser.add_argument, "--item", "one or more", required=True)
    parser.add_argument(
        "--fallback", action="store_true", help="give recent best-sellers for an unknown item"
    )
    rules.add_rule_options(parser)


def run(options: argparse.Namespace) -> None:
    recommender, asked = rules.load_with_rules(options)
    shared.write(
        [recommender.similar(options.item, options.n, fallback=options.fallback, **asked)], options
    )

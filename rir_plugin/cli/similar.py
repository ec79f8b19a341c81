"""List the alternatives to given items, or what is bought with them."""

import argparse

from . import options as shared
from . import rules


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    shared.add_ids(parser.add_argument, "--item", "one or more", required=True)
    parser.add_argument(
        "--fallback", action="store_true", help="give recent best-sellers for an unknown item"
    )
    parser.add_argument("--together", action="store_true", help="list what is bought with each")
    parser.add_argument(
        "--same",
        type=shared.names,
        action="extend",
        metavar="COLUMN,COLUMN",
        help="keep to each item's own values in these columns",
    )
    rules.add_rule_options(parser)


def run(options: argparse.Namespace) -> None:
    recommender, asked = rules.load_with_rules(options)
    asked |= {"together": options.together, "same": options.same}
    shared.write(
        [recommender.similar(options.item, options.n, fallback=options.fallback, **asked)], options
    )

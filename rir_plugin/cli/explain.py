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
    shared.add_include_seen(parser, "for a hybrid: the score in a list that may have repeats")


def run(options: argparse.Namespace) -> None:
    from ..models.capabilities import capabilities_of

    recommender = shared.load_recommender(options)
    if not capabilities_of(recommender.model).uses_events:
        shared.refuse_given(options, ["include_seen"], "this model has one score for all lists")
    frame = recommender.explain(options.user, options.item, options.n, options.include_seen)
    print(f"score: {frame.attrs['score']:.6g}", file=sys.stderr)
    for signal, total in frame.attrs.get("signals", {}).items():
        print(f"  {signal}: {total:.6g}", file=sys.stderr)
    shared.write([frame], options)

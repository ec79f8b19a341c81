"""Show which of a user's items lead to an item's score. Not for binary codes."""

import argparse
import sys

from . import options as shared
from . import rules, sessions


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    parser.add_argument("--user", type=shared.an_id, metavar="ID", help="whose score it is")
    sessions.add_session_options(parser)
    parser.add_argument(
        "--item", required=True, type=shared.an_id, metavar="ID", help="the item that is scored"
    )
    shared.add_include_seen(parser, "for a hybrid: the score in a list that may have repeats")
    rules.add_rule_options(parser)
    parser.set_defaults(refuse=parser.error)


def run(options: argparse.Namespace) -> None:
    from ..models.capabilities import capabilities_of

    if options.user is None and not (options.history or options.cart):
        options.refuse("give --user, --history or --cart")
    recommender, asked = rules.load_with_rules(options)
    if not capabilities_of(recommender.model).uses_events:
        shared.refuse_given(options, ["include_seen"], "this model has one score for all lists")
    asked |= sessions.session_arguments(options, recommender.model)
    frame = recommender.explain(
        options.user, options.item, options.n, options.include_seen, **asked
    )
    print(f"score: {frame.attrs['score']:.6g}", file=sys.stderr)
    for signal, total in frame.attrs.get("signals", {}).items():
        print(f"  {signal}: {total:.6g}", file=sys.stderr)
    for name, effect in frame.attrs["rules"].items():
        shown = ", ".join(effect) if isinstance(effect, list) else f"{effect:g}"
        print(f"{name.replace('_', ' ')}: {shown}", file=sys.stderr)
    shared.write([frame], options)

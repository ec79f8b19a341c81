"""Recommend items, as CSV or Parquet."""

import argparse
from collections.abc import Iterator
from typing import Any

from . import options as shared
from . import rules, sessions


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    add = parser.add_argument
    shared.add_ids(add, "--user", "users that the model knows")
    add("--all", action="store_true", help="every user, written as it goes")
    sessions.add_session_options(parser)
    shared.add_ids(
        add, "--candidates", "put just these items in the order of one --user, --history or --cart"
    )
    add(
        "--unknown",
        choices=["error", "popular"],
        default="error",
        help="what an unknown --user gets (default: error)",
    )
    add(
        "--fallback",
        action="store_true",
        help="skip unknown items, and give recent best-sellers where nothing is known",
    )
    shared.add_include_seen(parser, "allow the items that a user has had")
    rules.add_rule_options(parser)
    parser.set_defaults(refuse=parser.error, n=None)  # all the candidates


def run(options: argparse.Namespace) -> None:
    _check(options)
    recommender, asked = rules.load_with_rules(options)
    asked |= sessions.session_arguments(options, recommender.model)
    user, count = options.user and options.user[0], options.n or 10
    if options.all:
        asked["include_seen"] = options.include_seen
        shared.write(_with_progress(recommender, count, asked), options)
        return
    asked["fallback"] = options.fallback
    if options.candidates:
        frame = recommender.rank(user, options.candidates, **asked)
        frame = frame.head(options.n or len(frame))
    elif options.history or options.cart:  # its output has no column user
        frame = recommender.recommend_new(
            n=count, include_seen=options.include_seen, user=user, **asked
        )
    else:
        frame = recommender.recommend(
            options.user, count, options.unknown, options.include_seen, **asked
        )
    if skipped := frame.attrs.get("skipped"):
        shared.announce(f"skipped unknown items: {skipped:,}")
    shared.write([frame], options)


def _check(options: argparse.Namespace) -> None:
    has_visit = bool(options.history or options.cart)
    for_one = has_visit or options.candidates
    if options.all == bool(options.user or for_one):
        options.refuse("give --user, --history or --cart, or else --all")
    if options.all:
        shared.refuse_given(options, ["fallback"], "every user is known")
    if options.all or for_one or options.fallback:
        shared.refuse_given(options, ["unknown"], "it is for --user alone, with no --fallback")
    if options.candidates:
        shared.refuse_given(
            options, ["include_seen", "only_seen"], "--candidates ranks all of them"
        )
    if for_one and len(options.user or ()) not in (1, int(not has_visit)):
        flag = next(name for name in ("history", "cart", "candidates") if getattr(options, name))
        raise ValueError(f"--{flag} is for one --user")


def _with_progress(recommender: Any, count: int, asked: dict[str, Any]) -> Iterator[Any]:
    from ..runtime.progress import ProgressBar

    with ProgressBar(total=len(recommender.user_ids), unit=" users", delay=2) as progress:
        for frame in recommender.recommend_all(count, **asked):
            yield frame
            progress.update(int((frame["rank"] == 1).sum()))

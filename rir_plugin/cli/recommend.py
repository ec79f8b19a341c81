"""Recommend items, as CSV or Parquet."""

import argparse
from collections.abc import Iterator
from typing import Any

from . import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_query_options(parser)
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add(
        "--user",
        nargs="+",
        action="extend",
        type=shared.an_id,
        metavar="ID",
        help="users that the model knows",
    )
    add("--all", action="store_true", help="every user, written as it goes")
    add(
        "--history",
        nargs="+",
        action="extend",
        type=shared.an_id,
        metavar="ID",
        help="the items of someone new, the latest last",
    )
    parser.add_argument(
        "--unknown",
        choices=["error", "popular"],
        default="error",
        help="what an unknown --user gets (default: error)",
    )
    shared.add_include_seen(parser, "allow the items that a user has had")


def run(options: argparse.Namespace) -> None:
    if not options.user:
        shared.refuse_given(options, ["unknown"], "it is for --user")
    recommender = shared.load_recommender(options)
    if options.all:
        shared.write(_with_progress(recommender, options), options)
    elif options.history:
        shared.write(
            [recommender.recommend_new(options.history, options.n, options.include_seen)], options
        )
    else:
        shared.write(
            [recommender.recommend(options.user, options.n, options.unknown, options.include_seen)],
            options,
        )


def _with_progress(recommender: Any, options: argparse.Namespace) -> Iterator[Any]:
    from tqdm import tqdm

    with tqdm(total=len(recommender.user_ids), unit=" users", delay=2) as progress:
        for frame in recommender.recommend_all(options.n, options.include_seen):
            yield frame
            progress.update(int((frame["rank"] == 1).sum()))

"""Add new events to a saved model without a refit, replace its item table, or forget people.

The file is replaced whole, and updates of one file take turns.
"""

import argparse
from typing import TYPE_CHECKING

from . import options as shared
from . import process, reading

if TYPE_CHECKING:
    from ..recommender import Recommender


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add("files", nargs="*", metavar="FILE", help="later events, which are read as the fit's were")
    add("--again", action="store_true", help="count a file even if the model has it already")
    reading.add_item_features(parser, "to replace the saved one")
    shared.add_ids(add, "--forget-user", "remove these people's ids, histories and factors")
    add("--threads", type=shared.at_least(0), default=0, metavar="N", help="default: every core")
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..io.atomic import check_writable, taking_turns
    from ..recommender import Recommender
    from ..recommender.recommender import fitted_of

    if not (options.files or options.item_features or options.forget_user):
        raise ValueError("give a FILE of events, --item-features or --forget-user")
    if not options.files:
        shared.refuse_given(options, ["again", *reading.input_values(options)], "there is no FILE")
    check_writable(options.model, reread=True)
    with taking_turns(options.model):
        recommender = Recommender.load(options.model)
        before, threads = fitted_of(recommender), recommender.model.num_threads
        recommender.model.num_threads = options.threads
        for path in options.files:
            recommender = _with_file(recommender, path, options)
        if table := reading.item_table(options, recommender.item_ids, before.ledger.origin):
            recommender.set_item_features(table)
        recommender.forget(options.forget_user or ())
        recommender.model.num_threads = threads
        if changed := fitted_of(recommender) is not before:
            recommender.save(options.model)
    state = f"updated {options.model}" if changed else f"{options.model} is unchanged"
    process.report(f"{state}: {recommender.interactions}", None)


def _with_file(recommender: "Recommender", path: str, options: argparse.Namespace) -> "Recommender":
    from ..recommender.recommender import fitted_of, holding

    now, summary = fitted_of(recommender).with_source(
        path, reading.input_values(options), not options.again
    )
    reading.report(path, summary)
    return holding(now)

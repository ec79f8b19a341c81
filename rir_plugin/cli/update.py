"""Add new events to a saved model without a refit, change its item table, or forget people.

The file is replaced whole, and updates of one file take turns.
"""

import argparse
from typing import TYPE_CHECKING

from . import options as shared
from . import process, reading

if TYPE_CHECKING:
    from ..recommender.fitted import Fitted


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add("files", nargs="*", metavar="FILE", help="later events, which are read as the fit's were")
    add("--again", action="store_true", help="count a file even if the model has it already")
    reading.add_item_features(parser, "to add or change; other rows and columns stay")
    add("--replace-items", action="store_true", help="drop those other rows and columns")
    shared.add_ids(add, "--forget-user", "remove these people's ids, histories and factors")
    add("--threads", type=shared.at_least(0), default=0, metavar="N", help="default: every core")
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..io.atomic import check_writable, taking_turns
    from ..recommender import Recommender
    from ..recommender.recommender import fitted_of, holding

    if not (options.files or options.item_features or options.forget_user):
        raise ValueError("give a FILE of events, --item-features or --forget-user")
    if not options.files:
        shared.refuse_given(options, ["again", *reading.input_values(options)], "there is no FILE")
    if not options.item_features:
        shared.refuse_given(options, ["replace_items"], "it is for --item-features")
    check_writable(options.model, reread=True)
    with taking_turns(options.model):
        recommender = Recommender.load(options.model)
        before, threads = fitted_of(recommender), recommender.model.num_threads
        recommender.model.num_threads = options.threads
        now = before
        if options.item_features:  # first, so that today's new items start from their descriptions
            now = _with_items(now, options.item_features, not options.replace_items)
        for path in options.files:
            now, summary = now.with_source(path, reading.input_values(options), not options.again)
            reading.report(path, summary)
        recommender = holding(now).forget(options.forget_user or ())
        recommender.model.num_threads = threads
        if changed := fitted_of(recommender) is not before:
            recommender.save(options.model)
    state = f"updated {options.model}" if changed else f"{options.model} is unchanged"
    process.report(f"{state}: {recommender.interactions}", None)


def _with_items(before: "Fitted", path: str, merging: bool) -> "Fitted":
    now = before.with_table(table := before.read_table(path, merging), merging)
    if table and now.table:
        with_events = now.items.ids[now.ledger.counts > 0]
        reading.tell(
            path, {"rows": len(table.items)} | now.table.summary | now.table.coverage(with_events)
        )
    return now

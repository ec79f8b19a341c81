"""Add new events to a saved model, change its item table, or forget people.

An event counts once, however often it comes. A hybrid is refitted from the events that it holds
when that is due. The file is replaced whole, and updates of one file take turns.
"""

import argparse
import warnings
from typing import TYPE_CHECKING

from . import options as shared
from . import process, reading

if TYPE_CHECKING:
    from ..recommender.fitted import Fitted


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add("files", nargs="*", metavar="FILE", help="later events, which are read as the fit's were")
    add("--again", action="store_true", help="count the events even if the model has them already")
    add(
        "--refit",
        action=argparse.BooleanOptionalAction,
        help="train afresh on the events that it holds (default: a hybrid, when that is due)",
    )
    reading.add_item_features(parser, "to add or change; other rows and columns stay")
    add(
        "--replace-items",
        action="store_true",
        help="drop those other rows and columns, and retire their items",
    )
    add("--force", action="store_true", help="let that retire over half of the items")
    shared.add_ids(add, "--forget-user", "remove these people, and keep their earlier events out")
    add("--threads", type=shared.at_least(0), default=0, metavar="N", help="default: every core")
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..io.atomic import check_writable, taking_turns
    from ..recommender.fitted import Fitted
    from ..recommender.recommender import fitted_of, holding

    if not (options.files or options.item_features or options.forget_user or options.refit):
        raise ValueError("give a FILE of events, --item-features, --forget-user or --refit")
    if not options.files:
        shared.refuse_given(options, ["again", *reading.input_values(options)], "there is no FILE")
    if not options.item_features:
        shared.refuse_given(options, ["replace_items"], "it is for --item-features")
    if not options.replace_items:
        shared.refuse_given(options, ["force"], "it is for --replace-items")
    check_writable(options.model, reread=True)
    with taking_turns(options.model):
        fitted = before = Fitted.load(options.model)
        threads, fitted.model.num_threads = fitted.model.num_threads, options.threads
        if options.item_features:  # first, so that today's new items start from their descriptions
            fitted = _with_items(fitted, options)
        for path in options.files:
            fitted = fitted.with_source(path, reading.input_values(options), not options.again)
            reading.report(path, fitted.summary)
        fitted = fitted_of(holding(fitted).forget(options.forget_user or ()))
        fitted, remark = _refitted_if_due(fitted, options.refit)
        fitted.model.num_threads = threads
        if changed := fitted.history is not before.history or fitted.table is not before.table:
            fitted.save(options.model)
    if remark:
        process.report(remark, None)
    state = f"updated {options.model}" if changed else f"{options.model} is unchanged"
    process.report(f"{state}: {fitted.ledger.whole}", None)


def _with_items(before: "Fitted", options: argparse.Namespace) -> "Fitted":
    from ..recommender.retiring import with_items_of

    path, merging = options.item_features, not options.replace_items
    table = before.read_table(path, merging)
    fitted = with_items_of(before, table, path, merging, options.force)
    if table and fitted.table:
        coverage = fitted.table.coverage(fitted.items.ids[fitted.ledger.counts > 0])
        reading.tell(path, {"rows": len(table.items)} | fitted.table.summary | coverage)
    return fitted


def _refitted_if_due(fitted: "Fitted", asked: bool | None) -> tuple["Fitted", str | None]:
    """And what to say of that."""
    from ..hybrid.model import HybridRIR
    from ..recommender.fitting import refitted, why_refit

    done = f"refitted on the model's {fitted.history.stored.count:,} events"
    if asked:
        return refitted(fitted), done
    if (reason := why_refit(fitted)) is None:
        return fitted, None
    if not fitted.history.holds_all_events:
        return fitted, f"a rir fit on the whole log is due: {reason}"
    if asked is None and isinstance(fitted.model, HybridRIR):
        try:
            return refitted(fitted), f"{done}, since {reason}"
        except (ValueError, MemoryError) as error:  # the update is still worth saving
            warnings.warn(f"the refit failed: {error}", stacklevel=2)
    return fitted, f"a run with --refit is due: {reason}"

"""Add new events to a saved model, change its item table or rules, or forget people.

An event counts once, however often it comes. A server's journal is folded in, and pruned. A hybrid
is refitted from the events that it holds when that is due. The file is replaced whole, and updates
of one file take turns.
"""

import argparse
import warnings
from typing import TYPE_CHECKING

from ..io.addresses import Database
from . import options as shared
from . import process, reading, rules

if TYPE_CHECKING:
    from ..recommender.snapshot import Snapshot


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file from `rir fit`")
    add(
        "files",
        nargs="*",
        metavar="FILE",
        help="later events, which are read as the fit's were; or a server's journal",
    )
    add(
        "--keep-days",
        type=shared.at_least(0),
        default=30,
        metavar="N",
        help="for which a journal keeps events and lists; lists need 14 (default: 30)",
    )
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
    rules.add_rules_file(parser, "to store, in place of the model's")
    shared.add_ids(add, "--forget-user", "remove these people, and keep their earlier events out")
    add("--threads", type=shared.at_least(0), default=0, metavar="N", help="default: every core")
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..io.atomic import check_writable, taking_turns
    from ..recommender.folding import journal_named, with_any_source
    from ..recommender.recommender import holding, snapshot_of
    from ..recommender.snapshot import Snapshot
    from ..rules.stored import stored_rules

    changes = options.files, options.item_features, options.rules, options.forget_user
    if not (any(changes) or options.refit):
        raise ValueError(
            "give a FILE of events, --item-features, --rules, --forget-user or --refit"
        )
    if not options.files:
        of_items = {"skip_bad_rows"} if options.item_features else set()
        unused = {"again", *reading.input_values(options)} - of_items
        shared.refuse_given(options, unused, "there is no FILE")
    if not options.item_features:
        shared.refuse_given(options, ["replace_items"], "it is for --item-features")
    if not options.replace_items:
        shared.refuse_given(options, ["force"], "it is for --replace-items")
    given = reading.input_values(options)
    journals = [journal for source in options.files if (journal := journal_named(source, given))]
    if not journals:
        shared.refuse_given(options, ["keep_days"], "no FILE is a journal")
    elif len(journals) == len(options.files):
        of_items = {"skip_bad_rows"} if options.item_features else set()
        shared.refuse_given(options, given.keys() - of_items, "it is not for a journal")
    check_writable(options.model, reread=True)
    with taking_turns(options.model):
        snapshot = before = Snapshot.load(options.model)
        threads, snapshot.model.num_threads = snapshot.model.num_threads, options.threads
        scenarios = stored_rules(options.rules) if options.rules else snapshot.rules
        if options.item_features:  # first, so that today's new items start from their descriptions
            snapshot = _with_items(snapshot.with_rules({}), options)
        snapshot = snapshot.with_rules(scenarios)
        for path in options.files:
            snapshot = with_any_source(snapshot, path, given, not options.again)
            reading.report(path, snapshot.summary)
        snapshot = snapshot_of(holding(snapshot).forget(options.forget_user or ()))
        snapshot, remark = _refitted_if_due(snapshot, options.refit)
        snapshot.model.num_threads = threads
        changed = snapshot.history is not before.history or snapshot.table is not before.table
        if changed := changed or snapshot.rules != before.rules:
            snapshot.save(options.model)
    if remark:
        process.report(remark, None)
    state = f"updated {options.model}" if changed else f"{options.model} is unchanged"
    process.report(f"{state}: {snapshot.ledger.whole}", None)
    _tend_journals(snapshot, journals, options)


def _tend_journals(
    snapshot: "Snapshot", named: list[Database], options: argparse.Namespace
) -> None:
    """Prunes what the saved file has, and passes on whom it has forgotten."""
    from ..journal import forgetting, pointer, pruning
    from ..journal.journal import Journal

    of_servers = pointer.journals_of(options.model) if options.forget_user else []
    # One that is named comes last, since it has its password.
    for database in {pointer.address_of(d): d for d in (*of_servers, *named)}.values():
        if database.path and not database.path.exists():
            continue
        try:
            with Journal(database) as journal:
                forgetting.mark(journal, snapshot.history.forgotten)
                forgetting.erase(journal)
                if database in named:
                    pointer.remember(options.model, database)
                    position = snapshot.history.journals.get(journal.head().id, 0)
                    pruning.register(journal, options.model, position)
                    pruned = pruning.prune(journal, options.keep_days)._asdict()
                    reading.tell(str(database), {f"pruned_{k}": n for k, n in pruned.items()})
        except OSError as error:
            raise OSError(
                f"the model is saved, but its journal is left as it was: {error}. Run it again "
                "with the journal as FILE"
            ) from None


def _with_items(before: "Snapshot", options: argparse.Namespace) -> "Snapshot":
    from ..recommender.retiring import with_items_of

    path, merging = options.item_features, not options.replace_items
    table = before.read_table(path, merging, options.skip_bad_rows)
    snapshot = with_items_of(before, table, path, merging, options.force)
    if table and snapshot.table:
        coverage = snapshot.table.coverage(snapshot.items.ids[snapshot.ledger.counts > 0])
        reading.tell(path, {"rows": len(table.items)} | snapshot.table.summary | coverage)
    return snapshot


def _refitted_if_due(snapshot: "Snapshot", asked: bool | None) -> tuple["Snapshot", str | None]:
    """Refits if that is asked for or due. Returns the snapshot, and a remark on it."""
    from ..recommender.refitting import refitted, why_refit

    done = f"refitted on the model's {snapshot.history.stored.count:,} events"
    if asked:
        return refitted(snapshot), done
    if (reason := why_refit(snapshot)) is None:
        return snapshot, None
    if not snapshot.history.holds_all_events:
        return snapshot, f"a rir fit on the whole log is due: {reason}"
    if asked is None and snapshot.ranker.capabilities.uses_events:
        try:
            return refitted(snapshot), f"{done}, since {reason}"
        except (ValueError, MemoryError) as error:  # the update is still worth saving
            warnings.warn(f"the refit failed: {error}", stacklevel=2)
    return snapshot, f"a run with --refit is due: {reason}"

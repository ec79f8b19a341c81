"""Brings a journal's events, and its requests to forget, into a snapshot."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ..data.options import Weighting
from ..history.forgotten import Forgotten
from ..history.side_stores import unheld
from ..history.store import store_with
from ..io.addresses import Database, database_of
from ..io.databases import is_journal, reading
from ..io.permissions import PRIVATE
from ..io.reading import naming
from ..journal.entries import Entry, events_of
from ..journal.forgetting import forgotten_in
from ..journal.journal import Journal
from .snapshot import Snapshot

_ENTRIES_AT_ONCE = 200_000
_COUNTS = ("new_events", "skipped_known_events", "skipped_events_of_forgotten_users")


def journal_named(source: object, options: dict[str, Any]) -> Database | None:
    """The journal that an update's source stands for, if it does."""
    if (database := database_of(source)) is None:
        return None
    rows = {name: options[name] for name in ("table", "query") if options.get(name) is not None}
    with naming(str(database), None):
        return database if is_journal(replace(database, **rows)) else None


def with_any_source(
    snapshot: Snapshot, source: object, options: dict[str, Any], once: bool
) -> Snapshot:
    """A snapshot with the events of a journal, or of anything else that `update` takes."""
    if (database := journal_named(source, options)) is None:
        return snapshot.with_source(source, options, once)
    if not once:
        raise ValueError(f"{database} is a journal, whose events always count once")
    counts = dict.fromkeys(_COUNTS, 0)
    with reading(database) as reader:  # the journal may lie beside the table that was fitted
        has_table = (snapshot.ledger.origin or {}).get("table") in reader.tables()
    if has_table:
        snapshot = snapshot.with_source(database, options, once)
        counts |= snapshot.summary
    with Journal(database) as journal:
        snapshot = with_journal(snapshot, journal)
    totals = {name: counts[name] + snapshot.summary[name] for name in _COUNTS}
    return replace(snapshot, summary=counts | totals)


def with_journal(snapshot: Snapshot, journal: Journal, is_to_save: bool = True) -> Snapshot:
    """A snapshot with all that the journal has so far. It writes nothing to the journal."""
    require_updates(snapshot)
    head, counts = journal.head(), dict.fromkeys(_COUNTS, 0)
    position = snapshot.history.journals.get(head.id, 0)
    if position < head.pruned_to:
        warnings.warn(
            f"{journal.connection.database} has pruned events that this model never got from it; "
            "they are in the model file that rir update folded them into",
            stacklevel=2,
        )
    snapshot = with_requests(snapshot, forgotten_in(journal))
    while position < head.position:
        entries, position = journal.entries(position, head.position, _ENTRIES_AT_ONCE)
        snapshot = with_entries(snapshot, entries, is_to_save)
        counts = {name: count + snapshot.summary[name] for name, count in counts.items()}
        journals = {**snapshot.history.journals, head.id: position}
        snapshot = replace(snapshot, history=replace(snapshot.history, journals=journals))
    return replace(snapshot, summary=counts, access=PRIVATE)


def require_updates(snapshot: Snapshot) -> None:
    if not snapshot.ranker.capabilities.folds_in:
        raise ValueError(f"{snapshot.model_name} can't take new interactions; RIR can")


def with_requests(snapshot: Snapshot, forgotten: Forgotten) -> Snapshot:
    """A snapshot without those of these people whom it has not forgotten yet."""
    requests = forgotten.beyond(snapshot.history.forgotten)
    return snapshot.without(requests) if requests.until else snapshot


def with_entries(snapshot: Snapshot, entries: Sequence[Entry], is_to_save: bool) -> Snapshot:
    """A snapshot with these events, but for those that an export has brought it already."""
    counts = dict.fromkeys(_COUNTS, 0)
    for events in events_of(entries):
        history = snapshot.history
        if is_to_save:
            wanted = events.take(~history.forgotten.unwanted(events))
            wanted = unheld(wanted, history.journalled, snapshot.ledger.target, by_ids=True)
            history = replace(history, journalled=store_with(history.journalled, wanted))
            snapshot = replace(snapshot, history=history)
        snapshot = snapshot.following(history.with_events(events, Weighting(), once=True))
        counts = {name: count + snapshot.summary[name] for name, count in counts.items()}
    return replace(snapshot, summary=counts)

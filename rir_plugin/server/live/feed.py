"""Keeps one worker's model up with the journal, and with the file."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...data.id_map import IdMap
from ...history.forgotten import Forgotten
from ...io.addresses import Database
from ...journal.connections import Unavailable
from ...journal.entries import Entry
from ...journal.forgetting import forgotten_in
from ...journal.journal import Journal
from ...journal.lists import ServedList
from ...recommender.folding import require_updates, with_entries, with_journal, with_requests
from ...recommender.snapshot import Snapshot
from ..following import Follower
from ..metrics import JournalMetrics, Metrics
from ..repeating import repeating
from .lists import LiveServed

SECONDS_BETWEEN_READS = 0.05
_ENTRIES_AT_ONCE, _MANY_PENDING, _MOST_PENDING = 2000, 20_000, 200_000
# A pause is so many times as long as the update before it, which leaves lists most of the core.
_PAUSE_RATIO, _LONGEST_PAUSE = 60, 5.0


class Feed(Follower):
    """The model of a file, with all events of a journal that the file lacks.

    One thread reads new entries. Another folds them in, or loads a new file and replays the journal
    from that file's position. Both then publish under a lock, so no entry is lost between them.
    """

    served: LiveServed

    def __init__(
        self,
        path: str,
        metrics: Metrics,
        database: Database,
        share: float,
        record: Callable[[ServedList], object],
        counts: JournalMetrics,
    ) -> None:
        self._share, self._record, self._counts = share, record, counts
        self._for_reads, self._for_replays = Journal(database), Journal(database)
        self._publishing, self._changing = threading.Lock(), threading.RLock()
        self._place: tuple[str | None, int] = None, 0  # the journal's id, and how far it is read
        self._forgotten, self._forgotten_at = Forgotten(), -1
        self._next_fold, self.is_journal_there = 0.0, True
        self.in_file = Forgotten()  # those whom the file has forgotten
        self.users_in_file: IdMap
        counts.caught_up.set(time.time())
        super().__init__(path, metrics)

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        with super().following(), repeating(self.read, SECONDS_BETWEEN_READS, "the journal"):
            yield

    def read(self) -> bool:
        """Reads some new entries, and says whether there are more."""
        try:
            has_more = self._read(self._for_reads)
        except Unavailable:
            self.is_journal_there = False
            raise
        self.is_journal_there = True
        return has_more

    def look(self) -> None:
        with self._changing:
            super().look()
            served = self.served
            self._counts.pending.set(len(served.pending))
            is_due = time.monotonic() >= self._next_fold or len(served.pending) > _MANY_PENDING
            if served.leaving or (served.pending and is_due):
                self.settled()

    def settled(self) -> LiveServed:
        """The model with every entry that has been read."""
        with self._changing:
            started, earlier = time.thread_time(), self.served
            if not (entries := earlier.pending[:]) and not earlier.leaving:
                return earlier
            snapshot = with_requests(earlier.snapshot, self._forgotten)
            served = self._prepared(with_entries(snapshot, entries, is_to_save=False))
            with self._publishing:
                served.add(earlier.pending[len(entries) :])
                served.forget(self._forgotten)
                self.served = served
            pause = min(_PAUSE_RATIO * (time.thread_time() - started), _LONGEST_PAUSE)
            self._next_fold = time.monotonic() + pause
            return served

    def _read(self, journal: Journal) -> bool:
        with self._publishing:
            place, in_file = self._place, self._position_in_file
        moment, head = time.time(), journal.head()
        if head.forgotten_at != self._forgotten_at:
            forgotten = forgotten_in(journal)
            with self._publishing:
                self._forgotten = self._forgotten.joined(forgotten)
                self.served.forget(self._forgotten)
            self._forgotten_at = head.forgotten_at
        if len(self.served.pending) > _MOST_PENDING:
            return False
        after = place[1] if place[0] == head.id else in_file.get(head.id, 0)
        entries, position = journal.entries(after, head.position, _ENTRIES_AT_ONCE)
        with self._publishing:
            if (
                self._place != place or self._position_in_file is not in_file
            ):  # a new file has been taken up meanwhile
                return True
            self.served.add(entries)
            self._place = head.id, position
            if entries and self.served.leaving:
                self.served.forget(self._forgotten)
        if position >= head.position:
            self._counts.caught_up.set(moment)
        return position < head.position

    def _take_up(self, snapshot: Snapshot) -> None:
        require_updates(snapshot)
        history = snapshot.history
        place: tuple[str | None, int] = None, 0
        if history.due:  # so that buying again need not go through all events after each update
            snapshot = replace(snapshot, history=replace(history, gaps=history.due.gaps))
        journal, entries = self._for_replays, list[Entry]()
        journal.connection.close()  # which may have been idle through an outage
        try:
            name = journal.head().id
            served = self._prepared(with_journal(snapshot, journal, is_to_save=False))
            # Or what has come meanwhile would be missing for a moment.
            after = served.snapshot.history.journals.get(name, 0)
            entries, position = journal.entries(after, journal.head().position, _MOST_PENDING)
            place = name, position
        except Unavailable:  # the new file's stock and rules can't wait; the events follow
            served = self._prepared(snapshot)
        with self._publishing:
            served.add(entries)
            served.forget(self._forgotten)
            self._position_in_file, self.in_file = history.journals, history.forgotten
            self.users_in_file = history.ledger.users
            self.served, self._place = served, place
        if place[0]:
            with contextlib.suppress(Unavailable):
                self._read(journal)

    def _prepared(self, snapshot: Snapshot) -> LiveServed:
        served = LiveServed(snapshot, self._share, self._record, self.settled)
        served.warm()
        return served

"""The thread of a worker that writes. Batches that wait together share one commit."""

import collections
import contextlib
import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

from ...io.addresses import Database
from ...journal import lists
from ...journal.connections import Unavailable
from ...journal.entries import Arrival
from ...journal.journal import Journal
from ..metrics import JournalMetrics
from ..repeating import log

_SECONDS_BETWEEN_RECORDS, _SECONDS_TO_STOP = 0.25, 10
# A commit costs a worker as much as several lists do, so under load events wait for company.
_SECONDS_BETWEEN_COMMITS = 0.01
_ROWS_AT_ONCE, _MOST_UNRECORDED = 5000, 100_000


class _Job(NamedTuple):
    """One request's events, and how many of them turn out to be new."""

    arrivals: list[Arrival]
    written: "Future[int]"


class Writer:
    """Commits events, and records lists a few times a second."""

    def __init__(self, database: Database, counts: JournalMetrics) -> None:
        self._journal, self._counts = Journal(database), counts
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._lists: collections.deque[lists.ServedList] = collections.deque()

    def submit(self, arrivals: list[Arrival]) -> "Future[int]":
        """The result is how many were new, once they are committed."""
        self._jobs.put(job := _Job(arrivals, Future()))
        return job.written

    def record(self, served: lists.ServedList) -> None:
        if len(self._lists) < _MOST_UNRECORDED:
            self._lists.append(served)
        else:
            self._counts.unrecorded.inc()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._jobs.put(None)
            thread.join(_SECONDS_TO_STOP)

    def _run(self) -> None:
        next_record, is_stopping = 0.0, False
        while not is_stopping:
            jobs = self._waiting_jobs()
            is_stopping, started = None in jobs, time.monotonic()
            self._commit([j for j in jobs if j and j.written.set_running_or_notify_cancel()])
            if is_stopping or started >= next_record:
                self._record_lists()
                next_record = time.monotonic() + _SECONDS_BETWEEN_RECORDS
            time.sleep(max(started + _SECONDS_BETWEEN_COMMITS - time.monotonic(), 0))
        self._journal.connection.close()

    def _waiting_jobs(self) -> list[_Job | None]:
        jobs, rows = list[_Job | None](), 0
        with contextlib.suppress(queue.Empty):
            while rows < _ROWS_AT_ONCE:
                jobs.append(job := self._jobs.get(not jobs, _SECONDS_BETWEEN_RECORDS))
                rows += len(job.arrivals) if job else 0
        return jobs

    def _commit(self, jobs: list[_Job]) -> None:
        if not jobs:
            return
        try:
            are_new = iter(self._appended([arrival for job in jobs for arrival in job.arrivals]))
        except Exception as error:  # each request raises it, and the thread goes on
            for job in jobs:
                job.written.set_exception(error)
            return
        for job in jobs:
            count = sum(next(are_new) for _ in job.arrivals)
            self._counts.events.inc(count)
            self._counts.skipped.inc(len(job.arrivals) - count)
            job.written.set_result(count)

    def _appended(self, arrivals: list[Arrival]) -> list[bool]:
        started = time.monotonic()
        try:
            return self._journal.append(arrivals)
        except Unavailable:
            # A connection from before a restart fails at once. Each event has an identity, so a
            # second try doubles none.
            if time.monotonic() > started + 1:
                raise
            return self._journal.append(arrivals)

    def _record_lists(self) -> None:
        while count := min(len(self._lists), _ROWS_AT_ONCE):
            served = [self._lists.popleft() for _ in range(count)]
            try:
                lists.record(self._journal, served)
            except Unavailable:  # which the thread that reads has logged
                self._lists.extendleft(reversed(served))
                return
            except Exception:
                log.exception("lists could not be recorded")
                self._counts.unrecorded.inc(count)
            if count < _ROWS_AT_ONCE:
                return

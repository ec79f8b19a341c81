"""The thread of a worker that writes. Batches that wait together share one commit."""

import asyncio
import collections
import contextlib
import itertools
import queue
import threading
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...io.addresses import Database
from ...journal import lists
from ...journal.connections import Unavailable
from ...journal.entries import Arrival
from ...journal.journal import Journal
from ..metrics import JournalMetrics
from ..repeating import log

_SECONDS_BETWEEN_RECORDS, _SECONDS_TO_STOP = 0.25, 10
# A commit costs as much as ten lists do, so a crowd of small batches waits for more company.
_SECONDS_FOR_COMPANY, _SECONDS_TO_GATHER, _FEW_ROWS = 0.04, 0.012, 100
_ROWS_AT_ONCE, _MOST_UNRECORDED = 5000, 100_000


class _Job(NamedTuple):
    """One request's events, and how many of them turn out to be new."""

    arrivals: list[Arrival]
    written: "asyncio.Future[int]"


class Writer:
    """Commits events, and records lists a few times a second."""

    def __init__(self, database: Database, counts: JournalMetrics) -> None:
        self._journal, self._counts = Journal(database), counts
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._lists: collections.deque[lists.ServedList] = collections.deque()

    def submit(self, arrivals: list[Arrival]) -> "asyncio.Future[int]":
        """The result is how many were new, once they are committed. Call it in the event loop."""
        self._jobs.put(job := _Job(arrivals, asyncio.get_running_loop().create_future()))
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
            self._commit([job for job in jobs if job and not job.written.done()])
            if is_stopping or started >= next_record:
                self._record_lists()
                next_record = time.monotonic() + _SECONDS_BETWEEN_RECORDS
                # Quick commits hide a crowd, so a short pause now and then lets one show itself.
                time.sleep(_SECONDS_TO_GATHER if jobs and not is_stopping else 0)
            is_crowd = len(jobs) + self._jobs.qsize() > 1
            if is_crowd and sum(len(job.arrivals) for job in jobs if job) < _FEW_ROWS:
                time.sleep(max(started + _SECONDS_FOR_COMPANY - time.monotonic(), 0))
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
        results: Sequence[int | Exception]
        try:
            are_new = self._appended([arrival for job in jobs for arrival in job.arrivals])
        except Exception as error:  # each request raises it, and the thread goes on
            results = [error] * len(jobs)
        else:
            marks = iter(are_new)
            results = [sum(itertools.islice(marks, len(job.arrivals))) for job in jobs]
            self._counts.events.inc(sum(are_new))
            self._counts.skipped.inc(are_new.count(False))
        with contextlib.suppress(RuntimeError):  # the loop has ended, and nobody waits
            jobs[0].written.get_loop().call_soon_threadsafe(_answer, jobs, results)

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


def _answer(jobs: list[_Job], results: Sequence[int | Exception]) -> None:
    for (_, written), result in zip(jobs, results, strict=True):
        if written.done():  # its request has given up
            continue
        if isinstance(result, int):
            written.set_result(result)
        else:
            written.set_exception(result)

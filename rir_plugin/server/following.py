"""Holds the model of a file, and takes up each one that replaces it."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator

from ..data.spelling import as_ids
from ..recommender.answering import answer
from ..recommender.request import Fallback, Request
from ..recommender.snapshot import Snapshot
from .metrics import Metrics

_SECONDS_BETWEEN_LOOKS = 0.2
log = logging.getLogger("rir_plugin.server")


class Follower:
    """A request reads `snapshot` once, and so sees one model."""

    def __init__(self, path: str, metrics: Metrics) -> None:
        self._path, self._metrics = path, metrics
        self._seen, self.is_current = self._signature(), True
        self._load()

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        def follow() -> None:
            while not stopped.wait(_SECONDS_BETWEEN_LOOKS):
                self.look()

        stopped, thread = threading.Event(), threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def look(self) -> None:
        if (signature := self._signature()) == self._seen:
            return
        self._seen = signature
        try:
            self._load()
        except Exception as error:  # whatever the file does, the old model must go on serving
            self._metrics.failures.inc()
            self.is_current = False
            log.error("can't load %s, so the earlier model stays: %s", self._path, error)
        else:
            self._metrics.reloads.inc()
            self.is_current = True
            log.info("loaded %s: %s", self._path, self.snapshot.ledger.whole)

    def _signature(self) -> tuple[int, ...] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    def _load(self) -> None:
        saved_at, snapshot = os.path.getmtime(self._path), Snapshot.load(self._path)
        snapshot.model.num_threads = 1
        _warm(snapshot)
        self.snapshot = snapshot
        self._metrics.saved_at.set(saved_at)


def _warm(snapshot: Snapshot) -> None:
    """Builds what lists need, so that no request waits for it."""
    for include_seen in (False, True):
        answer(snapshot, Request(snapshot.users.ids[0], 1, include_seen))
    answer(snapshot, Request("\0", 1, fallback=Fallback.BEST_SELLERS, history=as_ids("\0")))
    if snapshot.ranker.capabilities.folds_in:
        answer(snapshot, Request(n=1, history=snapshot.items.ids[:1]))

"""Holds the model of a file, and takes up each one that replaces it."""

import contextlib
import logging
import math
import os
import threading
import time
from collections.abc import Iterator

from ..recommender import Recommender
from ..recommender.recommender import snapshot_of
from .metrics import Metrics

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_TRIES = 0.2, 1.0
log = logging.getLogger("rir_plugin.server")


class Follower:
    """The Recommender of a file. A request reads `recommender` once, and so sees one model."""

    def __init__(self, path: str, metrics: Metrics) -> None:
        self._path, self._metrics = path, metrics
        self._seen, self.is_current = self._signature(), True
        self._next_try = math.inf  # for a file that has not changed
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
        is_new = (signature := self._signature()) != self._seen
        if not is_new and time.monotonic() < self._next_try:
            return
        self._seen, self._next_try, started = signature, math.inf, time.monotonic()
        try:
            self._load()
        except Exception as error:  # whatever the file does, the old model must go on serving
            if isinstance(error, OSError | MemoryError):  # which say nothing against the file
                pause = max(_SECONDS_BETWEEN_TRIES, 10 * (time.monotonic() - started))
                self._next_try = time.monotonic() + pause
            self.is_current = False
            if is_new:
                self._metrics.failures.inc()
                log.error("can't load %s, so the earlier model stays: %s", self._path, error)
        else:
            self._metrics.reloads.inc()
            self.is_current = True
            log.info("loaded %s: %s", self._path, snapshot_of(self.recommender).ledger.whole)

    def _signature(self) -> tuple[int, ...] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    def _load(self) -> None:
        saved_at, recommender = os.path.getmtime(self._path), Recommender.load(self._path)
        recommender.model.num_threads = 1
        _warm(recommender)
        self.recommender = recommender
        self._metrics.saved_at.set(saved_at)


def _warm(recommender: Recommender) -> None:
    """Builds what lists need, so that no request waits for it."""
    for include_seen in (False, True):
        recommender.recommend_one(recommender.user_ids[0], 1, include_seen)
    recommender.recommend_one("\0", 1, history="\0", fallback=True)
    snapshot = snapshot_of(recommender)
    snapshot.catalogue.prepare()
    if snapshot.ranker.capabilities.folds_in:
        recommender.recommend_one(n=1, history=recommender.item_ids[:1])

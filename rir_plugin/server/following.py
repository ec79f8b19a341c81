"""Holds the model of a file, and takes up each one that replaces it."""

import contextlib
import logging
import os
import threading
from collections.abc import Iterator

import numpy as np

from ..data.spelling import as_ids
from ..recommender import lists
from ..recommender.fitted import Fitted
from .metrics import Metrics

_SECONDS_BETWEEN_LOOKS = 0.2
log = logging.getLogger("rir_plugin.server")


class Follower:
    """A request reads `now` once, and so sees one model."""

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
            log.info("loaded %s: %s", self._path, self.now.ledger.whole)

    def _signature(self) -> tuple[int, ...] | None:
        try:
            facts = os.stat(self._path)
        except OSError:
            return None
        return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

    def _load(self) -> None:
        saved_at, fitted = os.path.getmtime(self._path), Fitted.load(self._path)
        fitted.model.num_threads = 1
        _warm(fitted)
        self.now = fitted
        self._metrics.saved_at.set(saved_at)


def _warm(now: Fitted) -> None:
    """Builds what lists need, so that no request waits for it."""
    every, visit = now.catalogue.on_offer, now.items.ids[:1]
    for repeats in (False, True):
        lists.for_users(now, np.zeros(1, np.int32), 1, repeats, every)
    lists.for_one(now, "\0", as_ids("\0"), 1, False, every, fallback=True)
    if hasattr(now.model, "partial_fit_users"):
        lists.for_one(now, None, visit, 1, False, every, fallback=True)

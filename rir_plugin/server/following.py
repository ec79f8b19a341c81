"""Holds the model of a file, and takes up each one that replaces it."""

import contextlib
import math
import os
import time

from ..io.atomic import signature_of
from ..recommender.snapshot import Snapshot
from .metrics import Metrics
from .repeating import log, repeating
from .served import Served

_SECONDS_BETWEEN_LOOKS, _SECONDS_BETWEEN_TRIES = 0.2, 1.0


class Follower:
    """The model of a file, as `served`."""

    def __init__(self, path: str, metrics: Metrics) -> None:
        self._path, self._metrics = path, metrics
        self._seen, self.is_current = signature_of(path), True
        self._next_try = math.inf  # for a file that has not changed
        self._load()

    def following(self) -> contextlib.AbstractContextManager[None]:
        return repeating(self.look, _SECONDS_BETWEEN_LOOKS)

    def look(self) -> None:
        is_new = (signature := signature_of(self._path)) != self._seen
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
            log.info("loaded %s: %s", self._path, self.served.snapshot.ledger.whole)

    def _load(self) -> None:
        saved_at, snapshot = os.path.getmtime(self._path), Snapshot.load(self._path)
        snapshot.model.num_threads = 1
        self._take_up(snapshot)
        self._metrics.saved_at.set(saved_at)

    def _take_up(self, snapshot: Snapshot) -> None:
        served = Served(snapshot)
        served.warm()
        self.served = served

"""Keeps the model file and the journal agreed on who is forgotten, and on what may be pruned."""

import time

from ...history.forgotten import Forgotten
from ...io.addresses import Database
from ...io.atomic import signature_of, taking_turns
from ...journal import forgetting
from ...journal.journal import Journal
from ...journal.pruning import register
from ...recommender.folding import with_requests
from ...recommender.snapshot import Snapshot
from ..repeating import log

_SECONDS_BETWEEN_SIGNS = 3600  # of life, without which a host is taken for gone in the end


class Keeper:
    """Works in the process that watches the workers, so that it holds up no list.

    Each step looks at what is left to do, so a kill at any moment loses nothing.
    """

    def __init__(self, model_path: str, database: Database) -> None:
        self._path, self._journal = model_path, Journal(database)
        self._signature: object = None
        self._in_file, self._positions = Forgotten(), dict[str, int]()
        self._target: str | None = None
        self._done_for: object = None
        self._next_sign = 0.0

    def step(self) -> None:
        journal, head = self._journal, self._journal.head()
        if (signature := signature_of(self._path)) != self._signature:
            self._signature = signature
            self._read_file()
        state = signature, head.id, head.forgotten_at
        if state == self._done_for and time.monotonic() < self._next_sign:
            return
        register(journal, self._path, self._positions.get(head.id, 0))
        if head.target != self._target:
            with journal.writing():
                journal.connection.rows("UPDATE rir_journal SET target = ?", self._target)
        forgetting.mark(journal, self._in_file)
        try:
            forgetting.erase(journal)
        finally:
            self._forget_in_file(forgetting.forgotten_in(journal))
        self._done_for, self._next_sign = state, time.monotonic() + _SECONDS_BETWEEN_SIGNS

    def _read_file(self) -> None:
        try:
            history = Snapshot.load(self._path).history
        except (ValueError, FileNotFoundError):  # which the workers log
            return
        except BaseException:
            self._signature = None
            raise
        self._in_file, self._positions = history.forgotten, dict(history.journals)
        self._target = history.ledger.target

    def _forget_in_file(self, forgotten: Forgotten) -> None:
        if not forgotten.beyond(self._in_file).until:
            return
        with taking_turns(self._path):
            snapshot = Snapshot.load(self._path)
            if (fewer := with_requests(snapshot, forgotten)) is not snapshot:
                fewer.save(self._path)
                log.info("removed forgotten people from %s", self._path)

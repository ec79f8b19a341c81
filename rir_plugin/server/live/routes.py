"""The routes that write: /events and /forget."""

import asyncio
import time
from typing import Any

import numpy as np

from ...data.spelling import as_ids
from ...history.forgotten import Forgotten
from ...io.addresses import Database
from ...io.atomic import check_writable
from ...journal import forgetting
from ...journal.connections import Unavailable
from ...journal.entries import Arrival
from ...journal.journal import Journal
from ...rules.rule import BadField
from ..messages import Batch, Forget
from .feed import SECONDS_BETWEEN_READS, Feed
from .intake import arrivals_of
from .writer import Writer

_SECONDS_TO_COMMIT, _SECONDS_TO_FORGET = 10, 45


class Writes:
    """What one worker does for those routes."""

    def __init__(self, model_path: str, database: Database, feed: Feed, writer: Writer) -> None:
        self._model_path, self._database = model_path, database
        self.feed, self._writer = feed, writer

    def arrivals_in(self, body: bytearray) -> list[Arrival]:
        return arrivals_of(Batch.model_validate_json(body), self.feed.served.snapshot)

    async def commit(self, arrivals: list[Arrival]) -> dict[str, Any]:
        def give_up() -> None:
            if not written.done():
                written.set_exception(Unavailable(f"{self._database} does not answer"))

        written = self._writer.submit(arrivals)
        timer = written.get_loop().call_later(_SECONDS_TO_COMMIT, give_up)
        try:
            count = await written
        finally:
            timer.cancel()
        return {"accepted": count, "skipped": len(arrivals) - count}

    async def forget(self, body: bytearray) -> dict[str, Any]:
        message = Forget.model_validate_json(body)
        if message.user is None and message.users is None:
            raise BadField("user", "give user or users")
        users = [*dict.fromkeys([*filter(None, [message.user]), *(message.users or ())])]
        if users:
            await asyncio.to_thread(self._forget, users)
        return {"forgotten": len(users)}

    def _forget(self, users: list[str]) -> None:
        """Marks them, and waits for the keeper, which would go on even if this worker died."""
        snapshot, names = self.feed.served.snapshot, as_ids(users)
        stored = self.feed.users_in_file
        are_all = len(np.setdiff1d(stored.find(names), -1)) == len(stored)
        if are_all and snapshot.ledger.absent is None:
            raise BadField(
                "users", "these are all the users of the model file, and a model needs one"
            )
        requests = snapshot.history.requests_to_forget(names, time.time())
        with Journal(self._database) as journal:
            forgetting.mark(journal, requests)
            try:
                check_writable(self._model_path, reread=True)
            except OSError as error:
                raise Unavailable(f"they are out of the lists, but {error}") from None
            deadline = time.monotonic() + _SECONDS_TO_FORGET
            time.sleep(4 * SECONDS_BETWEEN_READS)  # in which the other workers read the mark
            while not self._is_done(journal, requests):
                if time.monotonic() > deadline:
                    raise Unavailable("they are out of the lists, but not yet out of the files")
                time.sleep(SECONDS_BETWEEN_READS)

    def _is_done(self, journal: Journal, requests: Forgotten) -> bool:
        return not requests.beyond(self.feed.in_file).until and forgetting.is_erased(journal)

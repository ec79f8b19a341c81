"""Work that a thread does again and again, whatever goes wrong."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator

log = logging.getLogger("rir_plugin.server")
_SECONDS_AFTER_FAILURE, _SECONDS_TO_STOP = 0.5, 10


@contextlib.contextmanager
def repeating(
    step: Callable[[], object], pause: float, what: str = "the server's upkeep"
) -> Iterator[None]:
    """Takes steps with pauses between them, but with none after one that returns True."""

    def repeat() -> None:
        seconds, failure = pause, None
        while not stopped.wait(seconds):
            try:
                seconds = 0 if step() is True else pause
            except Exception as error:  # an outage is logged once, and not at each try
                if type(error) is not failure:
                    is_ours = not isinstance(error, OSError | ValueError | MemoryError)
                    log.error("%s fails, and is tried again: %s", what, error, exc_info=is_ours)
                seconds, failure = max(pause, _SECONDS_AFTER_FAILURE), type(error)
            else:
                if failure:
                    log.info("%s works again", what)
                failure = None

    stopped, thread = threading.Event(), threading.Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join(_SECONDS_TO_STOP)

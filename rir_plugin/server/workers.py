"""Starts the workers, replaces one that dies, and stops them all."""

import contextlib
import multiprocessing
import os
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection as Pipe
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from prometheus_client.multiprocess import mark_process_dead

from .metrics import FOLDER_VARIABLE
from .repeating import log
from .worker import SECONDS_TO_FINISH, Service, work_for_parent

_SECONDS_AFTER_FAILED_START = 1.0


class _Worker(NamedTuple):
    """A process, and the pipe by which it says that it is ready."""

    process: BaseProcess
    pipe: Pipe


def supervise(service: Service, listener: socket.socket, on_ready: Callable[[], object]) -> None:
    """Keeps the workers on one socket, until a signal raises an exception here."""
    # A fork would copy this process's threads' locks, and its connections to the database.
    context = multiprocessing.get_context("spawn")

    def started(is_replacement: bool) -> _Worker:
        ours, theirs = context.Pipe(duplex=False)
        arguments = service, listener, folder, theirs, is_replacement
        process = context.Process(target=work_for_parent, args=arguments)
        process.start()
        theirs.close()
        return _Worker(process, ours)

    workers: list[_Worker] = []
    with _folder_for_metrics() as folder:
        try:
            workers.extend(started(False) for _ in range(service.workers))
            for worker in workers:
                if error := _error_of(worker):
                    raise error
            on_ready()
            while True:
                ended = wait([worker.process.sentinel for worker in workers])
                for place, worker in enumerate(workers):
                    if worker.process.sentinel in ended:
                        _bury(worker, folder)
                        workers[place] = started(True)
        finally:
            listener.close()
            _stop(workers)


def _error_of(worker: _Worker) -> BaseException | None:
    try:
        return worker.pipe.recv()
    except EOFError:
        return OSError("a worker ended before it was ready")


def _bury(worker: _Worker, folder: str) -> None:
    process, error = worker.process, None
    process.join()
    with contextlib.suppress(EOFError), worker.pipe:
        while not error:
            error = worker.pipe.recv()
    cause = error or f"status {process.exitcode}"
    log.error("worker %s has ended (%s), and is replaced", process.pid, cause)
    mark_process_dead(process.pid, folder)
    if error or (process.exitcode or 0) > 0:
        time.sleep(_SECONDS_AFTER_FAILED_START)


def _stop(workers: list[_Worker]) -> None:
    deadline = time.monotonic() + SECONDS_TO_FINISH + 10
    try:
        for worker in workers:
            worker.process.terminate()
        for worker in workers:
            worker.process.join(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.process.kill()


@contextlib.contextmanager
def _folder_for_metrics() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="rir-serve-") as folder:
        os.environ[FOLDER_VARIABLE] = folder
        try:
            yield folder
        finally:
            del os.environ[FOLDER_VARIABLE]

"""One process that answers requests."""

import contextlib
import gc
import logging
import multiprocessing
import os
import resource
import shutil
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection as Pipe
from typing import NamedTuple

import uvicorn

from ..io.addresses import Database
from ..runtime.threads import single_threaded_blas
from .app import Guard, application
from .connections import Connection, SharedConnection
from .following import Follower
from .live.feed import Feed
from .live.routes import Writes
from .live.writer import Writer
from .metrics import Metrics
from .repeating import log, repeating

SECONDS_TO_FINISH, BACKLOG = 30, 2048


class Service(NamedTuple):
    """What every worker serves, and to whom."""

    model_path: str
    guard: Guard
    workers: int
    journal: Database | None = None
    control: float = 0.0  # the share of the users who get best-sellers


def start_logging() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)


def work(
    service: Service, listener: socket.socket, metrics: Metrics, on_ready: Callable[[], object]
) -> None:
    """Loads the model, and answers until a signal comes."""
    gc.freeze()  # or a full collection would walk every module
    with contextlib.ExitStack() as stack:
        stack.enter_context(single_threaded_blas())
        path, writes = service.model_path, None
        if journal := service.journal:
            writer = Writer(journal, counts := metrics.with_journal())
            feed = Feed(path, metrics, journal, service.control, writer.record, counts)
            writes = Writes(path, journal, feed, writer)
            stack.enter_context(writer.running())
        follower = writes.feed if writes else Follower(path, metrics)
        config = uvicorn.Config(
            application(follower, metrics, service.guard, writes),
            http=SharedConnection if service.workers > 1 else Connection,
            access_log=False,
            log_config=None,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            backlog=BACKLOG,
            timeout_graceful_shutdown=SECONDS_TO_FINISH,
        )
        server = uvicorn.Server(config)
        _allow_many_connections()
        stack.enter_context(follower.following())
        stack.enter_context(_stopping_on_hangup(server))
        # A request waits this long whenever another thread holds the GIL.
        sys.setswitchinterval(0.0005)
        on_ready()
        server.run([listener])


def work_for_parent(
    service: Service, listener: socket.socket, folder: str, parent: Pipe, is_replacement: bool
) -> None:
    """Works as one of several. It sends the parent None when it is ready, or else the error."""

    def on_ready() -> None:
        metrics.workers.set(1)
        metrics.restarts.inc(is_replacement)
        parent.send(None)

    threading.Thread(target=_end_with_parent, args=[folder], daemon=True).start()
    start_logging()
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)
    # uvicorn raises the signal again when it has finished, and the lists must still be recorded.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    metrics = Metrics(folder)
    try:
        with contextlib.suppress(KeyboardInterrupt), repeating(metrics.measure_memory, 1):
            work(service, listener, metrics, on_ready)
    except (ValueError, OSError, MemoryError, ImportError) as error:
        parent.send(error)


def _end_with_parent(folder: str) -> None:
    """After a SIGKILL of the parent, the port must be free for the next server."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


@contextlib.contextmanager
def _stopping_on_hangup(server: uvicorn.Server) -> Iterator[None]:
    """uvicorn finishes its requests only on SIGINT and SIGTERM. Under nohup, nothing changes."""
    if (earlier := signal.getsignal(signal.SIGHUP)) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
    try:
        yield
    finally:
        signal.signal(signal.SIGHUP, earlier)


def _allow_many_connections() -> None:
    """The usual limit of 1,024 open files would let a few idle clients keep all others out."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 65_536 if hard == resource.RLIM_INFINITY else min(hard, 65_536)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))

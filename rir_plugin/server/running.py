"""Opens the port, and serves until a signal comes."""

import contextlib
import gc
import ipaddress
import logging
import resource
import secrets
import signal
import socket
import sys
from collections.abc import Iterator

import uvicorn

from ..runtime.threads import single_threaded_blas
from .app import Guard, application
from .connections import Connection
from .following import Follower, log
from .metrics import Metrics

_SECONDS_TO_FINISH = 30


def serve(path: str, host: str, port: int, token: str | None, is_open: bool) -> None:
    """Serves a model file. With no `token` it makes one, which lists don't need.

    Nor do they need a token if it `is_open`.
    """
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    except OSError as error:
        raise OSError(f"--host {host!r} is no address: {error.strerror}") from None
    if not (token or is_open or ipaddress.ip_address(address[0]).is_loopback):
        raise ValueError(
            f"others could read the model at {host}: set RIR_TOKEN, or pass --no-token to let them"
        )
    name = f"[{address[0]}]" if family == socket.AF_INET6 else str(address[0])
    hosts = None if is_open else {"localhost", "127.0.0.1", "[::1]", name, host.lower()}
    guard = Guard(token or secrets.token_hex(24), is_open or not token, hosts)
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
    gc.freeze()  # or a full collection would walk every module
    metrics = Metrics()
    follower = Follower(path, metrics)
    config = uvicorn.Config(
        application(follower, metrics, guard),
        http=Connection,
        access_log=False,
        log_config=None,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(config)
    _allow_many_connections()
    with (
        socket.create_server(address, family=family, backlog=config.backlog) as listener,
        single_threaded_blas(),
        follower.following(),
        _stopping_on_hangup(server),
    ):
        # A request waits this long whenever the thread that loads a file holds the GIL.
        sys.setswitchinterval(0.0005)
        home = f"http://{name}:{listener.getsockname()[1]}"
        # A browser sends no fragment, so the token reaches no proxy's log.
        explorer = "" if token else f"\nthe explorer is at {home}/#token={guard.token}"
        print(f"serving {path} at {home}{explorer}", flush=True)
        server.run([listener])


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

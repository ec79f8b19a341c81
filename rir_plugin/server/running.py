"""Opens the port and any journal, and serves until a signal comes."""

import contextlib
import ipaddress
import math
import secrets
import socket
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..io.addresses import Database
from ..journal import pointer
from ..journal.journal import Journal
from ..journal.shop_table import ShopTable
from ..recommender.folding import require_updates
from ..recommender.snapshot import Snapshot
from .app import Guard
from .live.feed import SECONDS_BETWEEN_READS
from .live.keeper import Keeper
from .metrics import Metrics
from .repeating import log, repeating
from .worker import BACKLOG, Service, start_logging, work
from .workers import supervise

_SECONDS_BETWEEN_UPKEEP = 0.1


class Live(NamedTuple):
    """The options of a server with a journal."""

    journal: Database
    control: float
    followed: Database | None  # the shop's own table of events
    reading: dict[str, Any]  # the options for its rows


def serve(
    path: str,
    host: str,
    port: int,
    token: str | None,
    is_open: bool,
    workers: int = 1,
    live: Live | None = None,
) -> None:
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
    service = Service(path, guard, workers, *(live[:2] if live else ()))

    def on_ready() -> None:
        home = f"http://{name}:{listener.getsockname()[1]}"
        # A browser sends no fragment, so the token reaches no proxy's log.
        explorer = "" if token else f"\nthe explorer is at {home}/#token={guard.token}"
        print(f"serving {path} at {home}{explorer}", flush=True)

    start_logging()
    with socket.create_server(address, family=family, backlog=BACKLOG) as listener:
        if workers == 1 and not live:
            work(service, listener, Metrics(), on_ready)
            return
        with _upkeep(path, live) if live else contextlib.nullcontext():
            supervise(service, listener, on_ready)


@contextlib.contextmanager
def _upkeep(path: str, live: Live) -> Iterator[None]:
    """Makes the journal, and does what one process must do for all workers."""

    def copy_rows() -> bool:
        assert table
        skipped, has_more = table.skipped, table.copy_new_rows(journal)
        if table.skipped > skipped:
            log.warning("rows of %s that are no events: %d", live.followed, table.skipped - skipped)
        return has_more

    table, keeper = _shop_table(path, live), Keeper(path, live.journal)
    with contextlib.ExitStack() as stack:
        journal = stack.enter_context(Journal(live.journal))
        try:
            journal.create_if_missing()
            keeper.step()
            if table:
                copy_rows()
        except OSError:
            # At a first start the cause is likely a wrong address. Later, lists must not wait.
            if pointer.address_of(live.journal) not in map(str, pointer.journals_of(path)):
                raise
        try:
            pointer.remember(path, live.journal)
        except OSError as error:
            log.warning("%s; so /forget will fail, and rir update must be given the journal", error)
        stack.enter_context(repeating(keeper.step, _SECONDS_BETWEEN_UPKEEP, "the journal's upkeep"))
        if table:
            stack.enter_context(repeating(copy_rows, SECONDS_BETWEEN_READS, "following the table"))
        yield


def _shop_table(path: str, live: Live) -> ShopTable | None:
    """Checks that the model can take events, and gives any table to follow."""
    snapshot = Snapshot.load(path)
    require_updates(snapshot)
    sales, origin = snapshot.history.sales, snapshot.ledger.origin or {}
    end = sales.clock.present if sales else math.inf
    return ShopTable(live.followed, live.reading, origin, end) if live.followed else None

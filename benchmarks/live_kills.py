"""Kills workers, the server and `rir update` at random moments, and then counts every event."""

import collections
import contextlib
import http.client
import itertools
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

from common import print_header, print_row
from live_common import RIR, Shop, ask, connected, parser, postgres, shops

from rir_plugin import Recommender

Sent = collections.Counter  # of each of the senders' users and items


def send(name: str, shop: Shop, port: int, sent: Sent, stopped: threading.Event) -> None:
    """As a careful client does: a batch goes again until it is acknowledged."""
    for number in itertools.count():
        if stopped.wait(0.05):
            return
        pairs = [(f"{name}-{random.randrange(20)}", random.choice(shop.items)) for _ in range(5)]
        events = [
            {"user": user, "item": item}
            | ({"id": f"{name}-{number}-{n}"} if number % 2 else {"time": time.time() + n / 1e3})
            for n, (user, item) in enumerate(pairs)
        ]
        while True:
            with (
                contextlib.suppress(OSError, http.client.HTTPException),
                contextlib.closing(connected(port)) as connection,
            ):
                if ask(connection, "/events", {"events": events})[0] == 200:
                    break
            time.sleep(0.05)
        sent.update(pairs)


def workers_of(server: subprocess.Popen) -> list[int]:
    with contextlib.suppress(OSError):
        children = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        return [int(p) for p in children if "spawn_main" in Path(f"/proc/{p}/cmdline").read_text()]
    return []


def run(name: str, shop: Shop, workers: int, kills: int) -> None:
    port, stopped, killed = postgres.free_port(), threading.Event(), Sent()
    counts = {sender: Sent() for sender in ("sender0", "sender1")}
    senders = [
        threading.Thread(target=send, args=[n, shop, port, c, stopped]) for n, c in counts.items()
    ]
    update = [*RIR, "update", shop.model, shop.journal, "--keep-days=0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server, updating, updates = shop.start(workers, port), None, 0
    try:
        server.stdout.readline()
        for sender in senders:
            sender.start()
        while killed.total() < kills:
            if updating is None or updating.poll() is not None:
                updates += updating is not None and updating.returncode == 0
                refit = random.choice(["--no-refit"] * 3 + ["--refit"])
                updating = subprocess.Popen([*update, refit], **quiet)
            if server.poll() is not None:  # its port was not free yet
                server = shop.start(workers, port)
            # Most kills wait until events flow again, and the others may hit a start.
            count, deadline = sum(map(len, counts.values())), time.monotonic() + 15
            while count == sum(map(len, counts.values())) and random.random() > 0.002:
                time.sleep(0.02)
                if server.poll() is not None or time.monotonic() > deadline:
                    break
            time.sleep(random.expovariate(3))
            victim = random.choices(["worker", "server", "update"], [5, 2, 1.5])[0]
            if victim == "worker" and (pids := workers_of(server)):
                os.kill(random.choice(pids), signal.SIGKILL)
            elif victim == "server":
                server.kill()
                server.wait()
                server = shop.start(workers, port)
            elif victim == "update" and updating.poll() is None:
                updating.kill()
            else:
                continue
            killed[victim] += 1
        updating.wait()
        server = shop.start(workers, port) if server.poll() is not None else server
        stopped.set()
        for sender in senders:
            sender.join()
        time.sleep(5)
        sent, served = sum(counts.values(), Sent()), Sent()
        for user in {user for user, _ in sent}:
            with contextlib.closing(connected(port)) as connection:
                rows = ask(connection, "/history", {"user": user, "n": 1000})[1]["items"]
            served.update({(user, row["item"]): int(row["value"]) for row in rows})
    finally:
        stopped.set()
        server.terminate()
        server.wait()
    subprocess.run(update, check=True, **quiet)
    events = Recommender.load(shop.model).interactions.events.to_frame()
    theirs = events[events["user"].str.startswith("sender")]
    saved = Sent(zip(theirs["user"], theirs["item"], strict=True))
    wrong = (f"{(sent - held).total()}, {(held - sent).total()}" for held in (served, saved))
    print_row(name, dict(killed), updates, f"{sent.total():,}", *wrong)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kills", type=int, default=200)
    options = arguments.parse_args()
    print_header("Journal", "Kills", "Whole updates", "Events", "Served: lost, doubled", "Saved")
    for name, shop in shops(options):
        run(name, shop, options.workers, options.kills)


if __name__ == "__main__":
    main()

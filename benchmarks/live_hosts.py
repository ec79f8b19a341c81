"""Two servers on one PostgreSQL, each in a network namespace, with one link cut and restored.

It needs root, iproute2 and curl.
"""

import argparse
import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from common import print_header, print_row
from live_common import HEADERS, Shop, postgres

from rir_plugin import HybridRIR, Recommender

DATABASE, *HOSTS = (f"rir-{name}-{os.getpid()}" for name in ("db", "a", "b"))


def ip(namespace: str, command: str) -> None:
    subprocess.run(["ip", "-n", namespace, *command.split()], check=True)


def inside(namespace: str) -> list[str]:
    return ["ip", "netns", "exec", namespace]


@contextlib.contextmanager
def network() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for name in (DATABASE, *HOSTS):
            subprocess.run(["ip", "netns", "add", name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", name])
            ip(name, "link set lo up")
        for number, host in enumerate(HOSTS):
            ip(DATABASE, f"link add to{number} type veth peer name out netns {host}")
            for name, link, end in ((DATABASE, f"to{number}", 1), (host, "out", 2)):
                ip(name, f"address add 10.27.{number}.{end}/24 dev {link}")
                ip(name, f"link set {link} up")
        yield


def ask(host: str, path: str, body: object) -> tuple[int, Any]:
    headers = [f"-H{name}: {value}" for name, value in HEADERS.items()]
    command = ["curl", "-s", "--noproxy", "*", "-m30", "-w%{http_code}", *headers, "-d"]
    text = subprocess.check_output(
        [*inside(host), *command, json.dumps(body), f"localhost:80{path}"]
    )
    return int(text[-3:]), json.loads(text[:-3])


def step(name: str, check: Callable[[], bool], patience: float = 0) -> None:
    started = time.monotonic()
    while not check():
        if time.monotonic() > started + patience:
            raise SystemExit(f"it failed: {name}")
    print_row(name, f"{time.monotonic() - started:.2f}")


def trial(item: str, user: str, models: list[str]) -> None:
    a, b = HOSTS

    def buy(host: str, name: str) -> int:
        return ask(host, "/events", {"events": [{"user": "zoe", "item": item, "id": name}]})[0]

    def has(host: str, count: int) -> bool:
        rows = ask(host, "/history", {"user": "zoe"})[1].get("items")
        return rows == [{"item": item, "value": count}]

    print_header("Step", "Seconds")
    step("An event of A's reaches B", lambda: buy(a, "1") == 200 and has(b, 1), 5)
    ip(DATABASE, "link set to1 down")  # at the far end, so that B's packets vanish
    step("With B's link cut, its write gets a 503", lambda: buy(b, "2") == 503)
    step("B's lists go on", lambda: ask(b, "/recommend", {"user": "zoe"})[1]["source"] == "model")
    step("A's writes go on", lambda: buy(a, "3") == 200)
    step("A forgets someone", lambda: ask(a, "/forget", {"user": user})[0] == 200)
    time.sleep(10)
    ip(DATABASE, "link set to1 up")
    step("With the link back, B has A's event", lambda: has(b, 2), 30)
    step("B's write, sent again, is taken", lambda: buy(b, "2") == 200, 30)
    step("Both have each event once", lambda: has(a, 3) and has(b, 3), 5)
    step("B's file has forgotten too", lambda: user not in Recommender.load(models[1]).user_ids, 30)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("log", type=Path)
    fitted = Recommender(HybridRIR(random_state=0)).fit(arguments.parse_args().log, False)
    with contextlib.ExitStack() as stack:
        stack.enter_context(network())
        server = stack.enter_context(postgres.running(prefix=inside(DATABASE), addresses="0.0.0.0"))
        models = []
        for number, host in enumerate(HOSTS):
            stack.callback(shutil.rmtree, folder := Path(tempfile.mkdtemp()))
            shop = Shop(folder, server.url().replace("127.0.0.1", f"10.27.{number}.1"), [], [])
            fitted.save(shop.model)
            models.append(shop.model)
            process = stack.enter_context(shop.start(1, 80, inside(host)))
            stack.callback(process.terminate)
            assert process.stdout.readline(), (folder / "log").read_text()
        trial(fitted.item_ids[0], fitted.user_ids[0], models)


if __name__ == "__main__":
    main()

"""The speed of a server with a journal. wrk, the workers and the database share the cores."""

import collections
import re
import subprocess
import time
from http.client import HTTPConnection

import numpy as np
from common import print_header, print_row
from live_common import RIR, Shop, ask, connected, metric, parser, result_of, shops

RATE, BATCH, CONNECTIONS = 500, 100, 8
QUIET = "Lists in a session, quiet"


def one_to_each_worker(port: int, workers: int) -> list[HTTPConnection]:
    by_worker: dict[str, HTTPConnection] = {}
    while len(by_worker) < workers:
        ask(connection := connected(port), "/health")
        ends = f"sport = :{port} and dport = :{connection.sock.getsockname()[1]}"
        owner = subprocess.check_output(["ss", "-Htnp", ends], text=True)
        by_worker[re.findall(r"pid=(\d+)", owner)[0]] = connection
    return [*by_worker.values()]


def delays(shop: Shop, port: int, workers: int, seconds: int) -> list[float]:
    """A user buys the first item of their list, and each worker is asked until it has gone."""
    waits, end = [], time.monotonic() + seconds

    def listed(connection: HTTPConnection, user: str) -> list[str]:
        asked = {"user": user, "allow": [item], "n": 1} if item else {"user": user}
        return [row["item"] for row in ask(connection, "/recommend", asked)[1]["items"]]

    for user in shop.users:
        connections, item = one_to_each_worker(port, workers), None  # since a worker ends old ones
        item = listed(connections[0], user)[0]
        assert ask(connections[0], "/events", {"events": [{"user": user, "item": item}]})[0] == 200
        started, waiting = time.monotonic(), connections
        while waiting := [connection for connection in waiting if listed(connection, user)]:
            time.sleep(0.002)
        waits.append(1000 * (time.monotonic() - started))
        if time.monotonic() > end:
            break
    return waits


def speed(name: str, shop: Shop, workers: int, seconds: int, rounds: int) -> None:
    with shop.serving(workers) as port:

        def lists(**more: str) -> subprocess.Popen:
            return shop.load(port, "/recommend", shop.lists(**more), seconds, CONNECTIONS)

        def events(size: int, seconds: int, rate: float) -> subprocess.Popen:
            return shop.load(port, "/events", shop.batches(size, 30_000 // size), seconds, 32, rate)

        result_of(events(BATCH, 2, 50))  # which puts nearly everyone in a session
        runs = collections.defaultdict(list)
        for _ in range(rounds):  # in turns, since the machine's speed drifts
            runs["Lists for the coming days, quiet"].append(result_of(lists(horizon="period")))
            runs[QUIET].append(result_of(lists()))
            for size in (1, 10):
                beside = events(size, seconds, RATE / size)
                runs[f"Those, beside events in batches of {size}"].append(result_of(lists()))
                rate, *others = result_of(beside)
                runs[f"The events in batches of {size}"].append((size * rate, *others))
            time.sleep(5)  # for the last of those to be folded in
        for what, results in runs.items():
            rates, slowest, errors = np.transpose(results)
            share = np.median(rates / np.transpose(runs[QUIET])[0])
            rate = f"{np.median(rates):,.0f}" + f" ({share:.0%})" * what.startswith("Those")
            print_row(name, what, rate, f"{np.median(slowest):.1f}", int(errors.sum()))
        beside = events(1, 2 * seconds, RATE)
        waits = delays(shop, port, workers, 2 * seconds - 1)
        what = f"From a 200 to every worker's list, {len(waits)} times"
        print_row(name, what, "", f"{np.percentile(waits, 99):.0f}", result_of(beside).errors)
        rate, slowest, errors = result_of(events(BATCH, 2 * seconds, 0))
        what = f"Events in batches of {BATCH}, as fast as they go"
        print_row(name, what, f"{rate * BATCH:,.0f}", f"{slowest:.0f}", errors)
        print_row(
            name, "The lag just after those", "", f"{1000 * metric(port, 'lag_seconds'):.0f}", ""
        )


def soak(name: str, shop: Shop, workers: int, seconds: int) -> None:
    """Lists and events, while the journal is folded in every half minute, and pruned."""
    with shop.serving(workers) as port:
        loads = [
            shop.load(port, "/recommend", shop.lists(), seconds, 4, RATE),
            # The same pairs come again and again, so that the model grows by its events alone.
            shop.load(port, "/events", shop.batches(5, 400), seconds, 4, 10),
        ]
        memory, failed = [], 0
        while loads[0].poll() is None:
            update = [*RIR, "update", shop.model, shop.journal, "--keep-days=0", "--threads=1"]
            updating = subprocess.Popen(
                update, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
            for _ in range(30):
                time.sleep(1)
                memory.append(metric(port, "resident_memory_bytes") / 1e6)
            failed += updating.wait() != 0
        for what, load in zip(("Lists", "Batches of 5 events"), loads, strict=True):
            rate, slowest, errors = result_of(load)
            print_row(name, f"{what}, for {seconds} s", f"{rate:,.0f}", f"{slowest:.1f}", errors)
        fifths = ", ".join(f"{np.median(part):.0f}" for part in np.array_split(memory, 5))
        failed += (shop.folder / "log").read_text().count(" ERROR ")
        reloads = f"{metric(port, 'reloads_total'):.0f} reloads; median MB by fifths: {fifths}"
        print_row(name, reloads, "", "", failed)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seconds", type=int, default=5, help="for each kind of load")
    arguments.add_argument("--rounds", type=int, default=3)
    arguments.add_argument("--minutes", type=float, default=0, help="of a soak, in their place")
    options = arguments.parse_args()
    print_header("Journal", "Load", "A second", "99th percentile (ms)", "Errors")
    for name, shop in shops(options):
        if options.minutes:
            soak(name, shop, options.workers, int(60 * options.minutes))
        else:
            speed(name, shop, options.workers, options.seconds, options.rounds)


if __name__ == "__main__":
    main()

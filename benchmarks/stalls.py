"""How long each slow request holds up a plain one, in a server with a large catalogue.

A shared machine may pause all its processes. An idle one notes when, and those lists are left out.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import print_header, print_row

from rir_plugin import RIR, HybridRIR, Recommender

TOKEN = "benchmark"


def shop_of(count: int, model: Any) -> Recommender:
    generator, items = np.random.default_rng(0), np.arange(count)
    log = pd.DataFrame(
        {
            "user": generator.integers(count // 10, size=2 * count),
            "item": np.append(items, (count * generator.random(count) ** 3).astype(int)),
            "time": generator.integers(1.6e9, 1.7e9, 2 * count),
        }
    )
    numbers = pd.Series(generator.integers(5000, size=count)).astype(str)
    table = {
        "item": items,
        "title": "Thing " + pd.Series(items).astype(str) + " of line " + numbers,
        "brand": "b" + numbers,
        "tags": "t" + numbers.str[:1] + ", t" + numbers.str[-2:],
        "size": numbers.where(items % 50 > 0, "one size"),
        "released": pd.to_datetime(generator.integers(1e9, 1.7e9, count), unit="s").strftime(
            "%d %b %Y %H:%M"
        ),
    }
    return Recommender(model).fit(log, False).set_item_features(pd.DataFrame(table))


def requests(count: int) -> dict[str, tuple[str, dict[str, Any]]]:
    many = np.random.default_rng(1).integers(count, size=50_000).tolist()
    lists = {
        "A range on text, which is refused": {"where": {"title": {"min": 1}}},
        "A title": {"where": {"title": "Thing 5"}},
        "A tag": {"where": {"tags": "t1"}},
        "A range of numbers with odd cells": {"where": {"size": {"min": 7}}},
        "A range of dates": {"where": {"released": {"min": 2015}}},
        "50,000 values": {"where": {"brand": [f"b{n}" for n in many]}},
        "50,000 denied ids": {"deny": many},
        "1,000 items under a cap": {"n": 1000, "cap": {"brand": 1}, "columns": ["title"]},
        "A history of 1,000": {"history": many[:1000]},
    }
    return {name: ("/recommend", {"user": 1} | body) for name, body in lists.items()} | {
        "Similar items": ("/similar", {"item": 1, "n": 1000}),
        "1,000 candidates": ("/rank", {"user": 1, "candidates": many[:1000]}),
        "An explanation": ("/explain", {"user": 1, "item": 1}),
        "A search": ("/search", {"side": "item", "text": "line 77"}),
    }


def timed(port: int, path: str, body: str) -> tuple[int, float]:
    connection, started = http.client.HTTPConnection("127.0.0.1", port), time.perf_counter()
    connection.request("POST", path, body, {"Authorization": f"Bearer {TOKEN}"})
    (response := connection.getresponse()).read()
    connection.close()
    return response.status, 1e3 * (time.perf_counter() - started)


def note_pauses(last_pause: Any) -> None:
    while True:
        started = time.monotonic()
        time.sleep(0.002)
        if time.monotonic() - started > 0.04:
            last_pause.value = time.monotonic()


def plain_list(port: int, last_pause: Any) -> float:
    """Its milliseconds, or 0 if the machine paused meanwhile."""
    started, milliseconds = time.monotonic(), timed(port, "/recommend", '{"user": 2}')[1]
    if milliseconds > 40:
        time.sleep(0.005)  # for the idle process to have its say
    return 0.0 if last_pause.value > started else milliseconds


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--items", type=int, default=520_000)
    arguments.add_argument("--model", choices=["hybrid", "rir"], default="hybrid")
    options = arguments.parse_args()
    model = (HybridRIR if options.model == "hybrid" else RIR)(iterations=2, random_state=0)
    last_pause = multiprocessing.Value("d", 0.0)
    multiprocessing.Process(target=note_pauses, args=[last_pause], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as asker:
        shop_of(options.items, model).save(path := Path(folder, "model"))
        command = [sys.executable, "-m", "rir_plugin.cli", "serve", path, "--port=0"]
        environment = os.environ | {"RIR_TOKEN": TOKEN}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as server:
            try:
                port = int(server.stdout.readline().rpartition(b":")[2])
                alone = np.median([timed(port, "/recommend", '{"user": 2}')[1] for _ in range(50)])
                print(f"A plain list alone takes {alone:.1f} ms.\n")
                print_header("Request", "Status", "First (ms)", "Again", "Slowest plain list")
                for name, (route, body) in requests(options.items).items():
                    twice = [asker.submit(timed, port, route, json.dumps(body)) for _ in range(2)]
                    plain = [plain_list(port, last_pause)]
                    while not twice[1].done():
                        plain.append(plain_list(port, last_pause))
                    (status, first), (_, again) = (future.result() for future in twice)
                    print_row(name, status, f"{first:.0f}", f"{again:.0f}", f"{max(plain):.0f}")
            finally:
                server.terminate()


if __name__ == "__main__":
    main()

"""A server with a journal on loopback, and load on it from wrk. It needs Linux."""

import argparse
import contextlib
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rir_plugin import HybridRIR, Recommender

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import postgres

RIR = [sys.executable, "-m", "rir_plugin.cli"]
HEADERS = {"Authorization": "Bearer benchmark", "Content-Type": "application/json"}
# With a rate, each request waits for its turn, however long the earlier ones took.
_SCRIPT = """
local ffi = require("ffi")
ffi.cdef("int clock_gettime(int, long *);")
local clock, requests, at, gap, turn = ffi.new("long[2]"), {}, 0, 0, 0
function init(args)
  local headers = {Authorization = "Bearer benchmark", ["Content-Type"] = "application/json"}
  for line in io.lines(args[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, headers, line)
  end
  gap = tonumber(args[2])
  if gap == 0 then delay = nil end
end
function delay()
  ffi.C.clock_gettime(1, clock)
  local moment = tonumber(clock[0]) * 1000 + tonumber(clock[1]) / 1e6
  turn = turn == 0 and moment or turn + gap
  return math.max(turn - moment, 0)
end
function request() at = at % #requests + 1; return requests[at] end
function done(run, latency)
  local failed = 0
  for _, count in pairs(run.errors) do failed = failed + count end
  print(run.requests, run.duration, latency:percentile(99), failed)
end
"""


class Result(NamedTuple):
    rate: float
    slowest: float  # the 99th percentile, in ms
    errors: int


class Shop(NamedTuple):
    """A fitted model in a folder, with a new journal."""

    folder: Path
    journal: str
    users: list[str]
    items: list[str]

    @property
    def model(self) -> str:
        return str(self.folder / "shop.npz")

    def lists(self, **more: str) -> list[object]:
        return [{"user": user} | more for user in self.users]

    def batches(self, size: int, count: int) -> list[object]:
        generator = np.random.default_rng(0)
        sides = (generator.choice(ids, (count, size)).tolist() for ids in (self.users, self.items))
        return [
            {"events": [{"user": u, "item": i} for u, i in zip(users, items, strict=True)]}
            for users, items in zip(*sides, strict=True)
        ]

    def start(self, workers: int, port: int, prefix: Sequence[str] = ()) -> subprocess.Popen:
        flags = f"--events={self.journal}", f"--workers={workers}", f"--port={port}"
        command = [*prefix, *RIR, "serve", self.model, *flags]
        environment = os.environ | {"RIR_TOKEN": "benchmark"}
        with open(self.folder / "log", "a") as log:
            return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=log)

    @contextlib.contextmanager
    def serving(self, workers: int) -> Iterator[int]:
        with self.start(workers, port := postgres.free_port()) as server:
            try:
                assert server.stdout.readline(), (self.folder / "log").read_text()
                yield port
            finally:
                server.terminate()

    def load(
        self, port: int, path: str, bodies: list, seconds: int, connections: int, rate: float = 0
    ) -> subprocess.Popen:
        (lines := self.folder / path[1:]).write_text("\n".join(map(json.dumps, bodies)) + "\n")
        (script := self.folder / "script.lua").write_text(_SCRIPT)
        flags = "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=10", f"-s{script}"
        command = ["wrk", *flags, f"http://127.0.0.1:{port}{path}", lines, str(rate and 1e3 / rate)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def result_of(load: subprocess.Popen) -> Result:
    requests, duration, slowest, errors = map(float, load.communicate()[0].split()[-4:])
    return Result(requests / duration * 1e6, slowest / 1000, int(errors))


def parser(description: str) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("log", type=Path)
    arguments.add_argument("--workers", type=int, default=2)
    arguments.add_argument("--databases", nargs="+", default=["sqlite", "postgres"])
    return arguments


def shops(options: argparse.Namespace) -> Iterator[tuple[str, Shop]]:
    """A shop for each database. PostgreSQL runs with its defaults, which sync each commit."""
    fitted = Recommender(HybridRIR(random_state=0)).fit(options.log, show_progress=False)
    users = np.random.default_rng(0).permutation(fitted.user_ids).tolist()
    for name in options.databases:
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            journal = f"sqlite:///{folder}/live.db"
            if name == "postgres":
                journal = stack.enter_context(postgres.running()).url()
            shop = Shop(folder, journal, users, fitted.item_ids.tolist())
            fitted.save(shop.model)
            yield name, shop


def ask(connection: http.client.HTTPConnection, path: str, body: object = None) -> tuple[int, Any]:
    connection.request("POST" if body else "GET", path, body and json.dumps(body), HEADERS)
    answer = connection.getresponse()
    return answer.status, json.loads(answer.read()) if body else answer.read().decode()


def connected(port: int) -> http.client.HTTPConnection:
    return http.client.HTTPConnection("127.0.0.1", port, timeout=15)


def metric(port: int, name: str) -> float:
    with contextlib.closing(connected(port)) as connection:
        return float(re.findall(rf"(?m)^rir_{name} (.*)", ask(connection, "/metrics")[1])[0])

"""Load on `rir serve` from wrk, over loopback, with each on a core of its own. It needs Linux."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import numpy as np
from common import print_header, print_row

from rir_plugin import HybridRIR, Recommender

SCRIPT = """
local requests, at = {}, 0
function init(args)
  for line in io.lines(args[1]) do
    requests[#requests + 1] = line == "" and wrk.format("GET") or wrk.format("POST", nil, {}, line)
  end
end
function request() at = at % #requests + 1; return requests[at] end
function done(run, latency)
  local failed = 0
  for _, count in pairs(run.errors) do failed = failed + count end
  print(run.requests, run.duration, latency:percentile(50), latency:percentile(99), failed)
end
"""


def pinned(core: int, *command: object) -> subprocess.Popen:
    chosen = sorted(os.sched_getaffinity(0))[core]
    words = ["taskset", "-c", str(chosen), *map(str, command)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)


def loading(
    folder: Path, address: str, bodies: list[str], seconds: int, connections: int
) -> subprocess.Popen:
    (folder / "bodies").write_text("\n".join(bodies) + "\n")
    (folder / "script.lua").write_text(SCRIPT)
    flags = "-t1", f"-c{connections}", f"-d{seconds}", f"-s{folder}/script.lua"
    return pinned(1, "wrk", *flags, address, folder / "bodies")


def report(name: str, load: subprocess.Popen) -> None:
    requests, duration, *latencies, failed = map(float, load.communicate()[0].split()[-5:])
    rate = f"{requests / duration * 1e6:,.0f}"
    print_row(name, rate, *(f"{micros / 1000:.1f}" for micros in latencies), int(failed))


def metric(address: str, name: str) -> float:
    with urllib.request.urlopen(f"{address}/metrics") as answer:
        return float(re.findall(rf"(?m)^{name} (.*)", answer.read().decode())[0])


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("log", type=Path)
    arguments.add_argument("--seconds", type=int, default=8, help="for each kind of request")
    arguments.add_argument("--minutes", type=float, default=0, help="of load with reloads")
    arguments.add_argument("--connections", type=int, default=8)
    options = arguments.parse_args()
    shop, generator = (
        Recommender(HybridRIR(random_state=0)).fit(options.log),
        np.random.default_rng(0),
    )
    items, users = shop.item_ids, generator.permutation(shop.user_ids)[:5000].tolist()
    columns = {name: generator.integers(20, size=len(items)) for name in ("brand", "stock")}
    shop.set_item_features(shop.embeddings()[["item"]].assign(**columns))
    rules = {"where": {"stock": {"above": 0}}, "cap": {"brand": 2}, "deny": items[:5].tolist()}
    kinds = {
        "A user": [{"user": user} for user in users],
        "With `where`, `cap` and `deny`": [{"user": user} | rules for user in users],
        "A history of five items": [
            {"history": generator.choice(items, 5).tolist()} for _ in users
        ],
    }
    bodies = {name: list(map(json.dumps, requests)) for name, requests in kinds.items()}
    with tempfile.TemporaryDirectory() as name:
        folder, pace = Path(name), (options.seconds, options.connections)
        shop.save(model := folder / "model")
        with pinned(
            0, sys.executable, "-m", "rir_plugin.cli", "serve", model, "--port=0"
        ) as server:
            try:
                address = server.stdout.readline().split()[-1]
                time.sleep(0.5)
                print_header("Request", "A second", "Median (ms)", "99th", "Errors")
                report("`/health`", loading(folder, f"{address}/health", [""], *pace))
                for name, lines in bodies.items():
                    report(name, loading(folder, f"{address}/recommend", lines, *pace))
                if options.minutes:
                    soak(folder, address, bodies["A user"], int(60 * options.minutes), pace[1])
            finally:
                server.terminate()


def soak(folder: Path, address: str, bodies: list[str], seconds: int, connections: int) -> None:
    """The file is replaced every five seconds."""
    load = loading(folder, f"{address}/recommend", bodies, seconds, connections)
    memory, delays = [], []
    while load.poll() is None:
        reloads = metric(address, "rir_reloads_total")
        os.replace(shutil.copy(folder / "model", folder / "next"), folder / "model")
        started = time.perf_counter()
        while metric(address, "rir_reloads_total") == reloads:
            time.sleep(0.05)
        delays.append(time.perf_counter() - started)
        time.sleep(max(5 - delays[-1], 0))
        memory.append(metric(address, "process_resident_memory_bytes") / 1e6)
    report(f"A user, for {seconds} s with reloads", load)
    fifths = ", ".join(f"{max(part):.0f}" for part in np.array_split(memory, min(5, len(memory))))
    print(f"\n{len(delays)} reloads, the longest {max(delays):.2f} s; peak MB by fifths: {fifths}")


if __name__ == "__main__":
    main()

"""The default hybrid against another release's: NDCG@10 on a log's last tenth, and the times.

Install the other release in an environment of its own, and name that environment's python. Each
round has another seed. A log whose times only order each user's events gets no NDCG.
"""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, seconds

from rir_plugin import HybridRIR, Recommender, evaluate, read_events
from rir_plugin.evaluation.choosing import usual_split
from rir_plugin.evaluation.timeline import Timeline

REQUESTS = 1000


def quality(log: pd.DataFrame, model: HybridRIR) -> list[float]:
    """NDCG@10 for unseen items, and with repeats."""
    if usual_split(events := read_events(log)) != "global-time":
        return [np.nan, np.nan]
    parts = Timeline(events, False, {"target": "none", "min_value": 0}).split(0.1)
    if not parts.test.nnz:  # each user is a session
        return [np.nan, np.nan]
    model.fit(parts.train, events=parts.events)
    unseen = evaluate(model, parts.seen, parts.test)["ndcg@10"]
    every = evaluate(model, parts.seen, parts.test + parts.repeats, include_seen=True)["ndcg@10"]
    return [unseen, every if parts.repeated else np.nan]


def times(log: pd.DataFrame, model: HybridRIR) -> list[float]:
    """The seconds of a fit, and the medians for a user's list and for a session's."""
    shop, generator = Recommender(model), np.random.default_rng(0)
    fit = seconds(lambda: shop.fit(log))
    users = generator.choice(shop.user_ids, REQUESTS).tolist()
    items = log["item"].astype(str)
    sessions = generator.choice(items[items.isin(shop.item_ids)], (REQUESTS, 3)).tolist()
    for_users = [seconds(lambda user=user: shop.recommend_one(user)) for user in users]
    after = [seconds(lambda items=items: shop.recommend_one(history=items)) for items in sessions]
    return [fit, np.median(for_users), np.median(after)]


def serve(threads: int) -> None:
    for line in sys.stdin:
        path, seed = json.loads(line)
        log, settings = pd.read_parquet(path), {"random_state": seed, "num_threads": threads}
        figures = quality(log, HybridRIR(target="none", **settings))
        print(json.dumps(figures + times(log, HybridRIR(**settings))), flush=True)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--python", help="the other release's; without it, this is a worker")
    options = arguments.parse_args()
    if not options.python:
        return serve(options.threads)
    command = [__file__, "-", f"--threads={options.threads}"]
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(
                subprocess.Popen(
                    [python, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
                )
            )
            for python in (sys.executable, options.python)
        ]
        print("Ours, and that over the other release's.")
        print_header("Log", "Unseen items", "With repeats", "Fit (s)", "A user (µs)", "A session")
        for path in options.data:
            runs = np.empty((options.rounds, 2, 5))
            for seed, side in np.ndindex(runs.shape[:2]):
                print(json.dumps([path, seed]), file=workers[side].stdin, flush=True)
                runs[seed, side] = json.loads(workers[side].stdout.readline())
            ours, theirs = np.hstack([runs[..., :2].mean(axis=0), runs[..., 2:].min(axis=0)])
            shown = zip(ours * [1, 1, 1, 1e6, 1e6], (4, 4, 2, 0, 0), ours / theirs, strict=True)
            cells = (
                f"{n:.{digits}f} ({ratio:.3f}x)" if n > 0 else "" for n, digits, ratio in shown
            )
            print_row(Path(path).stem, *cells)
    return None


if __name__ == "__main__":
    main()

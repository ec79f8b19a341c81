"""This checkout against another release: whether results have the same bits, and the times.

Install the other release in an environment of its own, and name that environment's python. The
first table is of the models on matrices. The second is of a Recommender, with the data's times.
"""

import contextlib
import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import data_sets, parser, print_header, print_row
from scipy.sparse import csr_matrix

from rir_plugin import DPR, RIR, DiscreteRIR, HybridRIR, Recommender, read_events

MODELS: dict[str, Callable[..., Any]] = {
    "RIR": RIR,
    "RIR weighted": partial(RIR, confidence="log", positive_exponent=0.2, negative_exponent=0.2),
    "RIR exact, float64": partial(RIR, 24, "als", dtype="float64", iterations=2),
    "RIR coordinates": partial(RIR, 24, "cd", iterations=3),
    "RIR logit": partial(RIR, loss="logit", iterations=4),
    "DPR": DPR,
    "DiscreteRIR": DiscreteRIR,
    "DiscreteRIR re-ranked": partial(DiscreteRIR, rerank=200),
    "DiscreteRIR float users": partial(DiscreteRIR, float_users=True),
    "HybridRIR": HybridRIR,
}
ON_IDS = ("RIR", "HybridRIR")
REQUESTS = 1000

Works = dict[str, Callable[[], Any]]


def on_matrix(model: Any, matrix: csr_matrix) -> Works:
    users, items = (np.arange(count) for count in matrix.shape)
    by_item = matrix.T.tocsr()[:2000]
    rows = [(user, matrix[user]) for user in users[:REQUESTS].tolist()]

    def fit() -> list[Any]:
        model.fit(matrix, show_progress=False)
        return [model.user_factors, model.item_factors]

    return {
        "fit": fit,
        "top ten": partial(model.recommend, users, matrix),
        "single requests": lambda: [model.recommend(*request) for request in rows],
        "similar items": partial(model.similar_items, items[:5000]),
        "fold-in": lambda: [
            model.recalculate_user(users, matrix),
            model.recalculate_item(items[:2000], by_item),
        ],
    }


def on_ids(model: Any, log: pd.DataFrame) -> Works:
    """The item table has random brands and titles, so that rules and content take part."""
    shop, generator = Recommender(model), np.random.default_rng(0)
    earlier, latest = log[:-100], log[-100:]
    users, items = (earlier[side].unique() for side in ("user", "item"))
    asked = generator.choice(users, REQUESTS).tolist()
    sessions = generator.choice(items, (REQUESTS // 4, 3)).tolist()
    words = [f"w{a} w{b}" for a, b in generator.integers(200, size=(len(items), 2))]
    table = pd.DataFrame(
        {"item": items, "brand": [w.split()[0][:2] for w in words], "title": words}
    )
    rules = {
        "where": {"brand": ["w1", "w2", "w3"]},
        "cap": {"brand": 4},
        "deny": items[:5].tolist(),
    }
    return {
        "fit": lambda: shop.fit(earlier, False, item_features=table).model.item_factors,
        "top ten": lambda: list(shop.recommend_all()),
        "one user": lambda: [shop.recommend_one(user) for user in asked],
        "with rules": lambda: [shop.recommend_one(user, **rules) for user in asked],
        "one session": lambda: [shop.recommend_new(session) for session in sessions],
        "explain": lambda: [shop.explain(user, items[0]) for user in asked[:50]],
        "update": lambda: shop.update(latest).recommend(latest["user"].unique()),
    }


def as_bytes(result: Any) -> bytes:
    if isinstance(result, pd.DataFrame):
        return pd.util.hash_pandas_object(result).to_numpy().tobytes()
    if isinstance(result, list | tuple):
        return b"".join(map(as_bytes, result))
    return result.tobytes() if isinstance(result, np.ndarray) else repr(result).encode()


def timed(works: Works) -> Iterator[tuple[str, float, str]]:
    """Each work's name, its seconds, and a digest of its result."""
    for name, work in works.items():
        started = time.perf_counter()
        result = work()
        yield name, time.perf_counter() - started, hashlib.sha256(as_bytes(result)).hexdigest()


def serve(data: list[str], threads: int) -> None:
    matrices = dict(data_sets(data))
    logs = {Path(name).stem: read_events(name).to_frame() for name in data}
    for line in sys.stdin:
        name, label, has_ids = json.loads(line)
        model = MODELS[label](random_state=0, num_threads=threads)
        works = on_ids(model, logs[name]) if has_ids else on_matrix(model, matrices[name])
        print(json.dumps(list(timed(works))), flush=True)


def ask(worker: Any, *case: object) -> list[Any]:
    print(json.dumps(case), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


def print_table(workers: list[Any], cases: list[tuple[str, str, bool]], rounds: int) -> None:
    for case in cases:
        runs = np.array([[ask(worker, *case) for worker in workers] for _ in range(rounds)])
        if case is cases[0]:
            print()
            print_header("Data", "Model", "Same bits", *runs[0, 0, :, 0])
        ours, theirs = runs[..., 1].astype(float).min(axis=0)
        is_same = (runs[..., 2] == runs[0, 0, :, 2]).all()
        print_row(*case[:2], "yes" if is_same else "NO", *(f"{r:.2f}" for r in ours / theirs))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--python", help="the other release's; without it, this is a worker")
    options = arguments.parse_args()
    if not options.python:
        return serve(options.data, options.threads)
    command = [__file__, *options.data, f"--threads={options.threads}"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen([python, *command], **pipes))
            for python in (sys.executable, options.python)
        ]
        print("Our best time over the other release's.")
        names = [Path(name).stem for name in options.data]
        for labels, has_ids in ((MODELS, False), (ON_IDS, True)):
            cases = [(name, label, has_ids) for name in names for label in labels]
            print_table(workers, cases, options.rounds)
    return None


if __name__ == "__main__":
    main()

"""This checkout against another release: whether results have the same bits, and the times.

Install the other release in an environment of its own, and name that environment's python.
"""

import contextlib
import hashlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from common import data_sets, parser, print_header, print_row
from scipy.sparse import csr_matrix

from rir_plugin import DPR, RIR, DiscreteRIR

MODELS: dict[str, Callable[..., Any]] = {
    "RIR": RIR,
    "RIR weighted": partial(RIR, confidence="log", positive_exponent=0.2, negative_exponent=0.2),
    "RIR exact, float64": partial(RIR, 24, "als", dtype="float64", iterations=2),
    "RIR coordinates": partial(RIR, 24, "cd", iterations=3),
    "RIR logit": partial(RIR, loss="logit", iterations=4),
    "DPR": DPR,
    "DiscreteRIR": DiscreteRIR,
    "DiscreteRIR re-ranked": partial(DiscreteRIR, rerank=200),
}
WORKS = ("fit", "top ten", "similar items", "fold-in")


def timed_work(model: Any, matrix: csr_matrix) -> Iterator[tuple[float, str]]:
    """For each of WORKS, the seconds and a digest of the result."""
    users, items = (np.arange(count) for count in matrix.shape)
    by_item = matrix.T.tocsr()[:2000]

    def fit() -> list[Any]:
        model.fit(matrix, show_progress=False)
        return [model.user_factors, model.item_factors]

    def fold_in() -> list[Any]:
        return [
            model.recalculate_user(users, matrix),
            model.recalculate_item(items[:2000], by_item),
        ]

    for work in (
        fit,
        partial(model.recommend, users, matrix),
        partial(model.similar_items, items[:5000]),
        fold_in,
    ):
        started = time.perf_counter()
        arrays = work()
        seconds = time.perf_counter() - started
        yield seconds, hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()


def serve(data: list[str], threads: int) -> None:
    matrices = dict(data_sets(data))
    for line in sys.stdin:
        name, label = json.loads(line)
        model = MODELS[label](random_state=0, num_threads=threads)
        print(json.dumps(list(timed_work(model, matrices[name]))), flush=True)


def ask(worker: Any, name: str, label: str) -> list[Any]:
    print(json.dumps([name, label]), file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline())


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
        print("Our best time over the other release's.\n")
        print_header("Data", "Model", "Same bits", *WORKS)
        for name, _ in data_sets(options.data):
            for label in MODELS:
                runs = np.array(
                    [[ask(w, name, label) for w in workers] for _ in range(options.rounds)]
                )
                ours, theirs = runs[..., 0].astype(float).min(axis=0)
                same = (runs[..., 1] == runs[0, 0, :, 1]).all()
                print_row(
                    name, label, "yes" if same else "NO", *(f"{r:.2f}" for r in ours / theirs)
                )
    return None


if __name__ == "__main__":
    main()

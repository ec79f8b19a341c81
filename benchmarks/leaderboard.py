"""Recall@20 and NDCG@20 on a fixed split, and each fit's cost in epochs of implicit's ALS."""

from pathlib import Path

import numpy as np
import peers
from common import epoch_seconds, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix, load_npz
from threadpoolctl import threadpool_limits

from rir_plugin import Events, evaluate
from rir_plugin.experiments.catalogue import family
from rir_plugin.experiments.config import Config
from rir_plugin.models.capabilities import fit_model
from rir_plugin.models.factors import quick_to_score


def in_order(path: Path, shape: tuple[int, int]) -> Events:
    """An item's time is how far along its user's line it stands."""
    lines = [list(map(int, line.split())) for line in path.read_text().splitlines()]
    rows = [(u, i, (n + 1) / len(items)) for u, *items in lines for n, i in enumerate(items)]
    users, items, times = map(np.array, zip(*rows, strict=True))
    return Events(users, items, *(np.arange(n).astype(str).astype(object) for n in shape), times)


def measure(
    config: Config, train: csr_matrix, test: csr_matrix, threads: int, events: Events | None
) -> list[object]:
    model = config.with_defaults({"num_threads": threads, "random_state": 0}).build()
    peer = AlternatingLeastSquares(64, iterations=5, num_threads=threads)
    before = epoch_seconds(peer, train)
    fit = seconds(lambda: fit_model(model, train, events, False))
    unit = min(before, epoch_seconds(peer, train))
    with threadpool_limits(threads, "blas"):
        figures = evaluate(quick_to_score(model), train, test, [20])
    quality = (f"{figures[name]:.4f}" for name in ("recall@20", "ndcg@20"))
    size = model.factors, model.iterations
    return [family(config.model).label, *size, *quality, f"{fit:.2f}", f"{fit / unit:.1f}"]


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("train", type=Path, help="a SciPy .npz")
    arguments.add_argument("test", type=Path, help="one of the same shape")
    arguments.add_argument("configs", nargs="+", help="YAML files from `peers.py tune`")
    arguments.add_argument("--lines", type=Path, help="the order, for a hybrid to fit its blend on")
    options = arguments.parse_args()
    peers.register()
    train, test = (load_npz(p).tocsr().astype(np.float32) for p in (options.train, options.test))
    events = options.lines and in_order(options.lines, train.shape)
    print_header("Model", "Factors", "Epochs", "Recall@20", "NDCG@20", "Fit (s)", "In ALS epochs")
    for path in options.configs:
        config = Config.read(path).changed({"tilt": None, "window": 10} if events else {})
        print_row(*measure(config, train, test, options.threads, events))


if __name__ == "__main__":
    main()

"""Chooses a hybrid's table and weights on the end of each line of a leaderboard's training file.

The model itself sees no order, so the settings that this prints are for the bare matrix.
"""

import itertools
from pathlib import Path

import numpy as np
import yaml
from common import parser
from scipy.sparse import csr_matrix, load_npz

from rir_plugin import HybridRIR, evaluate
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.experiments.config import Config
from rir_plugin.hybrid.signals import declared
from rir_plugin.hybrid.weights import fitted_weights

SET_ASIDE, JUDGED_USERS = 0.2, 6000


def latest(path: Path, like: csr_matrix) -> csr_matrix:
    lines = [list(map(int, line.split())) for line in path.read_text().splitlines()]
    pairs = [
        (user, i) for user, *items in lines for i in items[int((1 - SET_ASIDE) * len(items)) :]
    ]
    return csr_matrix((np.ones(len(pairs)), tuple(zip(*pairs, strict=True))), like.shape)


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("train", type=Path, help="a SciPy .npz")
    arguments.add_argument("lines", type=Path, help="a user and then its items in order, on each")
    arguments.add_argument("config", help="RIR's settings, for the taste")
    options = arguments.parse_args()
    whole, taste = load_npz(options.train).tocsr(), Config.read(options.config).params
    later, signals, trials = latest(options.lines, whole), declared([]), []
    train = whole - later
    judged = np.random.default_rng(0).permutation(whole.shape[0])[:, None] < JUDGED_USERS
    groups = np.array([signal.group for signal in signals])
    prior = np.array([signal.prior.for_new_items for signal in signals], float)
    used = ~np.isin(groups, ["repeats", "trend"])
    for neighbours, window in itertools.product((100, 1000), (10, 200)):
        params = taste | {"neighbours": neighbours, "window": window}
        model = HybridRIR(**params, blend={"taste": 1}, random_state=0)
        model.fit(train)
        space, generator = model._ranking_space(True), np.random.default_rng(0)
        sides = (checked_rows(m, "a part") for m in (later.multiply(~judged), train))
        users = space.lookup().queries
        weights = fitted_weights(space.scorer(), users, *sides, prior, used, generator, 2)
        params["blend"] = {
            s.name: round(float(w), 3) for s, w in zip(signals, weights, strict=True) if w
        }
        model = HybridRIR(**params, random_state=0)
        model.fit(train)
        figures = evaluate(model, train, later.multiply(judged).tocsr(), [20])
        print(f"# {neighbours}, {window}: {figures['recall@20']:.4f}, {figures['ndcg@20']:.4f}")
        trials.append((figures["recall@20"] + figures["ndcg@20"], params))
    best = max(trials, key=lambda pair: pair[0])[1]
    print(yaml.safe_dump({"model": "hybrid", "params": best}, sort_keys=False))


if __name__ == "__main__":
    main()

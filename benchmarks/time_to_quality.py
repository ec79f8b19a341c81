"""Seconds of training to reach a share of a tuned peer's own NDCG@10, at 64 factors.

Peers are tuned on validation data, their number of epochs included. Each side then gets the fewest
epochs at which a whole fit reaches the mark on the test part, and a peer its quickest number of
conjugate-gradient steps as well.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import peers
from common import data_sets, fit_seconds, in_turns, parser, print_header, print_row
from scipy.sparse import csr_matrix

from rir_plugin import random_split
from rir_plugin.experiments.catalogue import FAMILIES
from rir_plugin.experiments.charts import chart
from rir_plugin.experiments.config import Config
from rir_plugin.experiments.tuning import tune
from rir_plugin.training.validation import Validation

MOST_EPOCHS = 32  # for a peer, twice what `rir tune` allows
PLOTTED_EPOCHS = (2, 3, 4, 6, 8, 12)


def build(config: Config, epochs: int, cg_steps: int | None = None) -> Any:
    model = config.changed({"iterations": epochs}).build()
    if cg_steps:
        model.cg_steps = cg_steps
    return model


def quality(model: Any, test: Validation) -> float:
    model.fit(test.train, show_progress=False)
    return test.score(model)


def fewest_epochs(config: Config, cg_steps: int | None, mark: float, test: Validation) -> int:
    """Or 0, if the configured number does not reach the mark."""
    most = config.build().iterations
    if quality(build(config, most, cg_steps), test) < mark:
        return 0
    return next(n for n in range(1, most + 1) if quality(build(config, n, cg_steps), test) >= mark)


def race(ours: Config, peer: Config, test: Validation, options: argparse.Namespace) -> list[str]:
    best = quality(peer.build(), test)
    ways = {}
    for config, steps in [(ours, None), (peer, 1), (peer, 2), (peer, 3)]:
        if epochs := fewest_epochs(config, steps, options.share * best, test):
            name = f"{epochs} epochs" + (f" of {steps} steps" if steps else "")
            ways[name] = partial(fit_seconds, partial(build, config, epochs, steps), test.train)
        elif config is ours:
            return [f"{best:.4f}", "", "not reached", ""]
    mine, *others = ((s, name) for name, s in in_turns(options.rounds, ways).items())
    cells = [f"{seconds:.3f} ({name})" for seconds, name in (min(others), mine)]
    return [f"{best:.4f}", *cells, f"{min(others)[0] / mine[0]:.1f}x"]


def curve(config: Config, test: Validation, rounds: int) -> list[tuple[float, float]]:
    """Whole fits, so that the times include setting up."""
    fits = {str(n): partial(build, config, n) for n in PLOTTED_EPOCHS}
    times = in_turns(rounds, {n: partial(fit_seconds, fit, test.train) for n, fit in fits.items()})
    return [(times[n], quality(fit(), test)) for n, fit in fits.items()]


def tuned_peer(name: str, shared: dict[str, int], train: csr_matrix, trials: int) -> Config:
    if name.endswith(".yaml"):
        return Config.read(name).with_defaults(shared)
    FAMILIES[name] = replace(FAMILIES[name], most_epochs=MOST_EPOCHS)
    return tune(Config(name, shared), Validation.split(train), trials).config


def main() -> None:
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--model", default="rir", help="ours, at its defaults")
    add("--peers", nargs="+", default=["als", "ials"], help="names, or YAML files from `rir tune`")
    add("--share", type=float, default=0.99)
    add("--trials", type=int, default=15)
    add("--plot", type=Path, metavar="SVG", help="quality against time, on the last data set")
    options = arguments.parse_args()
    peers.register()
    shared = {"factors": 64, "num_threads": options.threads, "random_state": 0}
    ours = Config(options.model, shared)
    print_header("Data", "Peer", "Its NDCG@10", "Its seconds", "Ours", "Ratio", "Its settings")
    for name, matrix in data_sets(options.data):
        train, held_out = random_split(matrix, random_state=0)
        test = Validation(train, held_out, "ndcg@10")
        plotted = {f"{FAMILIES[ours.model].label}, defaults": ours}
        for given in options.peers:
            peer = tuned_peer(given, shared, train, options.trials)
            settings = ", ".join(f"{k} {v}" for k, v in peer.params.items() if k not in shared)
            print_row(name, peer.model, *race(ours, peer, test, options), settings)
            plotted[f"{FAMILIES[peer.model].label}, tuned"] = peer
    if options.plot:
        series = {label: curve(config, test, options.rounds) for label, config in plotted.items()}
        options.plot.write_text(chart(series, "seconds for a whole fit", "NDCG@10"), "utf-8")


if __name__ == "__main__":
    main()

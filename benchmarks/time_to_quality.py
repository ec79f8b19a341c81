"""Seconds of training to reach a share of a tuned peer's own NDCG@10, at 64 factors.

Peers are tuned on validation data, their number of epochs included. Further searches there look for
the settings that reach the mark soonest, with one, two or three conjugate-gradient steps. A side is
timed for the fewest epochs at which a whole fit reaches the mark on the test part, warm, as the
best of some rounds. A peer counts with the quickest of all the settings found. Ours is at its
defaults.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import peers
from common import data_sets, fit_seconds, in_turns, parser, print_header, print_row

from rir_plugin import random_split
from rir_plugin.experiments.catalogue import FAMILIES
from rir_plugin.experiments.charts import chart
from rir_plugin.experiments.config import Config
from rir_plugin.experiments.tuning import search
from rir_plugin.training.validation import Validation

MOST_EPOCHS = 32  # for a peer, twice what `rir tune` allows
SHARED = ("factors", "num_threads", "random_state")
PLOTTED_EPOCHS = (2, 3, 4, 6, 8, 12)


def quality(config: Config, part: Validation) -> float:
    model = config.build()
    model.fit(part.train, show_progress=False)
    return part.score(model)


def shortened(config: Config, mark: float, part: Validation, most: int) -> Config | None:
    """With the fewest epochs that reach the mark, if `most` do."""
    fits = (config.changed({"iterations": epochs}) for epochs in range(1, most + 1))
    return next((fit for fit in fits if quality(fit, part) >= mark), None)


def hastened(
    unset: Config, known: Config, mark: float, part: Validation, trials: int, most: int
) -> tuple[Config, Config]:
    """The settings that reach the mark in the fewest epochs, and the best for one epoch fewer."""
    reached = shortened(known, mark, part, most)
    epochs = reached.params["iterations"] if reached else most + 1
    tried = known
    for fewer in range(epochs - 1, 0, -1):
        tried, score, _ = search(unset.changed({"iterations": fewer}), part, trials)
        if score < mark:
            break
        known = tried
    return known, tried


def described(config: Config) -> str:
    return ", ".join(
        f"{name} {value}" for name, value in config.params.items() if name not in SHARED
    )


def race(
    ours: Config, peer: Config, part: Validation, test: Validation, options: argparse.Namespace
) -> list[str]:
    best = quality(peer, test)
    mark, rehearsed = options.share * best, options.share * quality(peer, part)
    unset, trials = Config(peer.model, ours.params), -(-options.trials // 2)
    most, theirs = peer.params["iterations"], []
    for steps in ({"cg_steps": count} for count in (3, 2, 1)):
        known = peer.changed(steps)
        fastest = hastened(unset.changed(steps), known, rehearsed, part, trials, most)
        for config in {described(config): config for config in (known, *fastest)}.values():
            if short := shortened(config, mark, test, most):
                theirs.append(short)
        # With a third of the steps, an epoch costs over half as much.
        most = min(most, 2 * min(config.params["iterations"] for config in theirs))
    mine = shortened(ours, mark, test, ours.build().iterations)
    fits = {described(config): config.build for config in filter(None, [*theirs, mine])}
    timers = {name: partial(fit_seconds, build, test.train) for name, build in fits.items()}
    times = in_turns(options.rounds, timers, np.min)
    quickest = min(map(described, theirs), key=times.__getitem__)
    cells = [f"{best:.4f} ({described(peer)})", f"{times[quickest]:.3f} ({quickest})"]
    if not mine:
        return [*cells, "not reached"]
    our_seconds = times[described(mine)]
    return [*cells, f"{our_seconds:.3f}, {times[quickest] / our_seconds:.1f}x ({described(mine)})"]


def curve(config: Config, test: Validation, rounds: int) -> list[tuple[float, float]]:
    """Whole fits, so that the times include setting up."""
    fits = {str(n): config.changed({"iterations": n}) for n in PLOTTED_EPOCHS}
    timers = {n: partial(fit_seconds, fit.build, test.train) for n, fit in fits.items()}
    times = in_turns(rounds, timers, np.min)
    return [(times[n], quality(fit, test)) for n, fit in fits.items()]


def tuned_peer(name: str, shared: dict[str, int], part: Validation, trials: int) -> Config:
    if name.endswith(".yaml"):
        return Config.read(name).with_defaults(shared)
    FAMILIES[name] = replace(FAMILIES[name], most_epochs=MOST_EPOCHS)
    return search(Config(name, shared), part, trials).config


def main() -> None:
    arguments = parser(__doc__)
    add = arguments.add_argument
    add("--model", default="rir", help="ours")
    add("--peers", nargs="+", default=["als", "ials"], help="names, or YAML files from `rir tune`")
    add("--share", type=float, default=0.99)
    add("--trials", type=int, default=15)
    add("--plot", type=Path, metavar="SVG", help="quality against time, on the last data set")
    options = arguments.parse_args()
    peers.register()
    shared = dict(zip(SHARED, (64, options.threads, 0), strict=True))
    ours = Config(options.model, shared)
    print_header("Data", "Peer", "Its NDCG@10", "Its seconds", "Ours")
    for name, matrix in data_sets(options.data):
        train, held_out = random_split(matrix, random_state=0)
        part, test = Validation.split(train), Validation(train, held_out, "ndcg@10")
        plotted = {f"{FAMILIES[ours.model].label}, defaults": ours}
        for given in options.peers:
            peer = tuned_peer(given, shared, part, options.trials)
            print_row(name, peer.model, *race(ours, peer, part, test, options))
            plotted[f"{FAMILIES[peer.model].label}, tuned"] = peer
    if options.plot:
        series = {label: curve(config, test, options.rounds) for label, config in plotted.items()}
        options.plot.write_text(chart(series, "seconds for a whole fit", "NDCG@10"), "utf-8")


if __name__ == "__main__":
    main()

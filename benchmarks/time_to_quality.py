"""Seconds of training to reach a share of a tuned peer's own NDCG@10, at 64 factors.

Peers are tuned on validation data. Each side then gets the fewest epochs at which a whole fit
reaches the mark on the test part.
"""

from functools import partial

import peers
from common import data_sets, fit_seconds, in_turns, parser, print_header, print_row
from scipy.sparse import csr_matrix

from rir_plugin import evaluate, random_split
from rir_plugin.experiments.config import Config
from rir_plugin.experiments.tuning import tune
from rir_plugin.experiments.validation import Validation

EPOCHS = [*range(1, 17), 24, 32, 48, 64, 96, 128, 160, 192, 256]


def quality(config: Config, train: csr_matrix, test: csr_matrix) -> float:
    model = config.build()
    model.fit(train, show_progress=False)
    return evaluate(model, train, test)["ndcg@10"]


def shortest(config: Config, mark: float, train: csr_matrix, test: csr_matrix) -> Config | None:
    most = config.build().iterations
    for epochs in [count for count in EPOCHS if count < most] + [most]:
        shorter = config._replace(params=config.params | {"iterations": epochs})
        if quality(shorter, train, test) >= mark:
            return shorter
    return None


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="rir", help="ours, at its defaults")
    arguments.add_argument(
        "--peers", nargs="+", default=["als", "ials"], help="names, or YAML files from `rir tune`"
    )
    arguments.add_argument("--share", type=float, default=0.99)
    arguments.add_argument("--trials", type=int, default=15)
    options = arguments.parse_args()
    peers.register()
    shared = {"factors": 64, "num_threads": options.threads, "random_state": 0}
    print_header("Data", "Peer", "Its NDCG@10", "Its seconds", "Ours", "Ratio", "Its settings")
    for name, matrix in data_sets(options.data):
        train, test = random_split(matrix, random_state=0)
        for peer in options.peers:
            if peer.endswith(".yaml"):
                tuned = Config.read(peer).with_defaults(shared)
            else:
                tuned = tune(Config(peer, shared), Validation.split(train), options.trials).config
            best = quality(tuned, train, test)
            mark = options.share * best
            theirs = shortest(tuned, mark, train, test) or tuned
            ours = shortest(Config(options.model, shared), mark, train, test)
            if ours is None:
                print_row(name, peer, f"{best:.4f}", "", "not reached", "", "")
                continue
            sides = {"theirs": theirs, "ours": ours}
            timers = {side: partial(fit_seconds, c.build, train) for side, c in sides.items()}
            times = in_turns(options.rounds, timers)
            print_row(
                name,
                peer,
                f"{best:.4f}",
                *(f"{times[s]:.2f} ({c.params['iterations']} epochs)" for s, c in sides.items()),
                f"{times['theirs'] / times['ours']:.1f}x",
                ", ".join(f"{k} {v}" for k, v in tuned.params.items() if k not in shared),
            )


if __name__ == "__main__":
    main()

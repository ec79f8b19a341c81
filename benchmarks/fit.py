"""Seconds for a whole fit beside implicit's ALS, warm, as the best of some rounds.

With --epochs both sides run so many; otherwise each is at its defaults.
"""

import time
from functools import partial

from common import data_sets, fit_seconds, parser, print_header, print_row
from implicit.cpu.als import AlternatingLeastSquares

from rir_plugin import DPR, RIR, DiscreteRIR

MODELS = {
    "rir": RIR,
    "rir-one-thread": lambda *size, **settings: RIR(*size, **settings | {"num_threads": 1}),
    "rir-logit": partial(RIR, loss="logit"),
    "dpr": DPR,
    "discrete-rir": DiscreteRIR,
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments.add_argument("--factors", type=int, default=64, help="or bits")
    arguments.add_argument("--epochs", type=int)
    options = arguments.parse_args()
    settings = {"num_threads": options.threads}
    settings |= {"iterations": options.epochs} if options.epochs else {}
    kinds = [AlternatingLeastSquares, *(MODELS[name] for name in options.models)]
    print_header("Data", "implicit's ALS", *options.models)
    for name, matrix in data_sets(options.data):
        best = [float("inf")] * len(kinds)
        for _ in range(options.rounds):
            for place, kind in enumerate(kinds):
                time.sleep(0.05)  # OpenMP's threads spin after the peer's turn
                build = partial(kind, options.factors, **settings)
                best[place] = min(best[place], fit_seconds(build, matrix))
        peer, *ours = best
        print_row(name, f"{peer:.2f}", *(f"{own:.3f} ({peer / own:.1f}x)" for own in ours))


if __name__ == "__main__":
    main()

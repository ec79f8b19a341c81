"""Seconds for a whole fit beside implicit's ALS, warm, as the best of some rounds.

With --epochs both sides run so many; otherwise each is at its defaults.
"""

from functools import partial

import numpy as np
from common import data_sets, fit_seconds, in_turns, parser, print_header, print_row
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
    kinds = {"peer": AlternatingLeastSquares} | {name: MODELS[name] for name in options.models}
    builds = {name: partial(kind, options.factors, **settings) for name, kind in kinds.items()}
    print_header("Data", "implicit's ALS", *options.models)
    for name, matrix in data_sets(options.data):
        timers = {model: partial(fit_seconds, build, matrix) for model, build in builds.items()}
        peer, *ours = in_turns(options.rounds, timers, np.min).values()
        print_row(
            name,
            f"{peer:.2f}",
            *(f"{our_seconds:.3f} ({peer / our_seconds:.1f}x)" for our_seconds in ours),
        )


if __name__ == "__main__":
    main()

"""Seconds for a whole fit at the defaults, with 64 factors or bits, beside implicit's ALS."""

from functools import partial

from common import data_sets, fit_seconds, in_turns, parser, print_header, print_row
from implicit.cpu.als import AlternatingLeastSquares

from rir_plugin import DPR, RIR, DiscreteRIR

MODELS = {
    "implicit ALS": AlternatingLeastSquares,
    "RIR": RIR,
    "RIR logit": partial(RIR, loss="logit"),
    "DPR": DPR,
    "DiscreteRIR": DiscreteRIR,
}


def main() -> None:
    options = parser(__doc__).parse_args()
    print_header("Data", *MODELS)
    for name, matrix in data_sets(options.data):
        timers = {
            label: partial(fit_seconds, partial(kind, 64, num_threads=options.threads), matrix)
            for label, kind in MODELS.items()
        }
        peer, *ours = in_turns(options.rounds, timers).values()
        print_row(name, f"{peer:.2f}", *(f"{time:.2f} ({peer / time:.1f}x)" for time in ours))


if __name__ == "__main__":
    main()

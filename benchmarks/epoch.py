"""Milliseconds an epoch, beside implicit's ALS and irspack's iALS."""

import argparse

import numpy as np
from common import (
    against,
    data_sets,
    epoch_seconds,
    in_turns,
    parser,
    print_header,
    print_row,
    seconds,
)
from implicit.cpu.als import AlternatingLeastSquares
from irspack import IALSRecommender
from scipy.sparse import csr_matrix

from rir_plugin import RIR


def irspack_epoch(matrix: csr_matrix, factors: int, threads: int, solver: str) -> float:
    model = IALSRecommender(matrix, n_components=factors, n_threads=threads, solver_type=solver)
    model.start_learning()
    return float(np.median([seconds(model.run_epoch) for _ in range(3)]))


def measure(matrix: csr_matrix, factors: int, options: argparse.Namespace) -> dict[str, float]:
    shared = {"factors": factors, "num_threads": options.threads, "random_state": 0}
    exact = options.solver == "als"
    return in_turns(
        options.rounds,
        {
            "ours": lambda: epoch_seconds(
                RIR(solver=options.solver, loss=options.loss, iterations=7, **shared), matrix
            ),
            "implicit": lambda: epoch_seconds(
                AlternatingLeastSquares(iterations=3, use_cg=not exact, **shared), matrix
            ),
            "irspack": lambda: irspack_epoch(
                matrix, factors, options.threads, "CHOLESKY" if exact else "CG"
            ),
        },
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--factors", type=int, nargs="+", default=[32, 64, 128, 256])
    arguments.add_argument("--solver", default="cg", help="with als, the peers solve exactly too")
    arguments.add_argument("--loss", default="square")
    options = arguments.parse_args()
    print_header("Data", "Factors", "RIR", "implicit", "irspack")
    for name, matrix in data_sets(options.data):
        for factors in options.factors:
            ours, *peers = measure(matrix, factors, options).values()
            print_row(name, factors, f"{ours * 1e3:.0f}", *(against(peer, ours) for peer in peers))


if __name__ == "__main__":
    main()

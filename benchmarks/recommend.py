"""Milliseconds for every user's top ten of unseen items, beside implicit on the same factors."""

import argparse

import numpy as np
from common import against, data_sets, in_turns, parser, print_header, print_row, seconds
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import RIR


def measure(matrix: csr_matrix, options: argparse.Namespace) -> tuple[float, float]:
    ours = RIR(num_threads=options.threads, random_state=0)
    ours.fit(matrix, show_progress=False)
    theirs = AlternatingLeastSquares(64, num_threads=options.threads)
    theirs.user_factors, theirs.item_factors = ours.user_factors, ours.item_factors
    users = np.arange(matrix.shape[0])

    def with_implicit(blas_threads: int) -> float:
        with threadpool_limits(blas_threads, "blas"):
            return seconds(lambda: theirs.recommend(users, matrix))

    times = in_turns(
        options.rounds,
        {
            "threaded BLAS": lambda: with_implicit(options.threads),
            "plain BLAS": lambda: with_implicit(1),
            "ours": lambda: seconds(lambda: ours.recommend(users, matrix)),
        },
    )
    return times.pop("ours"), min(times.values())


def main() -> None:
    options = parser(__doc__).parse_args()
    print_header("Data", "RIR", "implicit")
    for name, matrix in data_sets(options.data):
        ours, peer = measure(matrix, options)
        print_row(name, f"{ours * 1e3:.0f}", against(peer, ours))


if __name__ == "__main__":
    main()

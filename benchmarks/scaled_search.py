"""Milliseconds for top tens from a million 64-bit codes, beside faiss's PQ fast scan at 8 bytes.

Both come from fits on the same generated data. Ours is also timed with all scales equal, where it
can't stop early.
"""

from collections.abc import Callable
from functools import partial

import faiss
import numpy as np
from common import against, in_turns, parser, print_header, print_row, seconds

from rir_plugin import RIR, DiscreteRIR
from rir_plugin.experiments.synthetic import power_law_matrix

QUERIES, ALONE = 1000, 100


def one_by_one(search: Callable[[int], object]) -> float:
    return float(np.median([seconds(partial(search, user)) for user in range(ALONE)]))


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--items", type=int, default=1_000_000)
    options = arguments.parse_args()
    matrix = power_law_matrix(200_000, options.items, 10 * options.items)
    floats = RIR(num_threads=options.threads, random_state=0)
    ours = DiscreteRIR(float_users=True, num_threads=options.threads, random_state=0)
    times = [seconds(partial(model.fit, matrix, False)) for model in (floats, ours)]
    print(f"The fit takes {times[1]:.0f} s, and RIR's {times[0]:.0f} s.")
    state = ours.state_dict()
    flat = DiscreteRIR.from_state(state | {"item_scales": np.ones_like(state["item_scales"])})
    theirs = faiss.index_factory(64, "PQ16x4fs", faiss.METRIC_INNER_PRODUCT)
    theirs.train(floats.item_factors)
    theirs.add(floats.item_factors)
    queries = floats.state_dict()["user_factors"][:QUERIES]

    def with_faiss(threads: int, batch: bool) -> float:
        faiss.omp_set_num_threads(threads)
        if batch:
            return seconds(lambda: theirs.search(queries, 10))
        return one_by_one(lambda user: theirs.search(queries[user : user + 1], 10))

    def with_ours(model: DiscreteRIR, batch: bool) -> float:
        search = partial(model.recommend, user_items=None, filter_already_liked_items=False)
        return seconds(lambda: search(np.arange(QUERIES))) if batch else one_by_one(search)

    print_header("Scales", "Queries", "DiscreteRIR", "faiss")
    for batch in (False, True):
        timers = {str(n): partial(with_faiss, n, batch) for n in (1, options.threads)}
        timers |= {
            "fitted": partial(with_ours, ours, batch),
            "equal": partial(with_ours, flat, batch),
        }
        timings = in_turns(options.rounds, timers)
        peer = min(timings["1"], timings[str(options.threads)])
        for name in ("fitted", "equal"):
            print_row(
                name,
                QUERIES if batch else 1,
                f"{timings[name] * 1e3:.3f}",
                against(peer, timings[name]),
            )


if __name__ == "__main__":
    main()

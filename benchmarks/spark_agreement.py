"""SparkRIR's objective and NDCG@10 beside those of a fit on one machine, both at their defaults."""

import numpy as np
import pandas as pd
from common import data_sets, parser, print_header, print_row
from rir_plugin.adapters.spark import SparkRIR
from scipy.sparse import csr_matrix
from spark_als import start_spark

from rir_plugin import RIR, evaluate, random_split
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.solvers.start import start_solver
from rir_plugin.solvers.steps import STAY


def figures(model: RIR, train: csr_matrix, test: csr_matrix) -> np.ndarray:
    rows = checked_rows(train, "train")
    solver = start_solver(rows, model, model.user_factors, model.item_factors)
    return np.array([solver.user_step(STAY, True), evaluate(model, train, test)["ndcg@10"]])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--blocks", type=int, nargs="+", default=[1, 3, 10])
    options = arguments.parse_args()
    session = start_spark(f"local[{options.threads}]")
    print_header("Data", "Blocks", "Objective", "NDCG@10")
    for name, matrix in data_sets(options.data):
        train, test = random_split(matrix, random_state=0)
        users, items = train.nonzero()
        frame = session.createDataFrame(pd.DataFrame({"user": users, "item": items}))
        single = None
        for blocks in options.blocks:
            gathered = SparkRIR().setNumBlocks(blocks).fit(frame).to_local()
            rows, columns = gathered.user_ids.astype(int), gathered.item_ids.astype(int)
            parts = train[rows][:, columns], test[rows][:, columns]
            if single is None:
                model = RIR(random_state=0)
                model.fit(parts[0], show_progress=False)
                single = figures(model, *parts)
                print_row(name, "one machine", *(f"{value:.6g}" for value in single))
            ours = figures(gathered.model, *parts)
            cells = (f"{a:.6g} ({a / b - 1:+.2%})" for a, b in zip(ours, single, strict=True))
            print_row(name, blocks, *cells)


if __name__ == "__main__":
    main()

"""Reading a generated CSV with text ids into a matrix, beside pandas' read_csv and factorize."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row, seconds
from scaling import in_new_process, peak_megabytes

from rir_plugin import read_interactions
from rir_plugin.experiments.synthetic import power_law_matrix


def generate(path: Path, rows: int) -> None:
    pairs, generator = (
        power_law_matrix(rows // 20, rows // 100, rows).tocoo(),
        np.random.default_rng(0),
    )
    frame = pd.DataFrame({"user_id": pairs.row, "item_id": pairs.col}).sample(
        frac=1, random_state=0
    )
    frame = frame.astype(str).radd(["user-", "item-"])
    frame.assign(plays=generator.integers(1, 50, len(frame))).to_csv(path, index=False)


def with_pandas(path: Path) -> None:
    frame = pd.read_csv(path)
    pd.factorize(frame["user_id"])
    pd.factorize(frame["item_id"])


def measure(path: Path, ours: bool) -> tuple[float, float]:
    return seconds(lambda: (read_interactions if ours else with_pandas)(path)), peak_megabytes()


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plays.csv")
        in_new_process(generate, path, options.rows)
        turns = [
            [in_new_process(measure, path, ours) for ours in (True, False)]
            for _ in range(options.rounds)
        ]
    print_header("Reader", "Seconds", "Peak of the process (MB)")
    for name, (time, peak) in zip(
        ("read_interactions", "pandas"), np.median(turns, axis=0), strict=True
    ):
        print_row(name, f"{time:.1f}", f"{peak:,.0f}")


if __name__ == "__main__":
    main()

"""Milliseconds an epoch through RecBole's trainer, beside the bare solver on the same matrix."""

import contextlib
import os
import tempfile
from pathlib import Path

import numpy as np
import rir_plugin.adapters.recbole  # noqa: F401
from common import data_sets, in_turns, parser, print_header, print_row, seconds
from rir_plugin.adapters.recbole.compare import load_config
from scipy.sparse import csr_matrix

from rir_plugin import RIR
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.models.trainer import Trainer


def measure(matrix: csr_matrix, threads: int, rounds: int) -> dict[str, float]:
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_trainer

    Path("dataset/log").mkdir(parents=True, exist_ok=True)
    header = "user_id:token\titem_id:token"
    np.savetxt(
        "dataset/log/log.inter",
        np.transpose(matrix.nonzero()),
        "%d",
        "\t",
        header=header,
        comments="",
    )
    config = load_config("RIR", "log", [], [f"--num_threads={threads}"])
    train = data_preparation(config, create_dataset(config))[0]
    model = config.model_class(config, train._dataset)
    trainer = get_trainer(config["MODEL_TYPE"], "RIR")(config, model)
    bare = Trainer(RIR(num_threads=threads), checked_rows(model.interactions.matrix, "train"))
    timers = {
        "bare": lambda: seconds(bare.epoch),
        "adapter": lambda: seconds(lambda: trainer._train_epoch(train, 0)),
    }
    return in_turns(10 * rounds, timers)


def main() -> None:
    options = parser(__doc__).parse_args()
    matrices = list(data_sets(options.data))
    print_header("Data", "Bare solver", "Through RecBole")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        stack.callback(os.chdir, os.getcwd())
        os.chdir(folder)  # RecBole writes its logs beside it
        for name, matrix in matrices:
            bare, adapter = measure(matrix, options.threads, options.rounds).values()
            print_row(name, f"{bare * 1e3:.1f}", f"{adapter * 1e3:.1f} ({adapter / bare - 1:+.0%})")


if __name__ == "__main__":
    main()

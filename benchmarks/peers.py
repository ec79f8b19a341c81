"""The `rir` command with one more model, `ials`: irspack's iALS, tuned and scored as ours are."""

import sys
import time
from dataclasses import dataclass, replace
from typing import Any

from implicit.cpu.als import AlternatingLeastSquares
from irspack import IALSRecommender
from scipy.sparse import csr_matrix

from rir_plugin import cli
from rir_plugin.experiments.catalogue import FAMILIES, Family
from rir_plugin.models.factors import FactorModel
from rir_plugin.settings import Range


class ALS(AlternatingLeastSquares):
    """implicit's, with its number of conjugate-gradient steps as a setting."""

    def __init__(
        self,
        factors: int = 64,
        regularization: float = 0.01,
        alpha: float = 1.0,
        iterations: int = 15,
        cg_steps: int = 3,
        num_threads: int = 0,
        random_state: int | None = None,
    ) -> None:
        shared = {"iterations": iterations, "num_threads": num_threads}
        super().__init__(factors, regularization, alpha, random_state=random_state, **shared)
        self.cg_steps = cg_steps


@dataclass
class IALS(FactorModel):
    factors: int = 64
    iterations: int = 16
    alpha0: float = 0.1
    reg: float = 1e-3
    cg_steps: int = 3
    num_threads: int = 0
    random_state: int = 0

    def fit(self, matrix: csr_matrix, show_progress: bool = False, callback: Any = None) -> None:
        model = IALSRecommender(
            matrix,
            n_components=self.factors,
            alpha0=self.alpha0,
            reg=self.reg,
            max_cg_steps=self.cg_steps,
            n_threads=self.num_threads or None,
            random_seed=self.random_state,
        )
        model.start_learning()
        for epoch in range(self.iterations):
            started = time.perf_counter()
            model.run_epoch()
            seconds = time.perf_counter() - started
            if callback or epoch + 1 == self.iterations:
                self.user_factors = model.get_user_embedding()
                self.item_factors = model.get_item_embedding()
            if callback:
                callback(epoch, seconds, None)


def register() -> None:
    ranges = {"alpha0": Range(0.003, 1, 0.1, log=True), "reg": Range(1e-4, 0.1, 3e-3, log=True)}
    FAMILIES["ials"] = Family("irspack iALS", IALS, ranges=ranges, most_epochs=16)
    FAMILIES["als"] = replace(FAMILIES["als"], kind=ALS)


if __name__ == "__main__":
    register()
    sys.exit(cli.main())

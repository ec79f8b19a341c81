"""irspack's iALS behind implicit's interface, so that the same tuner and evaluator serve it."""

import time
from typing import Any

import numpy as np
from irspack import IALSRecommender
from scipy.sparse import csr_matrix

from rir_plugin import RIR
from rir_plugin.experiments.catalogue import FAMILIES, Family
from rir_plugin.solvers.declaration import Range


class IALS:
    def __init__(
        self,
        factors: int = 64,
        iterations: int = 16,
        alpha0: float = 0.1,
        reg: float = 1e-3,
        num_threads: int = 0,
        random_state: int = 0,
    ) -> None:
        self.iterations = iterations
        self.settings = {"n_components": factors, "alpha0": alpha0, "reg": reg}
        self.settings |= {"n_threads": num_threads or None, "random_seed": random_state}

    def fit(self, matrix: csr_matrix, show_progress: bool = False, callback: Any = None) -> None:
        self.model = IALSRecommender(matrix, **self.settings)
        self.model.start_learning()
        for epoch in range(self.iterations):
            started = time.perf_counter()
            self.model.run_epoch()
            if callback:
                callback(epoch, time.perf_counter() - started, None)

    @property
    def item_factors(self) -> np.ndarray:
        return self.model.get_item_embedding()

    def recommend(self, *arguments: Any, **options: Any) -> Any:
        scorer = RIR()
        scorer.user_factors, scorer.item_factors = (
            self.model.get_user_embedding(),
            self.item_factors,
        )
        return scorer.recommend(*arguments, **options)


def register() -> None:
    ranges = {"alpha0": Range(0.003, 1, 0.1, log=True), "reg": Range(1e-4, 0.1, 3e-3, log=True)}
    FAMILIES["ials"] = Family("irspack iALS", IALS, ranges=ranges, most_epochs=16)

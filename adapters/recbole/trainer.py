"""RecBole's trainer, with a solver epoch in place of gradient steps."""

import math
from typing import Any

from recbole.trainer import Trainer


class _NoOptimizer:
    """A stand-in for the optimiser whose state RecBole's checkpoints save and load."""

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass


class SolverTrainer(Trainer):
    """RecBole's trainer for models that run their epochs themselves, with no gradients."""

    def _build_optimizer(self, **options: Any) -> _NoOptimizer:
        return _NoOptimizer()

    def _train_epoch(self, *arguments: Any, **options: Any) -> float:
        return self.model.train_epoch()

    def _full_sort_batch_eval(self, batch: Any) -> Any:
        self.model.masked = batch[1]
        try:
            return super()._full_sort_batch_eval(batch)
        finally:
            self.model.masked = None

    def _valid_epoch(self, valid_data: Any, show_progress: bool = False) -> tuple[float, Any]:
        score, result = super()._valid_epoch(valid_data, show_progress)
        # RecBole takes an equal score for progress, so a converged model would never stop.
        if score == self.best_valid_score:
            score = math.nextafter(score, -math.inf if self.valid_metric_bigger else math.inf)
        return score, result

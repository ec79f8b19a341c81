"""A fit that can choose its own number of epochs, and go on from a checkpoint after a kill."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.events import Events
from ..evaluation.timeline import Timeline
from ..models.base import Model
from ..models.capabilities import capabilities_of, fit_model
from ..models.trainer import Trainer
from ..runtime.threads import single_threaded_blas
from .checkpoints import Checkpoint, Saved, fingerprint
from .recipe import Recipe
from .validation import StopFit, Validation

_MOST_EPOCHS = 100  # for early stopping, where the settings name no number


class Training:
    def __init__(
        self,
        config: Recipe,
        matrix: csr_matrix,
        patience: int | None = None,
        metric: str = "ndcg@10",
        seed: int = 0,
        checkpoint: Path | None = None,
        show_progress: bool = False,
        timeline: Timeline | None = None,
        events: Events | None = None,
        features: object = None,
    ) -> None:
        if (patience or checkpoint) and capabilities_of(config.build()).uses_events:
            raise ValueError(
                f"{config.model} is fitted in one step, with no early stopping or checkpoints"
            )
        self.events, self.features = events, features
        self.config, self.matrix, self.patience = config, matrix, patience
        self.metric, self.seed, self.timeline = metric, seed, timeline
        self.show_progress = show_progress
        self.scores: list[float] = []  # on validation data, after each epoch
        self.resumed_at: int | None = None
        self._checkpoint: Checkpoint | None = None
        self._saved: Saved | None = None
        if checkpoint is None:
            return
        if not isinstance(config.build(), Model):
            raise ValueError(f"{config.model} is implicit's model, and has no checkpoints")
        by_time = [fingerprint(self._validation().train, config)] if timeline else []
        run = fingerprint(matrix, config, patience, metric, seed, *by_time)
        self._checkpoint = Checkpoint(checkpoint, run)
        if saved := self._checkpoint.read():
            self._saved, self.scores, self.resumed_at = (
                saved,
                saved.scores,
                saved.progress["epochs"],
            )

    def run(self) -> Any:
        """With patience, finds the best epoch on validation data, then fits all that long."""
        config = self.config
        if self.patience is not None:
            if not self._saved or self._saved.stage == "validation":
                self._validate(config.with_defaults({"iterations": _MOST_EPOCHS}), self.patience)
            config = config.changed({"iterations": self.best_epoch})
        return self._fit("final", config, self.matrix, None)

    @property
    def best_epoch(self) -> int:
        return self.scores.index(max(self.scores)) + 1

    def _validation(self) -> Validation:
        return Validation.split(self.matrix, self.metric, seed=self.seed, timeline=self.timeline)

    def _validate(self, config: Recipe, patience: int) -> None:
        validation = self._validation()

        def observe(model: Any) -> None:
            self.scores.append(validation.score(model))
            if len(self.scores) - self.best_epoch >= patience:
                raise StopFit

        with contextlib.suppress(StopFit):
            self._fit("validation", config, validation.train, observe)

    def _fit(
        self, stage: str, config: Recipe, matrix: csr_matrix, observe: Callable[[Any], None] | None
    ) -> Any:
        if (checkpoint := self._checkpoint) is None:
            with single_threaded_blas():
                model = config.build()
                fit_model(
                    model,
                    matrix,
                    self.events,
                    self.show_progress,
                    observe and (lambda *_: observe(model)),
                    features=self.features,
                )
            return model

        model, saved, self._saved = config.build(), self._saved, None
        if saved:
            threads, model = model.num_threads, model.from_state(saved.state)
            model.num_threads = threads
        trainer = Trainer(model, checked_rows(matrix, "the interactions"), saved and saved.progress)

        def after_epoch(*_: object) -> None:
            if observe:
                observe(model)
            progress = trainer.progress()
            # A resumed fit must have an epoch left, to end as an unbroken one does.
            if progress["epochs"] < model.iterations and not progress.get("converged"):
                checkpoint.write(model, stage, self.scores, progress)

        trainer.run(self.show_progress, after_epoch)
        return model

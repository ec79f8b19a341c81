"""A fit that can choose its own number of epochs, and go on from a checkpoint after a kill."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.dataset import Dataset
from ..data.events import events_on
from ..evaluation.choosing import timeline_for, usual_split
from ..models.base import Model
from ..models.capabilities import capabilities_of, fit_model
from ..models.trainer import Trainer
from ..runtime.threads import single_threaded_blas
from .checkpoints import Checkpoint, Saved, fingerprint
from .recipe import Recipe
from .validation import StopFit, Validation

_LARGE = 1_000_000  # interactions
_MOST_EPOCHS = 100  # for early stopping, where the settings name no number


class Schedule(NamedTuple):
    """How a fit goes through its epochs."""

    patience: int | None = None  # for early stopping: the worse epochs after which it gives up
    metric: str = "ndcg@10"
    split: str | None = None  # of the validation part; None takes the one that suits the log
    seed: int = 0  # of that split
    checkpoint: Path | None = None
    show_progress: bool | None = False  # None shows it for a large matrix

    @property
    def goes_by_epochs(self) -> bool:
        return bool(self.patience or self.checkpoint)


class Training:
    """One fit of a recipe to a dataset. It reads any checkpoint at once, and trains in `run`."""

    def __init__(
        self, recipe: Recipe, dataset: Dataset, schedule: Schedule, features: object = None
    ) -> None:
        if schedule.goes_by_epochs and capabilities_of(recipe.build()).uses_events:
            raise ValueError(
                f"{recipe.model} is fitted in one step, with no early stopping or checkpoints"
            )
        interactions = dataset.interactions
        self.matrix = interactions.liked
        if interactions.matrix.nnz and not self.matrix.nnz:
            raise ValueError("every interaction is negative feedback, so there is nothing to learn")
        self.events = events_on(dataset.events, interactions.user_ids, interactions.item_ids)
        self.recipe, self.schedule, self.features = recipe, schedule, features
        is_large = interactions.matrix.nnz > _LARGE
        self.show_progress = is_large if schedule.show_progress is None else schedule.show_progress
        split = (schedule.split or usual_split(dataset.events)) if schedule.patience else None
        self.timeline = timeline_for(dataset, split)
        self.scores: list[float] = []  # on validation data, after each epoch
        self.resumed_at: int | None = None
        self._checkpoint: Checkpoint | None = None
        self._saved: Saved | None = None
        if schedule.checkpoint is not None:
            self._open_checkpoint(schedule.checkpoint)

    def _open_checkpoint(self, path: Path) -> None:
        recipe, (patience, metric, _, seed, *_) = self.recipe, self.schedule
        if not isinstance(recipe.build(), Model):
            raise ValueError(f"{recipe.model} is implicit's model, and has no checkpoints")
        by_time = [fingerprint(self._validation().train, recipe)] if self.timeline else []
        run = fingerprint(self.matrix, recipe, patience, metric, seed, *by_time)
        self._checkpoint = Checkpoint(path, run)
        if saved := self._checkpoint.read():
            self._saved, self.scores = saved, saved.scores
            self.resumed_at = saved.progress["epochs"]

    def run(self) -> Any:
        """Returns the model. Early stopping finds the best epoch, and then refits for so many."""
        recipe = self.recipe
        if patience := self.schedule.patience:
            if not self._saved or self._saved.stage == "validation":
                self._validate(recipe.allowing_epochs(_MOST_EPOCHS), patience)
            recipe = recipe.changed({"iterations": self.best_epoch})
        return self._fit("final", recipe, self.matrix, None)

    @property
    def best_epoch(self) -> int:
        return self.scores.index(max(self.scores)) + 1

    def _validation(self) -> Validation:
        metric, seed = self.schedule.metric, self.schedule.seed
        return Validation.split(self.matrix, metric, seed=seed, timeline=self.timeline)

    def _validate(self, recipe: Recipe, patience: int) -> None:
        validation = self._validation()

        def observe(model: Any) -> None:
            self.scores.append(validation.score(model))
            if len(self.scores) - self.best_epoch >= patience:
                raise StopFit

        with contextlib.suppress(StopFit):
            self._fit("validation", recipe, validation.train, observe)

    def _fit(
        self, stage: str, recipe: Recipe, matrix: csr_matrix, observe: Callable[[Any], None] | None
    ) -> Any:
        if (checkpoint := self._checkpoint) is None:
            model, show_progress = recipe.build(), self.show_progress
            callback = [lambda *_: observe(model)] if observe else []
            with single_threaded_blas():
                fit_model(
                    model, matrix, self.events, show_progress, *callback, features=self.features
                )
            return model

        model, saved, self._saved = recipe.build(), self._saved, None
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

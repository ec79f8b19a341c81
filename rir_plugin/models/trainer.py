"""A fit under way, for those who go epoch by epoch: `fit`, checkpoints and RecBole."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any, Protocol

from ..arrays.rows import Rows
from ..runtime.memory import require_memory
from ..runtime.progress import ProgressBar
from ..runtime.threads import interruptible
from ..settings import check_settings

Callback = Callable[[int, float, float | None], object]
Progress = dict[str, Any]  # what resuming needs besides the model, as JSON can hold it

_SLOW_WIDTH = 256  # past it, a block of rows or a factorisation can take seconds


class Solver(Protocol):
    """What a Trainer needs of any model's solver."""

    epochs: int

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]: ...
    def epoch(self, *, with_loss: bool = False) -> float | None: ...
    def progress(self) -> Progress: ...
    def resume(self, progress: Progress) -> None: ...


def _directly(work: Callable[[], Any]) -> Any:
    return work()


class Trainer:
    """A fit under way. It leaves the model alone until `publish`.

    With the `progress` of the moment at which the model was published, later epochs give the bits
    of an unbroken fit.
    """

    def __init__(self, model: Any, rows: Rows, progress: Progress | None = None) -> None:
        check_settings(model)
        if not len(rows) or not rows.columns:
            raise ValueError(f"user_items has shape {len(rows), rows.columns}, with nothing to fit")
        require_memory(model._memory_to_fit(rows), "this fit")
        self._model = model
        width = getattr(model, "bits", None) or model.factors
        self._call: Callable[[Callable[[], Any]], Any] = (
            interruptible if width > _SLOW_WIDTH else _directly
        )
        self._solver: Solver = self._call(lambda: model._solver(rows))
        if progress:
            self._solver.resume(progress)

    def progress(self) -> Progress:
        return self._solver.progress()

    def epoch(self) -> float:
        """Runs one epoch, and returns the loss."""
        return self._call(lambda: self._solver.epoch(with_loss=True)) or 0.0

    def publish(self, copy: bool = True) -> None:
        """Puts the result in the model. Without `copy`, later epochs may change it there."""
        self._model._adopt(self._solver, copy)

    def run(self, show_progress: bool, callback: Callback | None) -> None:
        """Trains up to the model's `iterations`. The callback finds the model up to date."""
        model, solver = self._model, self._solver
        with ProgressBar(
            total=model.iterations, initial=solver.epochs, disable=not show_progress
        ) as bar:
            started = time.perf_counter()
            losses = solver.run(model.iterations, model.calculate_training_loss)
            while step := self._call(lambda: list(itertools.islice(losses, 1))):
                (loss,) = step
                seconds = time.perf_counter() - started
                if loss is not None:
                    bar.set_postfix(loss=loss, refresh=False)
                bar.update()
                if callback:
                    self.publish()
                    callback(solver.epochs - 1, seconds, loss)
                started = time.perf_counter()
        if not callback:
            self.publish(copy=False)

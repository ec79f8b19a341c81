"""Chooses settings and epochs on validation data, in the same way for every model."""

from collections.abc import Callable
from typing import NamedTuple

import optuna
from implicit.recommender_base import ModelFitError
from threadpoolctl import threadpool_limits

from ..data.rows import checked_rows
from .catalogue import Params, family
from .config import Config
from .validation import StopFit, Validation


class Tuned(NamedTuple):
    config: Config
    score: float
    trials: int


def tune(
    config: Config,
    validation: Validation,
    trials: int | None,
    seconds: float | None = None,
    seed: int = 0,
    on_trial: Callable[[float], None] = lambda best: None,
) -> Tuned:
    """Searches the settings that `config` leaves open."""
    kind = family(config.model)
    ranges = {name: r for name, r in kind.tuning_ranges().items() if name not in config.params}
    if not kind.most_epochs:
        raise ValueError(f"{kind.label} has nothing to tune")
    units = kind.units(checked_rows(validation.train, "train"), config.build())

    def chosen(scores: dict[int, float]) -> int:
        """The best number of epochs, unless `config` fixes it."""
        return max(scores) if "iterations" in config.params else max(scores, key=scores.__getitem__)

    def objective(trial: optuna.Trial) -> float:
        params: Params = {}
        for name, span in ranges.items():
            value = trial.suggest_float(name, span.low, span.high, log=span.log)
            params[name] = float(f"{value * units.get(name, 1):.4g}")
        model = kind.build({"iterations": kind.most_epochs} | config.params | params)
        scores: dict[int, float] = {}

        def observe(epochs: int, _: float, score: float) -> None:
            scores[epochs] = score
            trial.report(scores[chosen(scores)], epochs)
            if trial.should_prune():
                raise StopFit

        validation.follow(model, observe)
        epochs = chosen(scores)
        trial.set_user_attr("params", {"iterations": epochs} | params)
        return scores[epochs]

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=seed, n_startup_trials=5, multivariate=True),
        pruner=optuna.pruners.MedianPruner(n_warmup_steps=kind.most_epochs // 4),
    )
    study.enqueue_trial({name: span.start for name, span in ranges.items()})
    with threadpool_limits(1, "blas"):
        study.optimize(
            objective,
            n_trials=trials,
            timeout=seconds,
            catch=(ModelFitError,),
            callbacks=[lambda study, trial: on_trial(trial.value or 0.0)],
        )
    best = study.best_trial
    params = config.params | best.user_attrs["params"]
    return Tuned(config._replace(params=params), study.best_value, len(study.trials))

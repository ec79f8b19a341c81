"""Chooses settings and epochs on validation data, in the same way for every model."""

import json
import math
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from implicit.recommender_base import ModelFitError
from optuna.distributions import BaseDistribution, FloatDistribution
from optuna.trial import TrialState

from ..arrays.rows import checked_rows
from ..io.atomic import check_writable, write_text
from ..runtime.threads import single_threaded_blas
from ..settings import Range
from ..training.checkpoints import fingerprint
from ..training.validation import Progress, StopFit, Validation
from .catalogue import Params, family
from .config import Config


class Tuned(NamedTuple):
    """The best configuration of a search, with its validation score."""

    config: Config
    score: float
    trials: int


def search(
    config: Config,
    validation: Validation,
    trials: float = math.inf,
    seconds: float = math.inf,
    seed: int = 0,
    journal: Path | None = None,
    on_trial: Callable[[int, float], object] = lambda done, best: None,
    ranges: dict[str, Range] | None = None,
) -> Tuned:
    """Searches the settings that `config` leaves open, starting with their defaults.

    `journal` keeps finished trials, which count towards `trials` when the search is run again.
    No trial starts after `seconds`. `ranges` replace the model's own.
    """
    kind = family(config.model)
    if not kind.most_epochs:
        raise ValueError(f"{kind.label} has nothing to tune")
    ranges, given = kind.tuning_ranges() | (ranges or {}), kind.fixed | config.params
    if given.get("float_users"):  # which has no margin
        del ranges["margin"]
    ranges = {name: span for name, span in ranges.items() if name not in given}
    space: dict[str, BaseDistribution] = {
        name: FloatDistribution(span.low, span.high, span.log) for name, span in ranges.items()
    }
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    pruner = optuna.pruners.MedianPruner(n_warmup_steps=kind.most_epochs // 4)
    study = optuna.create_study(direction="maximize", pruner=pruner)
    run = fingerprint(validation.train, config, validation.metric, seed)
    if journal is not None:
        check_writable(journal, reread=True)
        study.add_trials(_read_journal(journal, run, space))
    if not study.trials:
        study.enqueue_trial({name: span.start for name, span in ranges.items()})

    deadline, done = time.monotonic() + seconds, len(study.get_trials(states=_FINISHED))
    with single_threaded_blas():
        units = kind.units(checked_rows(validation.train, "train"), config.build())
        while not done or (space and done < trials and time.monotonic() < deadline):
            # Seeded by the trial, so that a resumed search goes as an unbroken one does.
            study.sampler = optuna.samplers.TPESampler(
                seed=(seed + 1000 * done) % 2**32, n_startup_trials=5, multivariate=True
            )
            trial = study.ask(space)
            params = {k: float(f"{v * units.get(k, 1):.4g}") for k, v in trial.params.items()}
            study.tell(trial, *_try(trial, config, params, validation))
            done += 1
            if journal is not None:
                try:
                    _write_journal(journal, run, study)
                except OSError as error:  # the search is still worth its result
                    warnings.warn(f"trial {done} is not kept in {journal}: {error}", stacklevel=2)
            on_trial(done, study.best_value)
    params = config.params | study.best_trial.user_attrs["params"]
    return Tuned(config._replace(params=params), study.best_value, done)


_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)


def _try(
    trial: optuna.Trial, config: Config, params: Params, validation: Validation
) -> tuple[float | None, TrialState]:
    kind, fixed_epochs = family(config.model), "iterations" in config.params
    fixed_epochs |= not kind.takes("iterations")
    scores: dict[int, float] = {}
    pruned = False

    def chosen() -> int:
        return max(scores) if fixed_epochs else max(scores, key=scores.__getitem__)

    def observe(progress: Progress) -> None:
        nonlocal pruned
        scores[progress.epochs] = progress.score
        trial.report(scores[chosen()], progress.epochs)
        pruned = trial.should_prune()
        past_its_peak = progress.epochs >= max(2 * chosen(), kind.most_epochs // 4 + 1)
        if pruned or past_its_peak:
            raise StopFit

    try:
        validation.follow(
            config.with_defaults({"iterations": kind.most_epochs}).changed(params).build(), observe
        )
    except ModelFitError:  # implicit's, when a fit diverges
        scores.clear()
    scores = scores or {1: 0.0}
    if pruned:
        return None, TrialState.PRUNED
    trial.set_user_attr("params", params if fixed_epochs else {"iterations": chosen()} | params)
    return scores[chosen()], TrialState.COMPLETE


def _write_journal(path: Path, run: str, study: optuna.Study) -> None:
    trials = [
        [t.state.name, t.value, t.params, t.user_attrs, list(t.intermediate_values.items())]
        for t in study.trials
    ]
    write_text(path, json.dumps({"run": run, "trials": trials}))


def _read_journal(path: Path, run: str, space: Any) -> list[optuna.trial.FrozenTrial]:
    if not path.exists():
        return []
    try:
        saved = json.loads(path.read_bytes())
        if saved["run"] != run:
            raise ValueError
        return [
            optuna.trial.create_trial(
                state=TrialState[state],
                value=value,
                params=params,
                distributions=space,
                user_attrs=attributes,
                intermediate_values=dict(curve),
            )
            for state, value, params, attributes, curve in saved["trials"]
        ]
    except (KeyError, TypeError, ValueError):
        raise ValueError(
            f"{path} is not a study of this data and these settings; remove it or name another"
        ) from None

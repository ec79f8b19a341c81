"""Fits, times and scores several models on the same splits."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from implicit.recommender_base import ModelFitError
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from ..data.splits import random_split
from ..data.timeline import Parts, Timeline
from ..kernels.threads import even_blocks
from ..metrics.ranking import evaluate
from ..models.code_model import CodeModel, with_random_ties
from ..models.factors import quick_to_score
from ..training.validation import Progress, Validation
from ..validation import Range
from .catalogue import Params, family
from .config import Config
from .table import point_label

DATA_SHARE = "data_share"  # in a sweep: the share of each user's training items that is used


@dataclass
class Entry:
    """A row of the table."""

    config: Config
    origin: str = "defaults"  # where its settings come from
    trials: int = 0  # to tune it with
    name: str = ""  # in an experiment, with `point` in place of the label
    point: Params = field(default_factory=dict)  # its values in a sweep
    ranges: dict[str, Range] = field(default_factory=dict)  # to tune it in, if not the model's own
    published: dict[str, float] = field(default_factory=dict)
    runs: list[dict[str, float]] = field(default_factory=list)  # one for each split
    curve: list[dict[str, float]] = field(default_factory=list)
    diverged: bool = False

    @property
    def label(self) -> str:
        if self.name:
            return point_label(self.name, self.point)
        kind = family(self.config.model)
        return f"{kind.label}, {self.origin}" if kind.most_epochs else kind.label

    def summary(self) -> dict[str, Any]:
        columns = {name: [run[name] for run in self.runs] for name in self.runs[0]}
        return {
            "label": self.label,
            "name": self.name or self.label,
            "point": self.point,
            "published": self.published,
            "model": self.config.model,
            "origin": self.origin,
            "params": family(self.config.model).fixed | self.config.params,
            "mean": {name: float(np.mean(values)) for name, values in columns.items()},
            "std": {name: _spread(values) for name, values in columns.items()},
            "runs": self.runs,
            "curve": self.curve,
        }


def _spread(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


@dataclass(frozen=True)
class Protocol:
    cutoffs: Sequence[int] = (10,)
    auc: bool = False
    tuning_metric: str = "ndcg@10"
    seed: int = 0
    curve_metric: str | None = None  # to record learning curves in
    validation_share: float | None = 0.1  # None for one item a user
    times_search: bool = True


def run_benchmark(
    entries: list[Entry],
    splits: Sequence[Callable[[], Parts]],
    protocol: Protocol,
    announce: Callable[[str], object] = lambda step: None,
) -> dict[str, int]:
    """Fills in each entry's runs, and counts the test pairs that could not be judged.

    Tuning sees only the training part of the first split.
    """
    for number, make_split in enumerate(splits):
        parts = make_split()
        train, test, seen = (part.astype(np.float32) for part in parts[:3])
        if not test.nnz:
            raise ValueError(
                "the test part is empty; with few items a user, try --split leave-one-out"
            )
        for entry in entries:
            share = entry.point.get(DATA_SHARE, 1)
            part = random_split(train, 1 - share, protocol.seed)[0] if share < 1 else train
            if entry.trials and not number:
                announce(f"tuning {entry.name or family(entry.config.model).label}")
                _tune(entry, part, parts.past, protocol)
            announce(f"split {number + 1} of {len(splits)}: {entry.label}")
            try:
                entry.runs.append(_measure(entry.config, part, seen, test, protocol))
            except ModelFitError:  # implicit's; the other rows are still worth having
                entry.diverged = True
                continue
            if protocol.curve_metric and not number and family(entry.config.model).most_epochs:
                scorer = Validation(part, test, protocol.curve_metric, seen=seen)
                entry.curve = learning_curve(entry.config, scorer)
    return {"unknown": parts.unknown, "also_in_training": parts.repeated}


def learning_curve(config: Config, scorer: Validation) -> list[dict[str, float]]:
    """From a fit of its own, so that scoring does not disturb the timed one."""
    curve: list[dict[str, float]] = []

    def record(now: Progress) -> None:
        point = {"epochs": now.epochs, "seconds": now.seconds, scorer.metric: now.score}
        curve.append(point if now.loss is None else point | {"loss": now.loss})

    with threadpool_limits(1, "blas"):
        scorer.follow(config.build(), record)
    return curve


def _tune(entry: Entry, train: csr_matrix, past: Timeline | None, protocol: Protocol) -> None:
    """Where the test part is the latest, so is the validation part."""
    from .tuning import tune  # Optuna is slow to import

    seed, share = protocol.seed, protocol.validation_share
    validation = Validation.split(train, protocol.tuning_metric, share, seed, past)
    if past and (used := entry.point.get(DATA_SHARE, 1)) < 1:  # `past` has every event
        validation = replace(validation, train=random_split(validation.train, 1 - used, seed)[0])
    tuned = tune(entry.config, validation, entry.trials, seed=seed, ranges=entry.ranges)
    entry.config, entry.origin = tuned.config, f"tuned in {tuned.trials} trials"


def _measure(
    config: Config, fitted: csr_matrix, train: csr_matrix, test: csr_matrix, protocol: Protocol
) -> dict[str, float]:
    """`fitted` may be a part of `train`; the whole is left out of rankings, so parts compare."""
    # implicit trains fastest with BLAS on one thread, but recommends fastest with all of them.
    with threadpool_limits(1, "blas"):
        model = config.build()
        started = time.perf_counter()
        model.fit(fitted, show_progress=False)
        fit_seconds = time.perf_counter() - started
    costs = {"fit_seconds": fit_seconds}
    with threadpool_limits(config.params.get("num_threads") or None, "blas"):
        if protocol.times_search:
            seconds = _time_recommend(model, train)
            costs |= {"recommend_seconds": seconds, "queries_per_second": train.shape[0] / seconds}
        quality = evaluate(quick_to_score(model), train, test, protocol.cutoffs, protocol.auc)
    if getattr(model, "user_codes", None) is not None:
        shuffled = evaluate(with_random_ties(model, protocol.seed), train, test, protocol.cutoffs)
        quality |= {f"{name} random ties": value for name, value in shuffled.items()}
    return quality | costs | {"bytes_per_item": _bytes_per_item(model)}


def _bytes_per_item(model: Any) -> int:
    """Of what a search reads."""
    if not isinstance(model, CodeModel):
        return model.item_factors[0].nbytes
    state = model.state_dict()
    return sum(
        state[key][0].nbytes
        for key in ("item_codes", "item_scales", "floats_item_factors")
        if key in state
    )


def _time_recommend(model: Any, train: csr_matrix) -> float:
    """For every user's top ten."""
    users, seconds = np.arange(train.shape[0]), 0.0
    for block in even_blocks(len(users), 10_000):
        seen = train[block]
        started = time.perf_counter()
        model.recommend(users[block], seen, N=min(10, train.shape[1]))
        seconds += time.perf_counter() - started
    return seconds

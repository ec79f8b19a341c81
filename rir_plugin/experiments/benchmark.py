"""Fits, times and scores several models on the same splits."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from ..adapters.implicit.code_model import CodeModel
from ..data.splits import Split
from ..kernels.threads import even_blocks
from .catalogue import family
from .config import Config
from .metrics import evaluate
from .validation import Validation


@dataclass
class Entry:
    """A row of the table."""

    config: Config
    origin: str = "defaults"  # where its settings come from
    trials: int = 0  # to tune it with
    runs: list[dict[str, float]] = field(default_factory=list)  # one for each split
    curve: list[dict[str, float]] = field(default_factory=list)

    @property
    def label(self) -> str:
        kind = family(self.config.model)
        return f"{kind.label}, {self.origin}" if kind.most_epochs else kind.label

    def summary(self) -> dict[str, Any]:
        columns = {name: [run[name] for run in self.runs] for name in self.runs[0]}
        return {
            "label": self.label,
            "model": self.config.model,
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


def run_benchmark(
    entries: list[Entry],
    splits: Sequence[Callable[[], Split]],
    protocol: Protocol,
    announce: Callable[[str], object] = lambda step: None,
) -> None:
    """Fills in each entry's runs. Tuning sees only the training part of the first split."""
    for number, make_split in enumerate(splits):
        train, test = (part.astype(np.float32) for part in make_split())
        if not test.nnz:
            raise ValueError(
                "the test part is empty; with few items a user, try --split leave-one-out"
            )
        for entry in entries:
            if entry.trials and not number:
                announce(f"tuning {family(entry.config.model).label}")
                _tune(entry, train, protocol)
            announce(f"split {number + 1} of {len(splits)}: {entry.label}")
            entry.runs.append(_measure(entry.config, train, test, protocol))
            if protocol.curve_metric and not number and family(entry.config.model).most_epochs:
                entry.curve = learning_curve(
                    entry.config, Validation(train, test, protocol.curve_metric)
                )


def learning_curve(config: Config, scorer: Validation) -> list[dict[str, float]]:
    """From a fit of its own, so that scoring does not disturb the timed one."""
    curve: list[dict[str, float]] = []

    def record(epochs: int, seconds: float, score: float) -> None:
        curve.append({"epochs": epochs, "seconds": seconds, scorer.metric: score})

    with threadpool_limits(1, "blas"):
        scorer.follow(config.build(), record)
    return curve


def _tune(entry: Entry, train: csr_matrix, protocol: Protocol) -> None:
    from .tuning import tune  # Optuna is slow to import

    validation = Validation.split(train, protocol.tuning_metric, seed=protocol.seed)
    entry.config = tune(entry.config, validation, entry.trials, seed=protocol.seed).config
    entry.origin = f"tuned in {entry.trials} trials"


def _measure(
    config: Config, train: csr_matrix, test: csr_matrix, protocol: Protocol
) -> dict[str, float]:
    # implicit trains fastest with BLAS on one thread, but recommends fastest with all of them.
    with threadpool_limits(1, "blas"):
        model = config.build()
        started = time.perf_counter()
        model.fit(train, show_progress=False)
        fit_seconds = time.perf_counter() - started
    with threadpool_limits(config.params.get("num_threads") or None, "blas"):
        recommend_seconds = _time_recommend(model, train)
        quality = evaluate(model, train, test, protocol.cutoffs, protocol.auc)
    if isinstance(model, CodeModel):
        shuffled = evaluate(model._with_random_ties(protocol.seed), train, test, protocol.cutoffs)
        quality |= {f"{name} random ties": value for name, value in shuffled.items()}
    return quality | {
        "fit_seconds": fit_seconds,
        "recommend_seconds": recommend_seconds,
        "queries_per_second": train.shape[0] / recommend_seconds,
        "bytes_per_item": _bytes_per_item(model),
    }


def _bytes_per_item(model: Any) -> int:
    """Of what a search reads."""
    if not isinstance(model, CodeModel):
        return model.item_factors[0].nbytes
    return sum(part.nbytes for part in model._stored("items", [0]) if part is not None)


def _time_recommend(model: Any, train: csr_matrix) -> float:
    """For every user's top ten."""
    users, seconds = np.arange(train.shape[0]), 0.0
    for block in even_blocks(len(users), 10_000):
        seen = train[block]
        started = time.perf_counter()
        model.recommend(users[block], seen, N=min(10, train.shape[1]))
        seconds += time.perf_counter() - started
    return seconds

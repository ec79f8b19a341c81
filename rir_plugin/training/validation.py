"""A validation split of the training data, and a fit that is scored on it as it goes."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.events import Events
from ..evaluation.carts import CartCases
from ..evaluation.cases import Cases
from ..evaluation.metrics import evaluate, parse_metric
from ..evaluation.splits import leave_one_out_split, random_split
from ..evaluation.timeline import Timeline
from ..models.capabilities import fit_model
from ..models.factors import quick_to_score

# More users than this sharpen a comparison of settings too little to pay for their scoring.
_MOST_USERS = 10_000


class StopFit(Exception):
    """Raised from a callback to end a fit, which is the only way that implicit offers."""


class Progress(NamedTuple):
    """Where a fit stands after some epochs."""

    epochs: int
    seconds: float  # of training
    score: float
    loss: float | None


@dataclass(frozen=True)
class Validation:
    """A training part, a held-out part, and the metric that scores a model on them."""

    train: csr_matrix
    held_out: csr_matrix
    metric: str
    seen: csr_matrix | None = None  # to leave out of rankings, if more than `train`
    events: Events | None = None  # of `train`
    include_seen: bool = False
    cases: Cases | None = None  # in place of `held_out`

    @classmethod
    def split(
        cls,
        matrix: csr_matrix,
        metric: str = "ndcg@10",
        share: float | None = 0.1,
        seed: int = 0,
        timeline: Timeline | None = None,
        include_seen: bool = False,
    ) -> "Validation":
        """Holds out a share: with none, one item a user; with a `timeline`, the latest."""
        parse_metric(metric)
        # Seeded apart from the test split that the same number makes.
        generator = np.random.default_rng([seed, 1])
        seen = events = None
        if share is None:
            train, held_out = leave_one_out_split(matrix, generator)
        elif timeline:
            parts = timeline.split(share)
            if cases := parts.cases:
                if include_seen and isinstance(cases, CartCases) and (cases.users >= 0).any():
                    cases = cases.take(np.flatnonzero(cases.users >= 0))
                cases = cases.take(np.sort(generator.permutation(len(cases))[:_MOST_USERS]))
                return cls(parts.train, parts.test, metric, parts.seen, parts.events, False, cases)
            train, seen, events = parts.train, parts.seen, parts.events
            held_out = parts.test + parts.repeats if include_seen else parts.test
        else:
            train, held_out = random_split(matrix, share, generator)
        rows = checked_rows(held_out, "the validation part")
        users = np.flatnonzero(rows.counts)
        if not len(users):
            wanted = "one" if share is None else f"{share:.0%}"
            raise ValueError(f"no user has enough items to set {wanted} aside for validation")
        scored = np.isin(rows.owners(), generator.permutation(users)[:_MOST_USERS])
        return cls(train, rows.where(scored).to_scipy(), metric, seen, events, include_seen)

    def score(self, model: Any) -> float:
        name, cutoff = parse_metric(self.metric)
        if cases := self.cases:
            return float(cases.figures(cases.lists(model, cutoff), [cutoff])[self.metric].mean())
        model, seen = quick_to_score(model), self.train if self.seen is None else self.seen
        return evaluate(model, seen, self.held_out, [cutoff], name == "auc", self.include_seen)[
            self.metric
        ]

    def follow(self, model: Any, observe: Callable[[Progress], None]) -> None:
        """Fits, calling `observe` at growing intervals."""
        seconds = 0.0

        def after_epoch(epoch: int, elapsed: float, *details: Any) -> None:
            nonlocal seconds
            seconds += elapsed
            if _is_scored(epoch + 1, getattr(model, "iterations", 1)):
                loss = details[0] if len(details) == 1 else None  # BPR reports two counts
                observe(Progress(epoch + 1, seconds, self.score(model), loss))

        with contextlib.suppress(StopFit):
            fit_model(model, self.train, self.events, False, after_epoch)


def _is_scored(epochs: int, last: int) -> bool:
    """Whether to score after so many epochs: at 1, 2, 3, 4, 6, 8, 12, 16 and so on."""
    return epochs == last or epochs // (epochs & -epochs) in (1, 3)

"""Held-out cases that each get a list of their own: next events, or the rests of carts."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows
from ..hybrid.model import HybridRIR
from ..hybrid.ranker import HybridRanker
from ..models.capabilities import capabilities_of
from ..models.sessions import SessionBatch
from ..search.index import Ranking
from .metrics import Figures

CASES_AT_ONCE = 4096


class Cases(Protocol):
    """What a split holds out, in place of a matrix."""

    @property
    def users(self) -> NDArray[np.int32]:
        """Each case's row in training, or -1."""

    @property
    def people(self) -> NDArray[np.int32]:
        """A number for whom each case is from. One person's cases are alike."""

    @property
    def wanted(self) -> Rows:
        """The items that each case's list should have."""

    def __len__(self) -> int: ...
    def take(self, cases: NDArray | slice) -> "Cases": ...
    def batch(self) -> SessionBatch: ...
    def lists(self, model: Any, count: int) -> Ranking: ...
    def figures(self, lists: Ranking, cutoffs: list[int]) -> Figures: ...
    def describe(self) -> str: ...


def answers(model: Any, cases: Cases) -> bool:
    """Whether the model has a list for each of these cases."""
    return _reads_sessions(model) or _folds_in(model) or bool((cases.users >= 0).all())


def require_answers(model: Any, label: str, cases: Cases) -> None:
    if not answers(model, cases):
        raise ValueError(f"{label} has lists only for its own users, and not for new sessions")


def stored_rows(train: csr_matrix, users: NDArray) -> csr_matrix:
    """These users' rows, and an empty one for -1."""
    stored = train[users.clip(0)].multiply(users[:, None] >= 0).tocsr()
    stored.eliminate_zeros()
    return stored


def reader_of(model: Any) -> Any:
    """What has the model's methods for many sessions or carts at once."""
    return HybridRanker(model) if isinstance(model, HybridRIR) else model


def by_person(values: NDArray, people: NDArray) -> NDArray:
    """Figures with the cases' mean, whose spread allows for one person's cases being alike."""
    owners = np.unique(people, return_inverse=True)[1]
    deviations = np.bincount(owners, values - values.mean())
    return values.mean() + deviations * len(deviations) / len(values)


def _reads_sessions(model: Any) -> bool:
    return isinstance(model, HybridRIR) or hasattr(model, "top_items_after_each")


def _folds_in(model: Any) -> bool:
    return hasattr(model, "partial_fit_users") and capabilities_of(model).folds_in


def lists_after(model: Any, batch: SessionBatch, count: int, include_seen: bool) -> Ranking:
    if _reads_sessions(model):
        return reader_of(model).top_items_after_each(batch, count, include_seen)
    rows = batch.rows().to_scipy()
    if _folds_in(model):
        return model.recommend(
            np.arange(len(batch.users)), rows, count, not include_seen, recalculate_user=True
        )
    return model.recommend(batch.users, rows, count, not include_seen)

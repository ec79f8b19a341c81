"""Held-out events that are predicted one by one, each from all that came before it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .. import limits
from ..arrays.rows import Rows
from ..data.kinds import Kinds
from ..hybrid.model import HybridRIR
from ..hybrid.ranker import HybridRanker
from ..models.capabilities import capabilities_of
from ..models.sessions import SessionBatch
from ..runtime.threads import even_blocks
from ..search.index import Ranking
from .metrics import Figures, figures_of_lists

KNOWN_ITEMS = " known items"  # after a metric's name: without the targets that training lacks
_CASES_AT_ONCE = 4096


@dataclass(frozen=True)
class NextEvents:
    """Cases with one target each. One whose target training lacks is a miss, as in the papers."""

    train: csr_matrix
    include_seen: bool
    # The held-out events with known items, each sequence's in their order.
    items: NDArray[np.int32]
    times: NDArray[np.float64] | None
    kinds: Kinds | None
    # The rest is for each case.
    users: NDArray[np.int32]  # a row of `train`, or -1
    sequences: NDArray[np.int32]  # the user or the session that it is from
    spans: NDArray[np.int64]  # [cases, 2]: its history among those events
    targets: NDArray[np.int32]  # -1 for an item that training lacks

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, cases: NDArray | slice) -> "NextEvents":
        names = "users", "sequences", "spans", "targets"
        return replace(self, **{name: getattr(self, name)[cases] for name in names})

    def batch(self) -> SessionBatch:
        ends = self.spans[:, 1]
        lengths = np.minimum(ends - self.spans[:, 0], limits.REQUEST_HISTORY)
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        events = np.repeat(ends - indptr[1:], lengths) + np.arange(indptr[-1])
        stored = self.train[self.users.clip(0)].multiply(self.users[:, None] >= 0).tocsr()
        stored.eliminate_zeros()
        return SessionBatch(
            self.users,
            stored,
            Rows(indptr, self.items[events], self.train.shape[1]),
            None if self.times is None else self.times[events],
            self.kinds and self.kinds._replace(codes=self.kinds.codes[events]),
        )

    def check(self, model: Any, label: str) -> None:
        """Refuses a model that could not answer these cases."""
        if not (_reads_sessions(model) or _folds_in(model) or (self.users >= 0).all()):
            raise ValueError(f"{label} has lists only for its own users, and not for new sessions")

    def lists(self, model: Any, count: int) -> Ranking:
        """Each case's best items."""
        count = min(count, self.train.shape[1])
        batches = (self.take(block).batch() for block in even_blocks(len(self), _CASES_AT_ONCE))
        parts = [_lists_after(model, batch, count, self.include_seen) for batch in batches]
        ids, scores = map(np.concatenate, zip(*parts, strict=True))
        return ids, scores

    def figures(self, lists: Ranking, cutoffs: list[int]) -> Figures:
        """A figure for each sequence. Their mean is that over the cases."""
        columns, is_known = self.train.shape[1], self.targets >= 0
        targets = np.where(is_known, self.targets, columns).astype(np.int32)
        wanted = Rows(np.arange(len(self) + 1), targets, columns + 1)
        figures = {}
        for name, values in figures_of_lists([(lists, wanted)], columns, cutoffs).items():
            if name.startswith("coverage"):
                figures[name] = values
                continue
            figures[name] = _by_sequence(values, self.sequences)
            if is_known.any() and not is_known.all():
                of_known = _by_sequence(values[is_known], self.sequences[is_known])
                figures[name + KNOWN_ITEMS] = of_known
        return figures


def _by_sequence(values: NDArray, sequences: NDArray) -> NDArray:
    """Figures with the cases' mean, whose spread allows for one sequence's cases being alike."""
    owners = np.unique(sequences, return_inverse=True)[1]
    deviations = np.bincount(owners, values - values.mean())
    return values.mean() + deviations * len(deviations) / len(values)


def _reads_sessions(model: Any) -> bool:
    return isinstance(model, HybridRIR) or hasattr(model, "top_items_after_each")


def _folds_in(model: Any) -> bool:
    return hasattr(model, "partial_fit_users") and capabilities_of(model).folds_in


def _lists_after(model: Any, batch: SessionBatch, count: int, include_seen: bool) -> Ranking:
    if _reads_sessions(model):
        reader = HybridRanker(model) if isinstance(model, HybridRIR) else model
        return reader.top_items_after_each(batch, count, include_seen)
    rows = batch.rows().to_scipy()
    if _folds_in(model):
        return model.recommend(
            np.arange(len(batch.users)), rows, count, not include_seen, recalculate_user=True
        )
    return model.recommend(batch.users, rows, count, not include_seen)

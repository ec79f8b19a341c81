"""Held-out events that are predicted one by one, each from all that came before it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .. import limits
from ..arrays.rows import Rows
from ..data.kinds import Kinds
from ..models.sessions import SessionBatch
from ..runtime.threads import even_blocks
from ..search.index import Ranking
from .cases import CASES_AT_ONCE, by_person, lists_after, stored_rows
from .metrics import Figures, figures_of_lists

KNOWN_ITEMS = " known items"  # after a metric's name: without the targets that training lacks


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
    people: NDArray[np.int32]  # the user or the session that it is from
    spans: NDArray[np.int64]  # [cases, 2]: its history among those events
    targets: NDArray[np.int32]  # -1 for an item that training lacks

    def __len__(self) -> int:
        return len(self.targets)

    def take(self, cases: NDArray | slice) -> "NextEvents":
        names = "users", "people", "spans", "targets"
        return replace(self, **{name: getattr(self, name)[cases] for name in names})

    def batch(self) -> SessionBatch:
        ends = self.spans[:, 1]
        lengths = np.minimum(ends - self.spans[:, 0], limits.REQUEST_HISTORY)
        indptr = np.concatenate([[0], np.cumsum(lengths)])
        events = np.repeat(ends - indptr[1:], lengths) + np.arange(indptr[-1])
        return SessionBatch(
            self.users,
            stored_rows(self.train, self.users),
            Rows(indptr, self.items[events], self.train.shape[1]),
            None if self.times is None else self.times[events],
            self.kinds and self.kinds._replace(codes=self.kinds.codes[events]),
        )

    @property
    def wanted(self) -> Rows:
        """Each case's target. One that training lacks has a column of its own."""
        columns = self.train.shape[1]
        targets = np.where(self.targets >= 0, self.targets, columns).astype(np.int32)
        return Rows(np.arange(len(self) + 1), targets, columns + 1)

    def describe(self) -> str:
        lacking = f"{(self.targets < 0).sum():,} of them with an item that training lacks"
        return f"{len(self):,} cases, {lacking}"

    def lists(self, model: Any, count: int) -> Ranking:
        """Each case's best items."""
        count = min(count, self.train.shape[1])
        batches = (self.take(block).batch() for block in even_blocks(len(self), CASES_AT_ONCE))
        parts = [lists_after(model, batch, count, self.include_seen) for batch in batches]
        ids, scores = map(np.concatenate, zip(*parts, strict=True))
        return ids, scores

    def figures(self, lists: Ranking, cutoffs: list[int]) -> Figures:
        """A figure for each sequence. Their mean is that over the cases."""
        columns, is_known = self.train.shape[1], self.targets >= 0
        figures = {}
        for name, values in figures_of_lists([(lists, self.wanted)], columns, cutoffs).items():
            if name.startswith("coverage"):
                figures[name] = values
                continue
            figures[name] = by_person(values, self.people)
            if is_known.any() and not is_known.all():
                of_known = by_person(values[is_known], self.people[is_known])
                figures[name + KNOWN_ITEMS] = of_known
        return figures

"""What a shop would try for a cart: plain counts of the items that share orders."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import identity

from ...arrays.rows import Rows, SparseMatrix
from ...data.events import Events
from ...data.kinds import Kinds, chosen_target
from ...data.orders import Orders
from ...models.sessions import SessionBatch
from ...models.trainer import Callback
from ...settings import Check, Range, number, optional, setting, whole
from .personal import Personal, as_rows, weight_rows


@dataclass(eq=False, kw_only=True)
class CoOccurrence(Personal):
    """A baseline that sums, over a cart's items, a scaled count of the orders that each shares."""

    power: float = setting(
        0.5,
        number(0, 1),
        "Of a candidate's orders in the divisor: 0 gives a conditional chance, and 0.5 a cosine.",
        Range(0, 0.6, 0.5),
    )
    neighbours: int = setting(500, whole(1), "Kept for each item.")
    target: str | None = setting(
        None, optional(Check("a kind of event", str.__str__)), "The kind that makes orders."
    )

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = False,
        callback: Callback | None = None,
        events: Events | None = None,
    ) -> None:
        if events is None or (events.times is None and events.order_ids is None):
            raise ValueError("co-occurrence counts orders, which need ids or times")
        names = () if events.kinds is None else Kinds.from_names(events.kinds).names
        lines = Orders.from_events(events, chosen_target(names, self.target)).items
        lines = replace(lines, values=np.ones(len(lines.indices), np.float32))
        holders, itself = lines.transposed(), weight_rows(identity(lines.columns, format="csr"))
        counts = holders.counts.astype(np.float32)
        divisors = counts ** (1 - self.power), counts**self.power, 0.0
        kept = min(self.neighbours, lines.columns)
        nearest = self._best_of_product(holders, lines, kept, itself, divisors=divisors)
        self._table = as_rows(nearest, lines.columns)
        super().fit(user_items, show_progress, callback, events)

    def _weights(self, sessions: SessionBatch) -> Rows:
        return weight_rows(sessions.counts().sign())

"""A fitted hybrid, and its serialised state."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.state import State, checked_array, checked_offsets
from ..history.histories import Clock, Histories
from ..history.pasts import Pasts
from ..models.float_space import FloatSpace
from ..models.space import SIDES, Cache
from ..models.states import FloatState
from .content.descriptions import Content
from .content.state import content_in, serialised_content
from .heads import Heads, ListKind, heads_in, horizons_of, serialised_heads
from .neighbours import Neighbours
from .orders.state import OrderState


@dataclass(frozen=True, eq=False)
class HybridState:
    """All that a fitted hybrid is. A change makes a new one."""

    taste: FloatState
    pasts: Pasts
    neighbours: Neighbours
    kinds: list[str]
    heads: Heads
    content: Content | None = None
    orders: OrderState | None = None
    has_alternatives: bool = False  # by the content; files from before that have the taste's
    cache: Cache = field(default_factory=Cache)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only pickles of release 0.1 hold a state itself, whose weights have no names."""
        if "weights" in attributes:
            stored = {"blend_weights": attributes.pop("weights")}
            if content := attributes["content"]:
                stored |= {"features": True, "content_biases": vars(content).pop("biases")}
            attributes["heads"] = heads_in(stored, attributes["kinds"])
            attributes["neighbours"] = Neighbours(attributes.pop("table"))
        vars(self).update(attributes)

    def list_kind(self, horizon: str, include_seen: bool) -> ListKind:
        """The head that serves such a list, which is the other horizon's if there is only that."""
        kind = ListKind(horizon, bool(include_seen))
        return kind if kind in self.heads else kind._replace(horizon=horizons_of(self.heads)[0])

    def changed(self, taste: FloatState, users: NDArray, histories: Histories) -> "HybridState":
        """A state with this taste and these users' histories. New items have no neighbours."""
        count = len(taste.rows("item"))
        pasts, grown = self.pasts.replacing(users, histories, count), self.neighbours.grown(count)
        orders = self.orders and self.orders.grown(count)
        return replace(
            self, taste=taste, pasts=pasts, neighbours=grown, orders=orders, cache=Cache()
        )

    def with_cold_placed(self, items: NDArray) -> "HybridState":
        """Places the cold-start items among these, after a fold-in or a new description."""
        if (content := self.content) is None:
            return self
        items = items[items < len(content)]
        if not len(items := items[content.cold[items]].astype(np.int32)):
            return self
        counts = self.taste.facts_for("item").item_counts[items]
        factors = content.placed(items, self.taste.rows("item")[items], counts)
        taste = FloatSpace(self.taste, np.float32, 1).with_rows("item", items, factors)
        return replace(self, taste=taste, cache=Cache())

    def with_content(self, content: Content, items: NDArray) -> "HybridState":
        """A state with a content that describes these items anew, and may add items."""
        facts, factors = self.taste.facts_for("item"), self.taste.factors("item")
        more = (0, max(len(content) - len(factors), 0))
        facts = facts._replace(item_counts=np.pad(facts.item_counts, more))
        taste = replace(self.taste.assigning("item", np.pad(factors, (more, (0, 0)))), facts=facts)
        grown = self.changed(taste, items[:0], self.pasts.take(items[:0]))
        were_cold = np.zeros(len(content), bool)
        if self.content:
            were_cold[: len(self.content)] = self.content.cold
        # What events have said of a cold item is mixed in already, until its next one.
        unplaced = ~were_cold[items] | (facts.item_counts[items] == 0)
        return replace(grown, content=content).with_cold_placed(items[unplaced])

    def with_users(self, kept: NDArray, item_counts: NDArray) -> "HybridState":
        """A state with only these users."""
        taste = self.taste.with_users(kept, item_counts)
        pasts = self.pasts.with_users(kept, len(item_counts))
        return replace(self, taste=taste, pasts=pasts, cache=Cache())

    def serialised(self) -> State:
        histories = self.pasts.whole
        content = serialised_content(self.content) if self.content else {}
        return (
            self.taste.serialised(np.float32)
            | content
            | serialised_heads(self.heads, self.kinds, bool(self.content))
            | self.neighbours.serialised()
            | ({"trend_sums": self.pasts.trend_sums} if self.pasts.has_absent_users else {})
            | (self.orders.serialised() if self.orders else {})
            | {
                "kinds": self.kinds,
                "has_alternatives": self.has_alternatives,
                "clock": np.array(histories.clock),
                **{
                    f"history_{name}": getattr(histories, name)
                    for name in ("indptr", "items", "times", "counts")
                },
            }
        )

    @classmethod
    def from_serialised(cls, state: State) -> "HybridState | None":
        if (taste := FloatState.from_serialised(state)) is None:
            return None
        (users, items), kinds = (len(taste.factors(side)) for side in SIDES), state.get("kinds")
        if not (taste.facts and isinstance(kinds, list) and all(isinstance(k, str) for k in kinds)):
            raise ValueError("the model file's header is damaged: it lacks the hybrid's part")
        indptr, had = checked_offsets(state, "history_indptr", "history_items", users, items)
        histories = Histories(
            indptr,
            had,
            checked_array(state, "history_times", np.float64, len(had)),
            checked_array(state, "history_counts", np.float32, len(had), 2 + len(kinds)),
            Clock(*checked_array(state, "clock", np.float64, 2).tolist()),
        )
        if min(histories.counts.min(initial=0), histories.clock.unit) < 0:
            raise ValueError("the model file is damaged: it has a negative count")
        neighbours, heads = Neighbours.from_serialised(state, items), heads_in(state, kinds)
        factors = taste.factors("item").shape[1]
        content = content_in(state, items, factors) if "features" in state else None
        orders = (
            OrderState.from_serialised(state, items, len(kinds))
            if "cart_weights" in state
            else None
        )
        trend_sums = None
        if "trend_sums" in state:
            trend_sums = checked_array(state, "trend_sums", np.float64, 2, items).clip(0)
        pasts, has_alternatives = (
            Pasts.from_histories(histories, items, trend_sums),
            state.get("has_alternatives") is True,
        )
        return cls(taste, pasts, neighbours, kinds, heads, content, orders, has_alternatives)

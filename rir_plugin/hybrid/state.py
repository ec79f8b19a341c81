"""A fitted hybrid, its plain form, and ranking by it."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.patched import Matrix
from ..arrays.rows import Rows
from ..arrays.state import State, checked_array
from ..history.histories import Clock, Histories, Log
from ..history.pasts import Pasts
from ..kernels.arguments import UserQueries
from ..models.float_space import FloatSpace
from ..models.space import SIDES, Cache, Lookup, Side
from ..models.states import FloatState
from . import scoring
from .content.descriptions import PERSONAL, Content
from .content.state import content_in, serialised_content
from .index import BlendIndex
from .signals import declared, in_declared_order, stored_names

CONTENT_PARTS = ("shared words", "predicted taste", "predicted sales")


@dataclass(frozen=True, eq=False)
class HybridState:
    """All that a fitted hybrid is. A change makes a new one."""

    taste: FloatState
    pasts: Pasts
    table: Rows
    kinds: list[str]
    weights: NDArray[np.float64]  # [2, signals]: for unseen items, and with repeats
    content: Content | None = None
    cache: Cache = field(default_factory=Cache)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Only pickles of release 0.1 hold a state itself, whose weights have no names."""
        kinds = attributes["kinds"]
        weights = in_declared_order(attributes["weights"], stored_names(None, kinds), kinds)
        vars(self).update(attributes, weights=weights)

    def changed(self, taste: FloatState, users: NDArray, histories: Histories) -> "HybridState":
        """A state with this taste and these users' histories. New items have no neighbours."""
        count = len(taste.rows("item"))
        pasts, table = self.pasts.replacing(users, histories, count), self.table.squared(count)
        return replace(self, taste=taste, pasts=pasts, table=table, cache=Cache())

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
        """A state with only these users, whose histories give the trends again."""
        taste = self.taste.with_users(kept, item_counts)
        pasts = Pasts.from_histories(self.pasts.take(kept), len(item_counts))
        return replace(self, taste=taste, pasts=pasts, cache=Cache())

    def serialised(self) -> State:
        histories, table = self.pasts.whole, self.table
        content = serialised_content(self.content) if self.content else {}
        return (
            self.taste.serialised(np.float32)
            | content
            | {
                "kinds": self.kinds,
                "clock": np.array(histories.clock),
                "signals": [signal.name for signal in declared(self.kinds)],
                "blend_weights": self.weights,
                **{
                    f"history_{name}": getattr(histories, name)
                    for name in ("indptr", "items", "times", "counts")
                },
                **{
                    f"table_{name}": getattr(table, name)
                    for name in ("indptr", "indices", "values")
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
        indptr, had = _checked_rows(state, "history_indptr", "history_items", users, items)
        histories = Histories(
            indptr,
            had,
            checked_array(state, "history_times", np.float64, len(had)),
            checked_array(state, "history_counts", np.float32, len(had), 2 + len(kinds)),
            Clock(*checked_array(state, "clock", np.float64, 2).tolist()),
        )
        indptr, near = _checked_rows(state, "table_indptr", "table_indices", items, items)
        values = checked_array(state, "table_values", np.float32, len(near))
        if min(values.min(initial=0), histories.counts.min(initial=0), histories.clock.unit) < 0:
            raise ValueError("the model file is damaged: it has a negative count")
        names = state.get("signals")
        if not (names is None or (isinstance(names, list) and all(type(n) is str for n in names))):
            raise ValueError("the model file's header is damaged: signals is no list of names")
        names = stored_names(names, kinds)
        weights = checked_array(state, "blend_weights", np.float64, 2, len(names))
        weights = in_declared_order(weights, names, kinds)
        factors = taste.factors("item").shape[1]
        content = content_in(state, items, factors) if "features" in state else None
        table = Rows(indptr, near, items, values)
        return cls(taste, Pasts.from_histories(histories, items), table, kinds, weights, content)


def _checked_rows(
    state: State, offsets: str, ids: str, rows: int, columns: int
) -> tuple[NDArray, NDArray]:
    indptr = checked_array(state, offsets, np.int64, rows + 1)
    indices = checked_array(state, ids, np.int32, int(indptr[-1]))
    if indptr[0] or (np.diff(indptr) < 0).any() or indices.max(initial=0) >= columns:
        raise ValueError(f"the model file is damaged: {ids} does not fit its rows and columns")
    return indptr, indices


@dataclass(frozen=True)
class _Gathering:
    """Stands for all users as UserQueries, which would take long to make after each update."""

    tastes: Matrix
    pasts: Pasts
    dtype = UserQueries.dtype

    def __len__(self) -> int:
        return len(self.tastes)

    def __getitem__(self, chosen: int | NDArray) -> UserQueries:
        users = np.atleast_1d(chosen)
        return scoring.user_queries(self.tastes[users], self.pasts.take(users))


@dataclass
class BlendSpace:
    """A view of a hybrid's state that ranks items, with or without the seen ones."""

    state: HybridState
    taste: FloatSpace
    include_seen: bool

    @property
    def threads(self) -> int:
        return self.taste.threads

    @property
    def weights(self) -> NDArray[np.float64]:
        return self.state.weights[int(self.include_seen)]

    @property
    def bias(self) -> float:
        content = self.state.content
        return content.biases.item(int(self.include_seen)) if content else 0.0

    def parts(self, users: UserQueries, ids: NDArray[np.int32]) -> NDArray[np.float32]:
        """The scores' parts as [users, listed, parts]: weighted signals, then CONTENT_PARTS."""
        scorer, content = self.scorer(), self.state.content
        parts = scorer.signal_values(users, ids, self.threads) * self.weights.astype(np.float32)
        if content is None:
            return parts
        added = np.pad(
            content.added(self.bias, scorer.counts), (0, len(scorer.counts) - len(content))
        )
        of_content = scorer.content_values(users, ids, self.threads) * content.weights
        of_content *= content.newness(scorer.counts)[ids][..., None]
        of_content = of_content[..., 0], of_content[..., 1:PERSONAL].sum(axis=-1), added[ids]
        return np.dstack([parts, *of_content]).astype(np.float32)

    def count(self, side: Side) -> int:
        return self.taste.count(side)

    def scorer(self) -> scoring.Scorer:
        def build() -> scoring.Scorer:
            counts = state.taste.facts_for("item").item_counts
            geometry = state.taste.cache.get(
                "geometry",
                ("item",),
                lambda: scoring.Geometry.from_factors(
                    self.taste.factors("item"), counts, self.threads, state.content
                ),
            )
            return scoring.Scorer(geometry, counts, state.pasts, state.table, state.content)

        state = self.state
        return state.cache.get("scorer", (), build)

    def stored(self, side: Side, ids: NDArray | slice) -> UserQueries:
        return self.lookup().queries[ids]

    def folded_in(self, side: Side, histories: Rows) -> UserQueries:
        """Queries from rows. A row has no order, so its items count as just had, lowest last."""
        clock, kinds = self.state.pasts.clock, len(self.state.kinds)
        log = Log.from_pairs(histories.owners()[::-1], histories.indices[::-1], clock.present)
        return self.queries_for(histories, Histories.from_log(log, len(histories), kinds, clock))

    def queries_for(self, rows: Rows, histories: Histories) -> UserQueries:
        """Queries for people who are not in the model, or not as they are there."""
        return scoring.user_queries(self.taste.folded_in("user", rows), histories)

    def ranking_index(self) -> BlendIndex:
        return self.state.cache.get(
            f"index {self.include_seen}", (), lambda: self.scorer().index(self.weights, self.bias)
        )

    def lookup(self) -> Lookup:
        def build() -> Lookup:
            users = state.cache.get("users", (), every_user)
            return Lookup(self.ranking_index().find, users, self.count("item"))

        def every_user() -> UserQueries | _Gathering:
            if state.pasts.is_whole:
                return scoring.user_queries(self.taste.factors("user"), state.pasts.whole)
            return _Gathering(self.taste.rows("user"), state.pasts)

        state = self.state
        return state.cache.get(f"lookup {self.include_seen}", (), build)

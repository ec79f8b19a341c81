"""Lists and scores for users whom a model does not hold."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows, checked_rows
from ...history.histories import Histories
from ...kernels.arguments import UserQueries
from ...models.float_space import FloatSpace
from ...runtime.threads import even_blocks
from ...search.index import Filter, Ranking
from ..scoring import user_queries
from ..space import BlendSpace
from ..state import HybridState
from ..task import training_log
from .merging import Merged

_SCORES_AT_ONCE = 1 << 18


class Visitors(NamedTuple):
    """Some users' queries, and the head that ranks for them."""

    space: BlendSpace
    queries: UserQueries
    barred: Rows | None

    @classmethod
    def from_merged(
        cls,
        state: HybridState,
        merged: Merged,
        tastes: NDArray,
        horizon: str,
        include_seen: bool,
        threads: int,
    ) -> "Visitors":
        target = (merged.events.origin or {})["target"]
        log = training_log(merged.rows, merged.events, state.kinds, target, None)[0]
        histories = Histories.from_log(log, len(state.kinds), state.pasts.clock)
        taste = FloatSpace(state.taste, np.float32, threads)
        space = BlendSpace(state, taste, state.list_kind(horizon, include_seen))
        barred = None if include_seen else checked_rows(merged.pairs.seen, "the seen items")
        return cls(space, user_queries(tastes, histories), barred)

    def best(self, count: int) -> Ranking:
        """Each one's best items, with -1 where too few are left."""
        index = self.space.ranking_index()
        among = Filter(excluded=self.barred)
        return index.search(self.queries, min(count, len(index)), among, self.space.threads)

    def scores(self, asked: Rows) -> NDArray[np.float32]:
        """The score of each entry, in a row of items for each user."""
        scores = np.empty(len(asked.indices), np.float32)
        widths = np.where(asked.counts, 1 << np.frexp(asked.counts - 1)[1].astype(np.int64), 0)
        for width in np.unique(widths[widths > 0]).tolist():
            alike = np.flatnonzero(widths == width)
            for block in even_blocks(len(alike), max(1, _SCORES_AT_ONCE // width)):
                users = alike[block]
                places = asked.indptr[users, None] + np.arange(width)
                places = np.minimum(places, asked.indptr[users + 1, None] - 1)  # repeats the last
                parts = self.space.parts(self.queries[users], asked.indices[places])
                scores[places] = np.einsum("uis->ui", parts)
        return scores

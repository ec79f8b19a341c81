"""The signals of the whole log before a cut, for the sampled users to learn from."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rir_plugin.arrays.rows import Rows
from rir_plugin.history.histories import Histories
from rir_plugin.history.pasts import trends_from_sums
from rir_plugin.hybrid.cuts import Cut, Pairs, items_of, queries_of
from rir_plugin.hybrid.scoring import Geometry, Scorer
from rir_plugin.hybrid.shards.shard import Shard
from rir_plugin.hybrid.task import Task
from rir_plugin.solvers.fold_in import UserFoldIn

from .blocks import Shared
from .counting import Counting
from .taste import ClusterTaste


@dataclass(frozen=True)
class ClusterCutter:
    """A Cutter for a task that has only a sample of the users.

    Weights that were learnt on the sample's own tables would suit a far sparser log.
    """

    task: Task
    keys: NDArray[np.uint64]  # of its users
    counting: Counting
    taste: ClusterTaste

    def cut(
        self,
        pairs: Pairs,
        users: NDArray,
        epochs: int,
        meanwhile: Callable[[], object],
        has_sessions: bool,
    ) -> Cut:
        meanwhile()
        task, clock = self.task, pairs.moment.clock
        earlier = replace(self.counting, shards=self.counting.shards.map(self._before(pairs)))
        counts, theirs = (
            earlier.counts(task.settings, clock),
            items_of(task, pairs, users, has_sessions),
        )
        neighbours = earlier.neighbours(task.settings, counts, theirs, has_sessions)
        taste = self.taste.at_cut(earlier.shards, epochs)
        folding = UserFoldIn(taste.objective, taste.factors, taste.counts, task.threads)
        tastes = folding.solve(pairs.seen.take(users), task.threads).factors
        log = task.log.where(pairs.is_earlier).take(users)
        queries = queries_of(task, users, tastes, Histories.from_log(log, len(task.kinds), clock))
        geometry = Geometry.from_factors(taste.factors, taste.counts, task.threads)
        trends = trends_from_sums(counts.trend_sums, clock)
        return Cut(pairs, Scorer(geometry, counts.users, trends, neighbours), queries, None)

    def _before(self, pairs: Pairs) -> Callable[[Shard], Shard]:
        """What cuts a shard: by time, but for the sampled users, whose events are marked."""
        by_key, log, time = np.argsort(self.keys), self.task.log, pairs.moment.time
        marks = Rows(log.indptr, log.items, 0, pairs.is_earlier).take(by_key)
        context = self.counting.shards.frame.sparkSession.sparkContext
        shared = Shared(context, (self.keys[by_key], marks))

        def before(shard: Shard) -> Shard:
            (keys, marks), is_earlier = shared.value, shard.log.times < time
            places = keys.searchsorted(shard.keys).clip(max=len(keys) - 1)
            is_sampled = keys[places] == shard.keys
            is_earlier[shard.log.for_each_event(is_sampled)] = marks.take(places[is_sampled]).values
            return shard.where(is_earlier)

        return before

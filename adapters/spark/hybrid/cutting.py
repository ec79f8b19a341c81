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
        of_sessions: NDArray[np.int32] | None,
    ) -> Cut:
        meanwhile()
        task, clock = self.task, pairs.moment.clock
        theirs, by_key = items_of(pairs, users, of_sessions), np.argsort(self.keys)
        marks = Rows(task.log.indptr, task.log.items, 0, pairs.is_earlier).take(by_key)
        shards, time = self.counting.shards, pairs.moment.time
        with Shared(shards.frame.sparkSession.sparkContext, (self.keys[by_key], marks)) as shared:
            shards = shards.map(lambda shard: _before(shard, time, *shared.value))
            earlier = replace(self.counting, shards=shards)
            counts = earlier.counts(task.settings, clock)
            neighbours = earlier.neighbours(task.settings, counts, theirs, of_sessions is not None)
            taste = self.taste.at_cut(shards, epochs)
        folding = UserFoldIn(taste.objective, taste.factors, taste.counts, task.threads)
        tastes = folding.solve(pairs.seen.take(users), task.threads).factors
        log = task.log.where(pairs.is_earlier).take(users)
        queries = queries_of(task, users, tastes, Histories.from_log(log, len(task.kinds), clock))
        geometry = Geometry.from_factors(taste.factors, taste.counts, task.threads)
        trends = trends_from_sums(counts.trend_sums, clock)
        return Cut(pairs, Scorer(geometry, counts.users, trends, neighbours), queries, None)


def _before(shard: Shard, time: float, keys: NDArray, marks: Rows) -> Shard:
    """Cuts a shard by time. The sampled users, who have these increasing keys, go by marks."""
    is_earlier, places = (
        shard.log.times < time,
        keys.searchsorted(shard.keys).clip(max=len(keys) - 1),
    )
    is_sampled = keys[places] == shard.keys
    is_earlier[shard.log.for_each_event(is_sampled)] = marks.take(places[is_sampled]).values
    return shard.where(is_earlier)

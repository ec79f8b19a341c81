"""Learns a head for the coming days, from one period after another."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..kernels.arguments import UserQueries
from ..search.index import Filter
from .heads import PERIOD, Head, ListKind
from .lists import SampledLists, sampled_lists
from .scoring import Scorer, Screening
from .second_stage import Plan, with_second_stage
from .settings import SECOND_STAGE
from .task import Task
from .weights import CANDIDATES, Lists, descend, hits_among, ideal_gains, with_hits

MOST_USERS, _MOST_HITS = 4000, 2500  # in one round
_FIRST_USERS = 1500  # in the first of two rounds on one period
_EDGES, _ENOUGH_HITS = (0, 128, 500, 1000, 1500, 2000, 3000, MOST_USERS), 4000
_SCREENING = Screening(CANDIDATES, screened=400)
_STEPS, _EARLY_STEPS = 4, 2
_OF_EARLIER = 0.5  # what a period counts, over the one after it
_SAMPLES = 2  # of each list, since there are few
_SAMPLED_HITS = 8  # of one list
_PLAN = Plan(hidden=16, epochs=7)


class Period(NamedTuple):
    """The signals before a cut, and what users went on to take."""

    scorer: Scorer
    users: UserQueries
    later: Rows
    seen: Rows | None  # to leave out of their lists


class PeriodFit:
    """Fits the weights in rounds, each of which adds the lists that they give so far.

    It keeps nothing else of a period. Only a list of unseen items gets a second stage.
    """

    def __init__(self, task: Task, include_seen: bool, generator: np.random.Generator) -> None:
        kind = ListKind(PERIOD, include_seen)
        prior, self._inputs = task.prior(kind), task.inputs(kind)
        self._used = np.flatnonzero(self._inputs.signals & ~np.isnan(prior))
        self._prior, self.weights = prior[self._used], np.zeros(len(prior))
        self.weights[self._used] = self._prior
        self._generator, self._threads = generator, task.threads
        self._has_second_stage = not (include_seen or task.leaves_out(SECOND_STAGE))
        self._rounds: list[Lists] = []
        self._samples: list[SampledLists] = []

    def learn(self, period: Period, is_last: bool) -> None:
        is_only = is_last and not self._rounds
        self._rounds = [lists._replace(ideals=lists.ideals / _OF_EARLIER) for lists in self._rounds]
        if is_only:
            self._round(period, _EARLY_STEPS, _FIRST_USERS)
        self._round(period, _STEPS if is_last else _EARLY_STEPS, MOST_USERS)

    def head(self) -> Head:
        if not self._samples:
            return Head(self.weights)
        lists = SampledLists._make(map(np.concatenate, zip(*self._samples, strict=True)))
        return with_second_stage(
            lists, self.weights, self._inputs, _PLAN, self._generator, self._threads
        )

    def _round(self, period: Period, steps: int, most_users: int) -> None:
        scorer, queries, later, _ = period
        users, ids = self._lists_with_hits(period, most_users)
        if not len(users):
            return
        if self._has_second_stage:
            worth = hits_among(users, ids, later) / ideal_gains(later.counts[users])[:, None]
            sampling = _SAMPLED_HITS, self._generator, self._threads, _SAMPLES
            self._samples.append(
                sampled_lists(scorer, queries[users], users, ids, worth, *sampling)
            )
        users, ids = with_hits(users, ids, later, _MOST_HITS)
        values = scorer.inputs(queries[users], ids, self._threads)[0].take(self._used, axis=2)
        self._rounds.append(Lists.from_signals(values, ids, later.take(users)))
        self.weights[self._used] = descend(
            self._rounds, self.weights[self._used], self._prior, steps, self._threads
        )

    def _lists_with_hits(
        self, period: Period, most_users: int
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Some users who have a hit among their candidates, and those candidates."""
        scorer, queries, later, seen = period
        users = self._generator.permutation(np.flatnonzero(later.counts))[:most_users].astype(
            np.int32
        )
        parts, hits = [(users[:0], np.empty((0, CANDIDATES), np.int32))], 0
        for block in map(slice, _EDGES, _EDGES[1:]):
            if not len(users[block]):
                break
            asked, barred = queries[users[block]], None if seen is None else seen.take(users[block])
            if block.start:
                rows = barred, later.take(users[block])
                ids = scorer.candidates(self.weights, asked, *rows, _SCREENING, self._threads)
            else:  # exact, so that weights which would lift the tail are seen to do so
                index = scorer.index(Head(self.weights), threads=self._threads)
                ids = index.search(asked, CANDIDATES, Filter(excluded=barred), self._threads)[0]
            is_hit = hits_among(users[block], ids, later)
            parts.append((users[block][is_hit.any(axis=1)], ids[is_hit.any(axis=1)]))
            if (hits := hits + is_hit.sum()) >= _ENOUGH_HITS:
                break
        users, ids = map(np.concatenate, zip(*parts, strict=True))
        return users, ids

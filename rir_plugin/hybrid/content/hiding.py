"""Hides some items from a trial fit, so that their descriptions have to stand in for them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...features.encoder import Block, Coder
from ...history.pasts import trends_of
from ...kernels.arguments import UserQueries
from ...solvers.fold_in import UserFoldIn
from .. import scoring
from ..parts import Parts, Taste
from .descriptions import Content
from .weights import some_users

_HIDDEN_SHARE = 0.2
_FEW_UNUSED = 1000  # items with only a description, which every search of a fit may score


class Features(NamedTuple):
    """The encoded item table, with a row for each column of the matrix and perhaps more."""

    coders: list[Coder]
    blocks: list[Block]

    def content(self, taste: Taste, hidden: NDArray | bool = False) -> tuple[Content, NDArray]:
        """Fits the content. Returns it, with the count of users that each item taught with."""
        counts = taste.counts
        counts = np.pad(counts, (0, self.blocks[0].shape[0] - len(counts))) * np.logical_not(hidden)
        return Content.fitted(*self, taste.factors, counts), counts


def with_hidden_items(
    parts: Parts, features: Features, generator: np.random.Generator
) -> tuple[scoring.Scorer, scoring.Scorer | None, NDArray[np.bool_] | None]:
    """The two scorers of a Trial and, with times, the items that had no events anyway."""
    (taste, histories, neighbours), total = parts, features.blocks[0].shape[0]
    table = neighbours.table
    described, users = features.content(taste, generator.random(total) < _HIDDEN_SHARE)

    def scorer_of(count: int) -> scoring.Scorer:
        content, counts = described.of_first(count), users[:count]
        factors = np.pad(taste.factors, ((0, count - len(table)), (0, 0)))
        geometry = scoring.Geometry.from_factors(factors, counts, taste.threads, content)
        trends = trends_of(histories.items, histories.times, count, histories.clock)
        return scoring.Scorer(geometry, counts, trends, neighbours.grown(count), content)

    count = total if total - len(table) <= max(_FEW_UNUSED, len(table) // 5) else len(table)
    really_new = np.pad(taste.counts, (0, count - len(table))) == 0
    whole = None if count == total else scorer_of(total)
    return scorer_of(count), whole, really_new if histories.clock.unit else None


def without_cold_items(
    rows: Rows, earlier: Rows, parts: Parts, cold: scoring.Scorer, generator: np.random.Generator
) -> tuple[Rows, UserQueries]:
    """Some users' pairs with cold-start items, and their queries without those pairs."""
    taste = parts.taste
    is_cold = cold.counts[rows.indices] == 0
    users = some_users(rows.where(is_cold & (earlier.counts[rows.owners()] > 0)), generator)
    user_rows = rows.take(users)
    is_cold = cold.counts[user_rows.indices] == 0
    kept = user_rows.where(
        ~is_cold & earlier.take(users).holds(user_rows.owners(), user_rows.indices)
    )
    items = np.ascontiguousarray(taste.factors)
    fold_in = UserFoldIn(taste.objective, items, taste.counts, taste.threads)
    tastes = fold_in.solve(kept, taste.threads).factors
    return user_rows.where(is_cold), scoring.user_queries(
        tastes, parts.histories.take(users).matching(kept)
    )

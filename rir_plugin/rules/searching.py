"""A model's search as the rules see it, whatever the model and the kind of list."""

from collections.abc import Callable

import numpy as np

from ..search.index import FILTERED, Filter, Ranking, padded

# Gives so many items for some of the queries.
Search = Callable[[slice, int, Filter], Ranking]


def searched(search: Search, queries: slice, count: int, among: Filter, items: int) -> Ranking:
    """A row of `count` for each query, from so many items, with id -1 where they ran out."""
    most = min(count, items if among.allowed is None else len(among.allowed))
    if not most or queries.start == queries.stop:
        return no_items(queries.stop - queries.start, count)
    ids, scores = search(queries, most, among)
    ids[scores <= FILTERED] = -1
    return (ids, scores) if ids.shape[1] == count else padded((ids, scores), count, 0)


def no_items(queries: int, count: int) -> Ranking:
    return np.full((queries, count), -1, np.int32), np.zeros((queries, count), np.float32)


def stacked(rankings: list[Ranking], count: int) -> Ranking:
    """The rows of all these rankings, which may be none."""
    if len(rankings) == 1:
        return rankings[0]
    ids, scores = map(np.concatenate, zip(no_items(0, count), *rankings, strict=True))
    return ids, scores

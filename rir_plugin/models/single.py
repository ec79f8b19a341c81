"""One plain request, in a few compiled calls.

Each function gives None for anything else, such as a fault or a list that would run out of items.
The general path then answers, or names the fault.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..kernels import requests
from ..kernels.arguments import Bitmap
from ..search.index import Ranking
from ..search.pruned import bitmap_of
from .queries import put_first
from .space import RankingSpace, Side, Space

_WHOLE = frozenset({int, np.int32, np.int64, np.uint32, np.uint64})
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)
_ONES = np.ones(1 << 14, np.float32)  # the values of a row that has none


def best_items(
    space: RankingSpace[Any],
    userid: Any,
    user_items: Any,
    count: Any,
    filter_already_liked_items: bool,
    without: Any,
    recalculate: bool,
    only: Any,
) -> Ranking | None:
    """Answers a plain call of `recommend`, whose arguments it takes."""
    user = userid if type(userid) in _WHOLE else _only_one(userid)
    if user is None or type(count) not in _WHOLE or (lookup := space.lookup()) is None:
        return None
    users, items = lookup.queries, lookup.count
    if not 0 < count <= items or not (recalculate or 0 <= user < len(users)):
        return None
    seen = bitmap = None
    if (filter_already_liked_items or recalculate) and (
        seen := _plain_row(user_items, items)
    ) is None:
        return None
    if (only is not None or without is not None) and not (bitmap := _bitmap(only, without, items)):
        return None
    if recalculate and seen is not None:
        row = Rows(np.array([0, len(seen)]), seen, items, user_items.data)
        query = space.folded_in("user", row)
    else:
        query = users[user]
    shape = count if user is userid else (1, count)
    ids, scores = np.empty(shape, _INT32), np.empty(shape, users.dtype)
    filled = lookup.find(
        query, None, seen if filter_already_liked_items else None, bitmap, ids, scores
    )
    return (ids, scores) if filled else None


def for_stored_user(
    space: RankingSpace[Any], user: int, seen: NDArray | None, count: int
) -> Ranking | None:
    """Answers a Recommender, which has the seen items as an array and needs no sparse row."""
    if (lookup := space.lookup()) is None or user >= len(lookup.queries) or count > lookup.count:
        return None
    if seen is not None and not (
        seen.dtype == _INT32
        and len(seen) <= len(_ONES)
        and requests.is_plain_row(seen, _ONES, lookup.count)
    ):
        return None
    ids, scores = np.empty((1, count), _INT32), np.empty((1, count), lookup.queries.dtype)
    return (
        (ids, scores) if lookup.find(lookup.queries[user], None, seen, None, ids, scores) else None
    )


def nearest(
    space: Space[Any], side: Side, given: Any, count: Any, without: Any, only: Any
) -> Ranking | None:
    """Answers a plain call of `similar_items` or `similar_users`, whose arguments it takes."""
    row = given if type(given) in _WHOLE else _only_one(given)
    if row is None or type(count) not in _WHOLE:
        return None
    lookup = space.similarity_lookup(side)
    if lookup is None or not (0 <= row < lookup.count and 0 < count <= lookup.count):
        return None
    bitmap, lists_itself = None, True
    if only is not None or without is not None:
        if (bitmap := _bitmap(only, without, lookup.count)) is None:
            return None
        if bitmap.listed is not None:
            bitmap = bitmap._replace(listed=bitmap.listed[space.active(side)[bitmap.listed]])
        lists_itself = bitmap.bits[row >> 3] >> int(row & 7) & 1 == bitmap.wanted
    ids, scores = np.empty((1, count), _INT32), np.empty((1, count), lookup.queries.dtype)
    if not lookup.find(lookup.queries[row], None, None, bitmap, ids, scores):
        return None
    if lists_itself and ids[0, 0] == row:
        scores[0, 0] = max(scores[0, 0], 1)
    elif lists_itself:
        ids, scores = put_first(ids, scores, np.array([row], _INT32), np.ones(1))
    return (ids[0], scores[0]) if row is given else (ids, scores)


def _only_one(ids: Any) -> int | None:
    is_one = (type(ids) is list and len(ids) == 1) or getattr(ids, "shape", None) == (1,)
    return ids[0] if is_one and type(ids) in (list, np.ndarray) and type(ids[0]) in _WHOLE else None


def _plain_row(matrix: Any, most_columns: int) -> NDArray[np.int32] | None:
    if getattr(matrix, "format", None) != "csr":
        return None
    indptr, indices, values, shape = matrix.indptr, matrix.indices, matrix.data, matrix.shape
    if shape[:-1] not in ((1,), ()) or shape[-1] > most_columns or len(indptr) != 2:
        return None
    if indptr.tolist() != [0, len(indices)] or values.shape != indices.shape:
        return None
    if indices.dtype != _INT32:
        if not np.array_equal(indices, narrow := indices.astype(_INT32)):
            return None
        indices = narrow
    contiguous = indices.flags.c_contiguous and values.flags.c_contiguous
    return indices if contiguous and requests.is_plain_row(indices, values, shape[-1]) else None


def _bitmap(only: Any, without: Any, count: int) -> Bitmap | None:
    if only is not None and without is not None:
        return None
    given = without if only is None else only
    ids = np.asarray(list(given) if isinstance(given, set | frozenset) else given, order="C")
    if ids.ndim != 1 or (ids.dtype not in (_INT32, _INT64) and ids.size):
        return None
    return bitmap_of(ids, count, only is not None)

"""Where a user stands with an item: has had it, has only looked, or has said no."""

import enum

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .kinds import Meaning

Standings = NDArray[np.int8]
_LOW = 0.4  # of the scale's top: two stars of five, or four points of ten


class Standing(enum.IntEnum):
    """Where a user stands with an item, after all their events with it."""

    HAD = 0  # it trains, is a sale, and is not recommended again
    LOOKED = 1  # with no event of the target: it trains, is no sale, and may be recommended
    NEGATIVE = 2  # it does not train, is no sale, and is not recommended back


def standings_of(
    pairs: NDArray,
    meanings: NDArray[np.int8],
    values: NDArray | None,
    times: NDArray | None,
    has_target: bool,
) -> Standings:
    """Each pair's standing. `pairs` numbers each event's pair, and refunds are negative."""
    values = np.ones(len(pairs)) if values is None else values
    count = int(pairs.max(initial=-1)) + 1

    def total(events: NDArray[np.bool_], weights: NDArray | None = None) -> NDArray:
        return np.bincount(pairs[events], None if weights is None else weights[events], count)

    is_purchase, is_interest = meanings == Meaning.PURCHASE, meanings == Meaning.INTEREST
    is_bought = total(is_purchase & (values >= 0)) > 0
    standings = np.where(is_bought | (not has_target), Standing.HAD, Standing.LOOKED)
    if meanings.max(initial=0) >= Meaning.UNDO or values.min(initial=0) < 0:
        # Where no purchase is known by its name, a refund cancels whatever else there is.
        counted = is_purchase | (values < 0) | (is_interest & ~is_bought[pairs])
        is_returned = (total(values < 0) > 0) & (total(counted, values) < 1e-9)
        undoings = total(meanings == Meaning.UNDO)
        is_undone = (undoings > 0) & (undoings >= total(is_interest)) & ~is_bought
        standings[is_returned | is_undone] = Standing.NEGATIVE
        standings[_disliked(pairs, meanings, times)] = Standing.NEGATIVE
    return standings.astype(np.int8)


def _disliked(pairs: NDArray, meanings: NDArray[np.int8], times: NDArray | None) -> NDArray:
    """The pairs whose last word is a dislike. A mere look does not take one back."""
    is_dislike = meanings == Meaning.DISLIKE
    speaks = is_dislike | (meanings == Meaning.INTEREST) | (meanings == Meaning.PURCHASE)
    rows = np.flatnonzero(speaks & np.isin(pairs, pairs[is_dislike]))
    rows = rows[np.lexsort((pairs[rows],) if times is None else (times[rows], pairs[rows]))]
    last = rows[np.diff(pairs[rows], append=-1) != 0]
    return pairs[last[is_dislike[last]]]


def highest_low_rating(ratings: csr_matrix) -> float | None:
    """The highest rating that is negative feedback.

    It is None where most items are that low, as the weights of views are.
    """
    given = ratings.data > 0
    if not given.any():
        return None
    values, items = ratings.data[given], ratings.indices[given]
    bound = round(_LOW * float(np.quantile(values, 0.99, method="higher")), 9)
    margins = np.bincount(items, values - bound)[np.bincount(items) > 0]
    return bound if np.mean(margins > 0) >= 0.5 else None


def with_low_ratings(
    standings: Standings | None, values: NDArray, highest_low: float | None
) -> Standings | None:
    """The standings, with low ratings as dislikes. None stands for pairs that are all HAD."""
    if highest_low is None:
        return standings
    usual = Standing.HAD if standings is None else standings
    return np.where(values <= highest_low, Standing.NEGATIVE, usual).astype(np.int8)

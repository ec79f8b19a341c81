"""How likely each user is to buy each of their items again soon (docs/method.md)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ..arrays.rows import Rows
from ..data.events import Events
from .histories import Clock, Log

_DAY = 86_400
_SOON = 0.25  # of the log's usual gap
_LEAST_SPREAD = 0.3  # of the logarithm of a gap
_LOGISTIC = 3**0.5 / np.pi  # a logistic's scale, over its spread
_LEAST_CHANCE = 1e-6
_WEIGHT = 0.5  # beside a hybrid's score


class Due(NamedTuple):
    """For each user, their items with the logarithm of that chance."""

    rows: Rows

    @classmethod
    def from_events(cls, events: Events, target: str | None) -> "Due | None":
        """Learns the gaps between purchases. With no times there is nothing to learn."""
        log = Log.from_events(events, [] if target is None else [target], 0, target)
        log = log if target is None else log.take(log.kinds == 0)
        clock, items = Clock.from_times(log.times), len(events.item_ids)
        if not clock.unit:
            return None
        day = min(_DAY, clock.unit / 30)  # a short log has shorter days
        keys = log.users.astype(np.int64) << 32 | log.items
        order = np.argsort(keys, kind="stable")
        keys, days = keys[order], (log.times[order] - clock.present) / day
        is_first, is_last = np.diff(keys, prepend=-1) != 0, np.diff(keys, append=-1) != 0
        gaps = np.diff(days, prepend=days[0])
        is_gap = ~is_first & (gaps > 0.5)  # the lines of one visit are one purchase
        pairs, bought = (np.cumsum(is_first) - 1)[is_gap], keys[is_first].astype(np.int32)
        chances = _chances(
            bought, pairs, np.log(gaps[is_gap]), -days[is_last].clip(max=0), clock.unit / day
        )
        indptr = np.searchsorted(keys[is_first] >> 32, np.arange(len(events.user_ids) + 1))
        return cls(Rows(indptr, bought, items, np.log(chances + _LEAST_CHANCE).astype(np.float32)))

    def scores(self, user: int, items: NDArray) -> NDArray:
        """The weighted logarithm of the chance for each of these items."""
        row = self.rows.take(np.array([user]))
        places = np.searchsorted(row.indices, items)
        is_had = np.append(row.indices, -1)[places] == items
        never = np.log(_LEAST_CHANCE)
        return _WEIGHT * np.where(is_had, np.append(np.asarray(row.values), never)[places], never)

    def blended(self, user: int, items: NDArray, scores: NDArray, is_hybrid: bool) -> NDArray:
        """The scores of a list to buy again. Only a hybrid's own are on a chance's log scale."""
        return self.scores(user, items) + is_hybrid * scores


def _chances(
    items: NDArray, pairs: NDArray, gaps: NDArray, waited: NDArray, unit: float
) -> NDArray:
    """Each pair's chance of a purchase soon. `gaps` are logarithms, each of one of the `pairs`.

    A pair's next gap is log-logistic, about a mean that lies between its own and its item's. The
    user may also never come again, which grows likelier the longer they wait.
    """
    counts = np.bincount(pairs, minlength=len(items))
    usual = gaps.mean() if len(gaps) else np.log(unit)
    sums = np.bincount(pairs, gaps - usual, len(items))
    means, has_gaps = sums / counts.clip(1), counts > 0
    squares = np.bincount(pairs, (gaps - usual - means[pairs]) ** 2, len(items))
    freedom = (counts - 1).clip(0)
    within = (squares.sum() + 1) / (freedom.sum() + 2)
    returning = np.bincount(items, has_gaps)
    of_items = (np.bincount(items, means) / (returning + 2))[items]
    between = max(
        ((means - of_items)[has_gaps] ** 2 - within / counts[has_gaps]).sum()
        / max(has_gaps.sum(), 1),
        0.3,
    )
    variances = (squares + 2 * within) / (freedom + 2)
    precisions = counts / variances + 1 / between
    centres = usual + (sums / variances + of_items / between) / precisions
    scales = _LOGISTIC * np.sqrt(variances + 1 / precisions).clip(_LEAST_SPREAD)

    def outlasting(time: NDArray) -> NDArray:
        return expit((centres - np.log(time + 1e-9)) / scales)

    rates = ((returning + 5 * has_gaps.mean() + 0.01) / (np.bincount(items) + 5.02))[items]
    again = (counts + 2 * rates) / (counts + 2)
    so_far, soon = outlasting(waited), outlasting(waited + _SOON * np.exp(usual))
    return again * (so_far - soon) / (again * so_far + 1 - again)

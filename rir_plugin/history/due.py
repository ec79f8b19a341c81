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


class Gaps(NamedTuple):
    """What a whole log says of the gaps between purchases. They are logarithms of days."""

    day: float  # its length; a short log has shorter days
    present: float
    usual: float
    within: float  # the variance of one pair's gaps
    between: float  # and that of the means of one item's pairs
    of_items: NDArray  # each item's mean, less `usual`; the last is for any later item
    rates: NDArray  # the share of each item's buyers who come again, likewise


class _Pairs(NamedTuple):
    """The purchases of each pair of a user and an item."""

    keys: NDArray[np.int64]  # the user and the item, increasing
    gaps: NDArray  # of all pairs
    owners: NDArray  # the pair of each gap
    waited: NDArray  # the days since the last purchase

    @classmethod
    def from_log(cls, log: Log, present: float, day: float) -> "_Pairs":
        keys = log.users.astype(np.int64) << 32 | log.items
        order = np.argsort(keys, kind="stable")
        keys, days = keys[order], (log.times[order] - present) / day
        is_first, is_last = np.diff(keys, prepend=-1) != 0, np.diff(keys, append=-1) != 0
        gaps = np.diff(days, prepend=days[:1])
        is_gap = ~is_first & (gaps > 0.5)  # the lines of one visit are one purchase
        owners = (np.cumsum(is_first) - 1)[is_gap]
        return cls(keys[is_first], np.log(gaps[is_gap]), owners, -days[is_last].clip(max=0))

    @property
    def items(self) -> NDArray[np.int32]:
        return self.keys.astype(np.int32)

    def moments(self, usual: float) -> tuple[NDArray, NDArray, NDArray]:
        """For each pair: its number of gaps, their mean less `usual`, and their sum of squares."""
        size, gaps = len(self.keys), self.gaps - usual
        counts = np.bincount(self.owners, minlength=size)
        means = np.bincount(self.owners, gaps, size) / counts.clip(1)
        return counts, means, np.bincount(self.owners, (gaps - means[self.owners]) ** 2, size)


class Due(NamedTuple):
    """For each user, their items with the logarithm of that chance."""

    rows: Rows
    gaps: Gaps

    @classmethod
    def from_events(
        cls, events: Events, target: str | None, gaps: Gaps | None = None
    ) -> "Due | None":
        """Learns the gaps between purchases, unless they are given. That needs times."""
        log = Log.from_events(events, [] if target is None else [target], 0, target).by_time()
        log = log if target is None else log.take(log.kinds == 0)
        if gaps:
            pairs = _Pairs.from_log(log, gaps.present, gaps.day)
        elif (clock := Clock.from_times(log.times)).unit:
            pairs = _Pairs.from_log(log, clock.present, day := min(_DAY, clock.unit / 30))
            gaps = _learnt(pairs, clock, day)
        else:
            return None
        scores = np.log(_chances(pairs, gaps) + _LEAST_CHANCE).astype(np.float32)
        indptr = np.searchsorted(pairs.keys >> 32, np.arange(len(events.user_ids) + 1))
        return cls(Rows(indptr, pairs.items, len(events.item_ids), scores), gaps)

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


def _learnt(pairs: _Pairs, clock: Clock, day: float) -> Gaps:
    usual = pairs.gaps.mean() if len(pairs.gaps) else np.log(clock.unit / day)
    (counts, means, squares), items = pairs.moments(usual), pairs.items
    has_gaps, size = counts > 0, items.max() + 2
    within = (squares.sum() + 1) / ((counts - 1).clip(0).sum() + 2)
    returning = np.bincount(items, has_gaps, size)
    of_items = np.bincount(items, means, size) / (returning + 2)
    excess = (means - of_items[items])[has_gaps] ** 2 - within / counts[has_gaps]
    between = max(excess.sum() / max(has_gaps.sum(), 1), 0.3)
    rates = (returning + 5 * has_gaps.mean() + 0.01) / (np.bincount(items, None, size) + 5.02)
    return Gaps(day, clock.present, usual, within, between, of_items, rates)


def _chances(pairs: _Pairs, gaps: Gaps) -> NDArray:
    """Each pair's chance of a purchase soon.

    A pair's next gap is log-logistic, about a mean that lies between its own and its item's. The
    user may also never come again, which grows likelier the longer they wait.
    """
    counts, means, squares = pairs.moments(gaps.usual)
    of_items, rates = (part.take(pairs.items, mode="clip") for part in (gaps.of_items, gaps.rates))
    variances = (squares + 2 * gaps.within) / ((counts - 1).clip(0) + 2)
    precisions = counts / variances + 1 / gaps.between
    centres = gaps.usual + (counts * means / variances + of_items / gaps.between) / precisions
    scales = _LOGISTIC * np.sqrt(variances + 1 / precisions).clip(_LEAST_SPREAD)

    def outlasting(time: NDArray) -> NDArray:
        return expit((centres - np.log(time + 1e-9)) / scales)

    again = (counts + 2 * rates) / (counts + 2)
    so_far, soon = outlasting(pairs.waited), outlasting(pairs.waited + _SOON * np.exp(gaps.usual))
    return again * (so_far - soon) / (again * so_far + 1 - again)

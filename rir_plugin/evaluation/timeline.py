"""Training and test parts on the same ids, with counts of the test pairs that can't be judged."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..data.cuts import last_events, later_events
from ..data.events import Events, NothingLeft, events_on
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, Origin, entries_with, trained_pairs
from ..data.standing import Standing
from .cases import Cases


class Parts(NamedTuple):
    """The training part and the test part of a split, on the same ids."""

    train: csr_matrix
    test: csr_matrix  # of known users, and known items that are new to them
    seen: csr_matrix  # to leave out of rankings: as `Interactions.seen`
    unknown: int = 0  # test pairs left out, since training lacks the user or the item
    repeated: int = 0  # and since they were seen before
    past: "Timeline | None" = None  # of `train`, to split again for validation
    events: Events | None = None  # of `train`, in its rows and columns
    repeats: csr_matrix | None = None  # the test pairs that were seen before
    with_cold: csr_matrix | None = None  # `test`, with the cold users and items after the others
    item_ids: Ids | None = None
    hidden: NDArray[np.bool_] | None = None  # items of which nothing trains, on purpose
    cases: Cases | None = None  # in place of `test`, which is then empty
    cut_off: int = 0  # events after the cut, of sessions that began before it
    later: Events | None = None  # all events of the test part, on the log's ids
    target: str | None = None

    @classmethod
    def from_interactions(
        cls, train: Interactions, test: Interactions, events: Events | None = None
    ) -> "Parts":
        users, items = (
            IdMap(train.user_ids).extended(test.user_ids),
            IdMap(train.item_ids).extended(test.item_ids),
        )
        # Only what a user has had is a hit: no mere look, and no negative feedback.
        had = Interactions(entries_with(test, Standing.HAD), test.user_ids, test.item_ids)
        every = checked_rows(trained_pairs(had).matrix_on(users, items), "the test part")
        seen = train.seen
        repeated = checked_rows(seen, "the training part").holds(every.owners(), every.indices)
        known = tuple(map(slice, seen.shape))
        with_cold, repeats = (
            every.where(~repeated).to_scipy(),
            every.where(repeated).to_scipy()[known],
        )
        new = with_cold[known]
        events = None if events is None else events_on(events, train.user_ids, train.item_ids)
        return cls(
            train.liked,
            new,
            seen,
            with_cold.nnz - new.nnz,
            repeats.nnz,
            None,
            events,
            repeats,
            with_cold,
            train.item_ids,
        )

    @property
    def is_empty(self) -> bool:
        return not (self.test.nnz or self.repeated or self.cases)

    @property
    def cold(self) -> tuple[int, int]:
        """The numbers of users and items in the test part that training lacks."""
        users, items = np.subtract(
            (self.test if self.with_cold is None else self.with_cold).shape, self.test.shape
        )
        return int(users), int(items)


@dataclass(frozen=True)
class Timeline:
    """Cuts events and only then merges them, so not even an id crosses the cut."""

    events: Events
    per_user: bool
    weighting: dict[str, Any] = field(default_factory=dict)
    last_only: bool = False  # each user's last event is the test, whatever the share

    def split(self, share: float) -> Parts:
        if not self.last_only:
            return self._merged_parts(*self.events.split(share, self.per_user))
        last = last_events(self._times, self.events.users)
        return self._merged_parts(self.events.take(~last), self.events.take(last))

    def cuts(self, share: float, count: int, first: float | None = None) -> list[float]:
        """The starts of so many windows at the log's end, each with that share of the events.

        With a `first` moment, they share all that follows it.
        """
        times = self._times
        if first is not None:
            share = float(np.mean(times >= first)) / count
            if not times.min() < first <= times.max():
                start, end = (np.datetime64(int(t), "s") for t in (times.min(), times.max()))
                raise ValueError(f"the cut lies outside the log, which runs from {start} to {end}")
        elif share * count >= 1:
            raise ValueError(f"{count} windows of {share:.0%} leave no events to train on")
        moments = [
            times[later_events(times, share * n)].min(initial=times.max())
            for n in range(count, 0, -1)
        ]
        if len(set(moments)) < count:
            raise ValueError(f"the log has too few different times for {count} windows")
        return [float(moment) for moment in (moments if first is None else [first, *moments[1:]])]

    def window(self, start: float, end: float) -> Parts:
        times = self._times
        return self._merged_parts(
            self.events.take(times < start), self.events.take((times >= start) & (times < end))
        )

    @property
    def _times(self) -> np.ndarray:
        assert self.events.times is not None
        return self.events.times

    def _merged_parts(self, past: Events, future: Events) -> Parts:
        if not len(future) or not len(past):
            cause = "no user has two events" if self.last_only else "all have the same time"
            raise ValueError(f"a split by time needs later events, but {cause}")
        train = past.to_interactions(**self.weighting)
        try:
            test = merged_like(train.origin or {}, future)
        except NothingLeft as error:
            raise ValueError(f"after the cut, {error}") from None
        if (target := train.summary.get("target")) and not entries_with(test, Standing.HAD).nnz:
            raise ValueError(f"no event after the cut is of the kind {target!r}")
        parts = Parts.from_interactions(train, test, past)
        return parts._replace(past=replace(self, events=past), later=future, target=target)


def merged_like(origin: Origin, events: Events) -> Interactions:
    """Merges test events with the training part's target and bounds, but drops no id."""
    chosen = {name: origin.get(name) for name in ("target", "highest_low_rating")}
    options = {name: origin[name] for name in ("repeats", "min_value") if name in origin}
    return replace(events, origin=(events.origin or {}) | chosen).to_interactions(**options)


def has_known_pairs_later(events: Events, share: float = 0.2) -> bool:
    """Whether a cut at one moment leaves anything to judge: a known user with a known item."""
    assert events.times is not None
    later = later_events(events.times, share)
    is_known = np.isin(events.users[later], events.users[~later])
    return bool((is_known & np.isin(events.items[later], events.items[~later])).any())

"""A log as it happened: one row an event."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from ..settings import documenting
from .cuts import later_events
from .id_map import IdMap, Ids
from .interactions import Interactions, Origin, Pairs
from .kinds import Kinds, Meaning, chosen_target
from .options import Weighting
from .standing import Standing, Standings, highest_low_rating, standings_of, with_low_ratings
from .summary import Summary, describe_losses
from .weighting import (
    first_times,
    merged,
    pair_numbers,
    training_entries,
    withholding,
    without_unused_ids,
)


class NothingLeft(ValueError):
    """The error for events of which no interaction is left to train on."""

    withheld: Pairs | None = None  # their pairs


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """What users did, in the source's order, with no row merged. `read_events` makes it.

    `len` gives the number of events.

    Args:
        users: Each event's user, as a place in `user_ids`.
        items: Each event's item, as a place in `item_ids`.
        user_ids: The users' ids, as text.
        item_ids: The items' ids, as text.
        times: When each happened, in seconds since 1970, or None.
        values: Each one's rating, count or quantity, or None.
        kinds: Each one's kind as text, such as "view" or "purchase", or None.
        summary: The columns that were read, and counts of the rows that were skipped.
        are_ratings: Whether a later value replaces an earlier one, where counts would add up.
        origin: How the log was read, which an update follows.
        event_ids: A number that stands for each one's own id, with 0 for none; or None.
        order_ids: The same for the id of its order.
        guests: The lines of orders that have no user, as events of one with an empty id; or None.

    Raises:
        ValueError: If the columns differ in length, a place has no id, or a number is not finite.

    Examples:
        >>> from rir_plugin import read_events
        >>> log = {"user": ["ana", "ana", "bo"], "item": ["tea", "tea", "jam"], "time": [5, 9, 7]}
        >>> events = read_events(pd.DataFrame(log))
        >>> past, future = events.split(test_share=0.3)
        >>> past.times.tolist(), future.times.tolist()
        ([5.0, 7.0], [9.0])
        >>> events.to_interactions().matrix.toarray()
        array([[0., 2.],
               [1., 0.]])
    """

    users: NDArray[np.int32]
    items: NDArray[np.int32]
    user_ids: Ids
    item_ids: Ids
    times: NDArray[np.float64] | None = None
    values: NDArray[np.float64] | None = None
    kinds: Ids | None = None
    summary: Summary = field(default_factory=dict)
    are_ratings: bool = False
    origin: Origin | None = None
    event_ids: NDArray[np.uint32] | None = None
    order_ids: NDArray[np.uint32] | None = None
    guests: "Events | None" = None

    def __post_init__(self) -> None:
        for name, column in self._columns().items():
            if not isinstance(column, np.ndarray) or column.shape != np.shape(self.users)[:1]:
                raise ValueError(f"{name} must be a NumPy array with one value for each event")
            if name in ("times", "values") and not np.isfinite(column).all():
                raise ValueError(f"{name} must be finite")
        for side, rows, ids in (
            ("user", self.users, self.user_ids),
            ("item", self.items, self.item_ids),
        ):
            if rows.dtype.kind != "i" or (
                len(rows) and not 0 <= rows.min() <= rows.max() < len(ids)
            ):
                raise ValueError(f"{side}s must be places in {side}_ids")

    def __len__(self) -> int:
        return len(self.users)

    def __repr__(self) -> str:
        users, items = len(self.user_ids), len(self.item_ids)
        return f"<{len(self):,} events of {users:,} users and {items:,} items>"

    def take(self, rows: ArrayLike | slice) -> "Events":
        """Some of the events.

        Args:
            rows: A mask, row numbers or a slice.

        Returns:
            Those events, with the same ids and summary. If the log's start or end is cut off,
                so are the guests' events of that time.

        Raises:
            IndexError: If a row is out of range, or a mask has another length.
        """
        index: Any = rows if isinstance(rows, slice) or np.size(rows) else slice(0)
        taken = replace(self, **{name: column[index] for name, column in self._columns().items()})
        if (guests := self.guests) is None or guests.times is None or self.times is None:
            return taken
        times = self.times[index]
        first, last = times.min(initial=np.inf), times.max(initial=-np.inf)
        is_kept = (guests.times >= first) | (first == self.times.min(initial=np.inf))
        is_kept &= (guests.times <= last) | (last == self.times.max(initial=-np.inf))
        return replace(taken, guests=guests.take(is_kept) if is_kept.any() else None)

    def split(self, test_share: float = 0.2, per_user: bool = False) -> tuple["Events", "Events"]:
        """Cuts the log by time. Events of the same moment stay together.

        Args:
            test_share: About this share of the events comes after the cut.
            per_user: Cut each user's events on their own, and not all at one moment.

        Returns:
            The events before the cut and those after it, with the same ids.

        Raises:
            ValueError: If there are no times, or the share is not between 0 and 1.
        """
        if self.times is None:
            raise ValueError("a split by time needs a time column")
        later = later_events(self.times, test_share, self.users if per_user else None)
        return self.take(~later), self.take(later)

    @documenting(Weighting)
    def to_interactions(
        self, *, keep_ids: bool = False, with_times: bool = False, **weighting: Any
    ) -> Interactions:
        """Merges the events of each pair of a user and an item, and keeps those that should train.

        An event with no value counts 1, and a refund counts against its purchase. Pairs whose value
        is not above 0 don't train. Other negative feedback stays in the matrix, but not in `liked`.

        Args:
            keep_ids: Keep the users and items that have no pair left, so that the parts of a
                split share their rows and columns.
            with_times: Also give the time at which each pair first happened.
            **weighting: Any of the options below.

        Keyword Args:
            {settings}

        Returns:
            The pairs, with counts of all that was merged or dropped in their summary.

        Raises:
            ValueError: If an option is not valid, or no pair is left.
        """
        options = Weighting(**weighting)
        kinds = None if self.kinds is None else Kinds.from_names(self.kinds)
        # A part of a log keeps what was chosen for the whole.
        origin = dict(self.origin or {})
        if "target" not in origin or options.target is not None:
            origin["target"] = chosen_target(kinds.names if kinds else (), options.target)
            origin["target_is_given"] = options.target is not None
        meanings = kinds and kinds.meanings(origin["target"])
        values = signed_values(self, meanings)
        merging = options.repeats
        if merging == "auto":
            merging = "latest" if self.are_ratings else "sum"
        shape = len(self.user_ids), len(self.item_ids)
        matrix, rated_at = merged(
            self.users, self.items, values, self.times, shape, merging == "latest"
        )
        keep, dropped = training_entries(matrix, options)
        if options.min_value is not None or merging != "latest":
            origin["highest_low_rating"] = None
        elif "highest_low_rating" not in origin:
            are_ratings = self.are_ratings and not (kinds and kinds.determine(values))
            origin["highest_low_rating"] = highest_low_rating(matrix) if are_ratings else None
        standings = None
        if meanings is not None:
            standings = standings_by_kind(self, meanings, origin["target"] is not None)[1]
        interactions = Interactions(
            matrix,
            self.user_ids,
            self.item_ids,
            self.summary | {"repeats": merging, "merged_repeats": len(self) - matrix.nnz} | dropped,
            first_times(self.users, self.items, self.times)
            if with_times and self.times is not None
            else None,
            rated_at=rated_at,
            origin=origin
            | {"repeats": merging, "min_value": options.min_value, "min_count": options.min_count},
            standings=with_low_ratings(standings, matrix.data, origin["highest_low_rating"]),
            events=self,
        )
        interactions = withholding(interactions, keep)
        interactions = interactions if keep_ids else without_unused_ids(interactions)
        if not interactions.matrix.nnz:
            error = NothingLeft(
                "no interactions are left: " + describe_losses(interactions.summary)
            )
            error.withheld = interactions.withheld
            raise error
        users, items = interactions.matrix.shape
        sizes: Summary = {"users": users, "items": items, "interactions": interactions.matrix.nnz}
        if interactions.standings is not None:
            sizes["negative_interactions"] = int(
                (interactions.standings == Standing.NEGATIVE).sum()
            )
        if origin["target"] is not None:
            sizes["target"] = origin["target"]
        return replace(interactions, summary=sizes | interactions.summary)

    def to_frame(self) -> pd.DataFrame:
        """The events as a table.

        Returns:
            Columns user and item, and those of time (in seconds), value and kind that there are.
        """
        columns = {name: cells for name, cells in self._columns().items() if "_" not in name}
        columns |= {"users": self.user_ids[self.users], "items": self.item_ids[self.items]}
        return pd.DataFrame({name.removesuffix("s"): column for name, column in columns.items()})

    def _columns(self) -> dict[str, Any]:
        names = ("users", "items", "times", "values", "kinds", "event_ids", "order_ids")
        return {name: column for name in names if (column := getattr(self, name)) is not None}


def meanings_of(events: Events, target: str | None = None) -> NDArray[np.int8] | None:
    return None if events.kinds is None else Kinds.from_names(events.kinds).meanings(target)


def signed_values(events: Events, meanings: NDArray[np.int8] | None, usual: float = 1.0) -> NDArray:
    """What each event adds to its pair: `usual` if it has no value, and less than 0 if a refund."""
    values = np.full(len(events), usual) if events.values is None else events.values
    if meanings is None:
        return values
    return np.where(meanings == Meaning.REFUND, -np.abs(values), values)


def standings_by_kind(
    events: Events, meanings: NDArray[np.int8], has_target: bool
) -> tuple[NDArray, Standings]:
    """The number of each event's pair, and each pair's standing, as far as the kinds tell it."""
    pairs, values = pair_numbers(events.users, events.items), signed_values(events, meanings)
    return pairs, standings_of(pairs, meanings, values, events.times, has_target)


def events_on(events: Events, user_ids: Ids, item_ids: Ids) -> Events:
    """The events on other ids, without those whose user or item the ids lack."""
    if events.user_ids is user_ids and events.item_ids is item_ids:
        return events
    users, items = IdMap(user_ids).find(events.user_ids), IdMap(item_ids).find(events.item_ids)
    known = events.take((users[events.users] >= 0) & (items[events.items] >= 0))
    places = users[known.users].astype(np.int32), items[known.items].astype(np.int32)
    moved = replace(known, users=places[0], items=places[1], user_ids=user_ids, item_ids=item_ids)
    return replace(moved, guests=events.guests)


def events_in(events: Events, users: IdMap, items: IdMap) -> tuple[Events, NDArray]:
    """The events on other maps, with blank ids, and the rows that were kept.

    Unlike that of `events_on`, its time depends on the events alone.
    """

    def rows(known: IdMap, ids: Ids, places: NDArray) -> NDArray[np.int32]:
        used, places = np.unique(places, return_inverse=True)
        return known.find(ids[used]).astype(np.int32)[places]

    places = rows(users, events.user_ids, events.users), rows(items, events.item_ids, events.items)
    kept = (places[0] >= 0) & (places[1] >= 0)
    ids = [np.broadcast_to(np.array("", object), len(known)) for known in (users, items)]
    known = replace(
        events.take(kept),
        users=places[0][kept],
        items=places[1][kept],
        user_ids=ids[0],
        item_ids=ids[1],
    )
    return known, np.flatnonzero(kept)

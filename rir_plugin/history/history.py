"""All that a model knows of what happened, as one value that is replaced whole."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.cuts import increasing
from ..data.events import Events, events_in, events_on, meanings_of, standings_by_kind
from ..data.id_map import Ids
from ..data.interactions import Interactions, with_items
from ..data.kinds import folded
from ..data.options import Weighting
from ..data.summary import Summary
from ..runtime.locks import cached_property
from ..runtime.memory import MANY_EVENTS, return_freed_memory
from ..runtime.threads import run, thread_count
from .doubtful_times import DATES_FROM, believed_count
from .due import Due, Gaps
from .forgotten import Forgotten
from .histories import Clock, Histories
from .identity import already_held, already_merged, sorts_of
from .ledger import Ledger
from .merged import Implied
from .records import Records, Timing, has_own_times
from .sales import best_sellers, exchanging, widened
from .side_stores import unheld
from .store import EventStore, Stored, events_of_store, store_with
from .trend import Trend
from .updating import with_events

_NIGHT = 12 * 3600
_SERIAL_DAYS = 25_569, 73_051  # 1970 and 2100


class Change(NamedTuple):
    """What an update has done to a history, for the model to follow."""

    history: "History"
    events: Events  # those that were new, in the ledger's rows and columns
    users: NDArray  # those with a new event or id, increasing
    items: NDArray
    earlier_items: int  # how many the ledger had before
    summary: Summary


@dataclass(frozen=True, eq=False)
class History:
    """A model's events, with the views that are kept up as events come: ledger and sales."""

    stored: Stored
    ledger: Ledger
    sales: Trend | None  # where the log has times
    digests: tuple[str, ...] = ()  # of the files whose events it has
    forgotten: Forgotten = field(default_factory=Forgotten)
    holds_all_events: bool = True  # or else it has some only as merged pairs
    merged_until: float | None = None  # the time up to which those pairs are whole
    fitted_until: float | None = None  # the time of the last event that was fitted
    events_since_fit: int = 0
    events_of_later_days: int = 0  # of those, the ones that came a night after `fitted_until`
    has_forgotten_since_fit: bool = False
    guests: Stored | None = None  # the lines of orders that have no user
    journals: Mapping[str, int] = field(default_factory=dict)  # by its id, how far each is read
    journalled: Stored | None = None  # their events once more, for a fit that replaces the model
    gaps: Gaps | None = None  # as they were learnt before some updates, if those must be quick

    @classmethod
    def from_fit(cls, interactions: Interactions, events: Events) -> "History":
        """The history of a fit. The events are those that were merged, on any ids."""
        ledger = Ledger.from_interactions(replace(interactions, events=None))
        jobs: list[Callable[[], Any]] = [
            lambda: best_sellers(events, ledger),
            lambda: EventStore.of_events(events),
        ]
        if is_large := len(events) >= MANY_EVENTS:
            return_freed_memory()
        sales, store = run(lambda job: job(), jobs, 1 if is_large else thread_count())
        times = None if events.times is None else increasing(events.times)
        end = None if times is None else float(times[believed_count(times) - 1])
        return cls(store, ledger, sales, fitted_until=end, guests=store_with(None, events.guests))

    @classmethod
    def from_pairs(
        cls, ledger: Ledger, sales: Trend | None, histories: Histories | None
    ) -> "History":
        """The history of a model whose events are lost. A hybrid still has some times."""
        until = sales.clock.present if sales else ledger.newest
        if histories:  # its clock leaves out the very last events, in case their year is mistyped
            (present, unit), times = histories.clock, histories.times
            until = float(times[times <= present + unit].max(initial=present))
        stored = Implied(ledger, histories)
        return cls(stored, ledger, sales, holds_all_events=False, merged_until=until)

    @cached_property
    def store(self) -> EventStore:
        return self.stored.opened()

    @cached_property
    def due(self) -> Due | None:
        """What each user is due to buy again, where the events have times."""
        if self.sales is None:
            return None
        return Due.from_events(self._with_ledger()[0], self.ledger.target)

    def due_of(self, user: int) -> Due | None:
        """As `due`, but perhaps for that one row of the ledger alone."""
        if self.gaps is None or self.sales is None or user < 0:
            return self.due
        store, ledger = self.store, self.ledger
        records = store.records(store.users.find(ledger.users.names(np.array([user]))))
        ids = ledger.users.names(np.array([user])), store.items.ids
        events = records.events(*ids, store.kind_names, self.usual_value)
        events = events_in(events, ledger.users, ledger.items)[0]
        gaps = self.gaps._replace(present=max(self.gaps.present, self.sales.clock.present))
        return Due.from_events(events, ledger.target, gaps)

    @property
    def usual_value(self) -> float:
        """Of an event with none. Among ratings, a 1 would be a dislike."""
        is_rating = (self.ledger.origin or {}).get("repeats") == "latest"
        return self.ledger.typical if is_rating else 1.0

    def events(self) -> Events:
        """All events, as one source that is read as the fitted one was."""
        origin = self.ledger.origin or {}
        events = self.store.events(self.usual_value, keep_ids="numbered" in origin)
        return replace(
            events,
            are_ratings=origin.get("repeats") == "latest",
            origin=origin,
            guests=events_of_store(self.guests),
        )

    def with_guests(self, guests: Events | None, once: bool) -> "History":
        """A history with these guests' events too, but if `once` not those that it has."""
        if guests is not None and once:
            guests = unheld(guests, self.guests, self.ledger.target)
        stored = store_with(self.guests, guests)
        return self if stored is self.guests else replace(self, guests=stored)

    def with_events(self, events: Events, weighting: Weighting, once: bool) -> Change:
        """Adds events, but not those of forgotten people or, if `once`, those that it has."""
        self._require_same_calendar(events)
        store, ids = self.store, (events.user_ids, events.item_ids)
        arrival = self.sales.clock.present if self.sales else np.nan
        new, kind_names = Records.from_events(events, store.kind_names, arrival)
        is_unwanted, is_known = self.forgotten.unwanted(events), np.zeros(len(events), bool)
        held = store.of_same_pairs(events) if len(events) else new
        if once and len(held.users):
            is_known = self._knows(events, new, held, kind_names) & ~is_unwanted
        summary = events.summary | {
            "skipped_events_of_forgotten_users": int(is_unwanted.sum()),
            "skipped_known_events": int(is_known.sum()),
        }
        if (is_skipped := is_known | is_unwanted).any():
            events, new = events.take(~is_skipped), new.take(~is_skipped)
        if not len(events):
            return Change(
                self,
                events,
                events.users,
                events.items,
                len(self.ledger.items),
                summary | {"new_events": 0},
            )

        # The standings and the sales of the events' pairs are derived anew, from all their events.
        both = held.then(new)
        every = both.events(*ids, kind_names, self.usual_value)
        standings, target = np.zeros(len(events), np.int8), self.ledger.target
        if (meanings := meanings_of(every, target)) is not None:
            pairs, by_pair = standings_by_kind(every, meanings, target is not None)
            standings = by_pair[pairs[len(held.users) :]]
        ledger, users, items, merging = with_events(self.ledger, events, standings, weighting)
        every, rows = events_in(every, ledger.users, ledger.items)
        is_new, sales = rows >= len(held.users), self.sales
        if sales is not None:
            is_timed = both.has("times")[rows]  # a merged pair with no time can't be taken back
            earlier, later = every.take(is_timed & ~is_new), every.take(is_timed)
            clock = sales.clock.after(np.sort(new.times), sales.ahead.times)
            sales = exchanging(sales, (earlier, self.ledger), (later, ledger), clock)
        next_day = np.inf if self.fitted_until is None else self.fitted_until + _NIGHT
        history = replace(
            self,
            stored=store.adding(new, *ids, kind_names),
            ledger=ledger,
            sales=sales,
            events_since_fit=self.events_since_fit + len(events),
            events_of_later_days=self.events_of_later_days + int((new.times >= next_day).sum()),
        )
        known = every.take(is_new)
        known = known if events.times is not None else replace(known, times=None)
        summary |= merging | {"new_events": len(events)}
        return Change(history, known, users, items, len(self.ledger.items), summary)

    def _require_same_calendar(self, events: Events) -> None:
        """Refuses times that are no dates: all would seem new, and from 1970."""
        if self.sales is None or self.sales.clock.present < DATES_FROM or not has_own_times(events):
            return
        times, (first, last) = np.asarray(events.times), _SERIAL_DAYS
        if len(times) and first < times.min() <= times.max() < last:
            raise ValueError(
                "the times look like a spreadsheet's serial days, but the model's are dates; "
                "format the column as dates"
            )

    def _knows(
        self, events: Events, new: Records, held: Records, kind_names: tuple[str, ...]
    ) -> NDArray[np.bool_]:
        if (events.origin or {}).get("numbered_rows"):
            new = new._replace(event_ids=np.zeros_like(new.event_ids))
        # A whole table has all its earlier rows again, even if nothing tells them apart.
        is_whole = "table" in (events.origin or {})
        is_known = already_held(new, held, sorts_of(kind_names, self.ledger.target), is_whole)
        if self.merged_until is not None:
            is_known |= already_merged(new, held, self.merged_until)
        return is_known

    def store_with_unheld(self, others: Stored, forgotten: Forgotten) -> EventStore:
        """Its store with the events of another that it lacks, but for forgotten people's."""
        store, other = self.store, others.opened()
        ids, records = (other.users.ids, other.items.ids), other.records()
        events = records.events(*ids, other.kind_names)
        renumbered, kind_names = Records.from_events(events, store.kind_names)
        records = records._replace(kinds=renumbered.kinds)
        is_skipped = forgotten.unwanted(events)
        if len(events) and len((held := store.of_same_pairs(events)).users):
            is_skipped |= already_held(records, held, sorts_of(kind_names, self.ledger.target))
        return store.adding(records.take(~is_skipped), *ids, kind_names)

    def events_beyond(self, earlier: "History") -> list[Events]:
        """The events that it has and `earlier` lacks: those with times, and those without."""
        store, before = self.store, earlier.store
        records, ids = store.records(), (store.users.ids, store.items.ids)
        held = before.records()
        places = {folded(name): place for place, name in enumerate(store.kind_names)}
        kinds = np.array([*(places.get(folded(n), len(places)) for n in before.kind_names), -1])
        held = held._replace(
            users=store.users.find(before.users.ids)[held.users],
            items=store.items.find(before.items.ids)[held.items],
            kinds=kinds[held.kinds],
        )
        is_new = ~already_held(records, held, np.zeros(len(places) + 1), even_untimed=True)
        timed, untimed = (
            records.take(is_new & (records.timings == timing)).events(
                *ids, store.kind_names, self.usual_value
            )
            for timing in (Timing.OWN, Timing.ARRIVAL)
        )
        return [timed, replace(untimed, times=None)]

    def with_item_ids(self, item_ids: Ids) -> "History":
        """A history with more items after the ledger's, which have no events."""
        ledger = Ledger.from_interactions(
            with_items(self.ledger.whole, item_ids), self.ledger.absent
        )
        return replace(self, ledger=ledger, sales=self.sales and widened(self.sales, len(item_ids)))

    def requests_to_forget(self, users: Ids, moment: float) -> Forgotten:
        """Requests that cover all these users' events, even any ahead of the clock."""
        records, ends = (
            self.store.records(self.store.users.find(users)),
            np.full(len(users), moment),
        )
        np.fmax.at(ends, records.users, records.times)
        return Forgotten.from_users(users, ends)

    def without(self, requests: Forgotten) -> "History":
        """A history with no trace of those people in any spelling, and with fresh views."""
        history = replace(self, forgotten=self.forgotten.joined(requests))
        if self.journalled:
            live = self.journalled.opened()
            theirs = np.flatnonzero(~np.isnan(requests.times_of(live.users.ids)))
            history = replace(history, journalled=live.without(theirs) if len(theirs) else live)
        store, users, withheld = self.store, self.ledger.users.ids, self.ledger.withheld.users.ids
        rows, *others = (
            np.flatnonzero(~np.isnan(requests.times_of(ids)))
            for ids in (store.users.ids, users, withheld)
        )
        names = np.concatenate([users[others[0]], withheld[others[1]]])
        if not len(rows) and not len(names):
            return history
        if len(others[0]) == len(users) and self.ledger.absent is None:
            raise ValueError("these are all the users, and a model needs one; delete it instead")
        ledger = Ledger.from_interactions(self.ledger.without(names), self.ledger.absent)
        history = replace(history, stored=store.without(rows), ledger=ledger)
        sales: Trend | None
        if self.sales and ledger.absent is not None:  # whose sales can't be counted again
            sales = exchanging(
                self.sales, self._with_ledger(), history._with_ledger(), self.sales.clock
            )
        else:
            sales = self.sales and history._sales_again(self.sales.clock)
        return replace(history, sales=sales, has_forgotten_since_fit=True)

    def _with_ledger(self) -> tuple[Events, Ledger]:
        return events_on(self.events(), self.ledger.users.ids, self.ledger.items.ids), self.ledger

    def _sales_again(self, clock: Clock) -> Trend | None:
        records = self.store.records()
        if (
            self.sales is None
            or not (~records.has("times") & (records.timings == Timing.LATEST)).any()
        ):
            return best_sellers(self.events(), self.ledger, clock)
        # The pairs' times are lost, so all that can be said is that each buyer counts at most 1.
        return Trend(
            self.sales.half_life, clock, np.minimum(self.sales.totals(), self.ledger.buyers)
        )

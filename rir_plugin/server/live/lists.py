"""Lists that follow each event at once, are recorded, and leave a control group to best-sellers."""

import random
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ...history.forgotten import Forgotten
from ...hybrid.heads import NEXT
from ...journal.entries import MICROS, Entry, clock, person_of, signed
from ...journal.lists import NOBODY, Arm, ServedList, id_prefix
from ...limits import REQUEST_HISTORY
from ...recommender.request import ItemList, Request
from ...recommender.sessions import SessionHistory
from ...recommender.snapshot import Snapshot
from ..served import Served

SESSION_SECONDS = 30 * 60  # for which an event keeps its user in a session
_UNKNOWN = "\0"  # which is nobody's id


class LiveServed(Served):
    """A snapshot, and the journal's events that it lacks so far.

    An update takes milliseconds, so it waits for a batch. Until then a user's events join their
    requests as a history, which costs microseconds.
    """

    def __init__(
        self,
        snapshot: Snapshot,
        share: float,
        record: Callable[[ServedList], object],
        settle: Callable[[], Served],
    ) -> None:
        """`share` of the users are the control group. `settle` gives a model with no backlog."""
        super().__init__(snapshot)
        self._share, self._record, self._settle = share, record, settle
        self.pending: list[Entry] = []
        self._of_people: dict[int, list[Entry]] = {}
        self.leaving: frozenset[int] = frozenset()  # forgotten people whom the snapshot still has

    def add(self, entries: Iterable[Entry]) -> None:
        items = self.snapshot.items
        for entry in entries:
            self.pending.append(entry)
            theirs = self._of_people.setdefault(entry.person, [])
            if items.get(entry.item) >= 0:  # or it can say nothing until it is folded in
                theirs.append(entry)

    def forget(self, forgotten: Forgotten) -> None:
        """Treats as unknown, from this moment, those whom the snapshot has not forgotten."""
        until = forgotten.beyond(self.snapshot.history.forgotten).until
        self.leaving = frozenset(map(signed, until))
        for key, end in until.items():
            if entries := self._of_people.get(signed(key)):
                self._of_people[signed(key)] = [e for e in entries if e.time / MICROS > end]

    def settled(self, user: str | None) -> Served:
        is_behind = self.leaving or (user is not None and person_of(user) in self._of_people)
        return self._settle() if is_behind else self

    def listed(self, request: Request, user: str | None) -> tuple[ItemList, dict[str, Any]]:
        moment, person, arm = clock(), NOBODY, Arm.ANONYMOUS
        name = (request.rules or {}).get("scenario") or _name_of(request)
        if user is not None:
            person = person_of(user)
            arm = Arm.CONTROL if person % 2**64 < self._share * 2**64 else Arm.MODEL
            request = self._in_session(request, person, moment)
        if arm == Arm.CONTROL:
            request = request._replace(is_control=True)
        listed = self.recommender.answer(request)
        list_id = f"{id_prefix(moment)}{random.getrandbits(44):011x}"
        self._record(ServedList(list_id, moment, person, name, self._share, arm))
        return listed, {"id": list_id, "control": arm == Arm.CONTROL}

    def in_session(self, request: Request) -> Request:
        if not isinstance(request.users, str):
            return request
        return self._in_session(request, person_of(request.users), clock())

    def _in_session(self, request: Request, person: int, moment: int) -> Request:
        if not isinstance(request.users, str):
            return request
        snapshot, start = self.snapshot, moment / MICROS - SESSION_SECONDS
        changes: dict[str, Any] = {"users": _UNKNOWN} if person in self.leaving else {}
        row, is_active = -1 if changes else snapshot.users.get(request.users), False
        if row >= 0 and len(items := snapshot.ranker.items_since(row, start)):
            is_active = True
            # As a request's own history is; without a target they are seen items anyway.
            has_repeats = request.include_seen or request.only_seen or request.cart is not None
            if snapshot.ledger.target and not has_repeats:
                changes["just_had"] = np.sort(items)
        if entries := self._of_people.get(person, [])[-REQUEST_HISTORY:]:
            is_active = is_active or max(entry.time for entry in entries) >= start * MICROS
            changes["history"] = self._history(entries, request.history)
            if row < 0 and not request.only_seen:
                changes["users"] = None
        if request.horizon is None and request.cart is None and not request.only_seen:
            if is_active:
                changes["horizon"] = NEXT
            elif entries and request.history is None:  # which tell of an earlier day
                changes["horizon"] = getattr(snapshot.model, "horizon", None)
        return request._replace(**changes) if changes else request

    def _history(self, entries: list[Entry], given: SessionHistory | None) -> SessionHistory:
        low = (self.snapshot.ledger.origin or {}).get("highest_low_rating")
        items = [entry.item for entry in entries]
        kinds = ["dislike" if _says_no(entry.value, low) else entry.kind or "" for entry in entries]
        times = [entry.time / MICROS for entry in entries]
        if given is not None:
            items += given.items.tolist()
            kinds += given.kinds or [""] * len(given.items)
            times += [np.nan] * len(given.items) if given.times is None else given.times.tolist()
        return SessionHistory(
            np.array(items, object), kinds if any(kinds) else None, np.array(times)
        )


def _says_no(value: float | None, highest_low_rating: float | None) -> bool:
    return value is not None and (value < 0 or value <= (highest_low_rating or -1))


def _name_of(request: Request) -> str:
    """What stands for the scenario of a list that names none."""
    if request.similar_to is not None:
        return "(together)" if request.together else "(similar)"
    if request.candidates is not None:
        return "(rank)"
    return (
        "(cart)" if request.cart is not None else "(again)" if request.only_seen else "(recommend)"
    )

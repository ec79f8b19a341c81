"""Checks a batch of events, and gives each its spelling, its time and its identity."""

import re
import secrets
from datetime import datetime, timezone

import numpy as np
from pydantic import TypeAdapter, ValidationError

from ...data.id_map import IdMap
from ...data.kinds import folded
from ...data.spelling import plain_id
from ...history.doubtful_times import DATES_FROM
from ...io import zones
from ...journal.entries import Arrival, Entry, checked_time, clock, person_of
from ...recommender.snapshot import Snapshot
from ...rules.rule import BadField
from ..messages import Batch

_ISO = TypeAdapter(datetime)
_IS_NUMBER = re.compile(r"-?\d+(\.\d*)?").fullmatch


def arrivals_of(batch: Batch, snapshot: Snapshot) -> list[Arrival]:
    moment, arrivals, nonce = clock(), [], secrets.token_hex(8)
    sales = snapshot.history.sales
    has_dates = sales is not None and sales.clock.present >= DATES_FROM
    for place, event in enumerate(batch.events):
        user, item = _spelt(event.user, snapshot.users), _spelt(event.item, snapshot.items)
        # Events with no time keep their order, and equal ones stay apart.
        time = moment + place - len(batch.events)
        if event.time is not None:
            try:
                time = checked_time(_seconds(event.time, snapshot), moment, has_dates)
            except ValueError as error:
                raise BadField(f"events.{place}.time", str(error)) from None
        kind = (event.kind or "").strip() or None
        order, name = (text and plain_id(text) for text in (event.order, event.id))
        entry = Entry(
            0, person_of(user), user, item, time, kind, event.value, order, name, event.list
        )
        if name:
            arrivals.append(Arrival.known_by(entry, name))
        elif event.time is None:
            arrivals.append(Arrival.known_by(entry, nonce, place))
        else:
            fields = user, item, time, kind and folded(kind), event.value, order
            arrivals.append(Arrival.known_by(entry, *fields))
    return arrivals


def _spelt(name: str, known: IdMap) -> str:
    """As a log's id is read, unless the model has it in just this spelling."""
    if (plain := plain_id(name)) == name or (row := known.get(name)) < 0:
        return plain
    return known.names(np.array([row]))[0]


def _seconds(given: str | float, snapshot: Snapshot) -> float:
    if not isinstance(given, str) or _IS_NUMBER(given):
        size = abs(number := float(given))
        return number / 1000 ** ((size >= 1e11) + (size >= 1e14) + (size >= 1e17))
    try:
        moment = _ISO.validate_python(given)
    except ValidationError:
        raise ValueError(
            "give seconds since 1970, or a form such as 2024-03-01T09:30:00Z"
        ) from None
    if moment.tzinfo:
        return moment.timestamp()
    name = (snapshot.ledger.origin or {}).get("options", {}).get("time_zone")
    seconds = moment.replace(tzinfo=timezone.utc).timestamp()
    zone = name and zones.known_zone(name, set())
    return zones.in_utc(np.array([seconds]), zone).item() if zone else seconds

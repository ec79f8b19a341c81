"""From a source's columns to events: what is skipped, converted and counted."""

import warnings
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.events import Events
from ..data.interactions import Origin
from ..data.summary import Summary
from ..data.weighting import completed, has_repeats
from . import cells
from .columns import Choice, Earlier, Labels, choose_columns, likely_places, list_columns
from .conversion import Table, Times, converted
from .evidence import Evidence
from .guests import guests_in
from .identities import are_row_numbers, fingerprints, identity_places
from .ids import count_lookalikes
from .names import is_rating, place_named
from .options import Reading, refuse
from .source import NoEvents, Source, reading_once
from .times import DateOrder

_MANY = 0.1  # of the rows; leaving out more gets a warning


class Request(NamedTuple):
    """What the caller wants of a table: the options, and whether times are needed."""

    options: Reading
    explicit: Collection[str]  # the options of this call, which must apply; others are inherited
    earlier: Earlier
    times: Times
    latest: bool | None  # whether values are ratings; with None, their column says


def table_events(source: Source, request: Request) -> Events:
    return events_and_rows(source, request)[0]


def events_and_rows(source: Source, request: Request) -> tuple[Events, NDArray | None]:
    """The events, and the row of each if any row was skipped."""
    named = source.order is None
    if named:
        given = (place_named(str(c), source.names) for c in request.options.wanted.values() if c)
        likely = [*identity_places(source.names, (), request.earlier.identities).values()]
        likely += [place for place in given if place is not None]
        source = reading_once(source, likely + likely_places(source.names))
    places, time_problem = _places(source, request)
    labels: Labels = {role: source.names[p] if named else p + 1 for role, p in places.items()}
    passed_over = [
        name for p, name in enumerate(source.names) if named and p not in places.values()
    ]
    latest = request.latest
    if latest is None and ("value" not in places or named):
        latest = "value" in places and is_rating(source.names[places["value"]])
    identities = _identities(source, places, request)
    table = Table(source, places | identities, labels, request.times == "optional")
    numbered_rows = len(table) + sum(table.counts.values())
    is_row_numbered = "event" in table.columns and are_row_numbers(
        table.columns["event"], numbered_rows, request.earlier.numbered_rows
    )
    if source.is_text:
        table.skip_layout()
    if not len(table):
        raise NoEvents("there are no interactions, only a header")
    if "value" not in places or not cells.is_text(table.columns["value"]):
        refuse({"decimal"}.intersection(request.explicit), "no values are read from text")
    rows = len(table) + table.counts.get("skipped_bad_rows", 0)
    order = DateOrder(request.earlier.date_order)
    try:
        arrays = converted(table, request.options, request.times, order)
    except NoEvents as error:
        error.guests = None if latest else guests_in(table, places, request.options, order)
        error.skipped = table.counts
        raise
    (users, user_ids), (items, item_ids) = arrays["user"], arrays["item"]
    summary: Summary = {"columns": labels, **table.counts, "rows": rows}
    summary["ids_that_look_like_another"] = count_lookalikes(user_ids) + count_lookalikes(item_ids)
    values, moments = arrays.get("value"), arrays.get("time")
    if latest is None:
        latest = "time" in labels and _look_like_ratings(arrays["value"])
    guests = None if latest else guests_in(table, arrays, request.options, order)
    if guests is not None:
        summary["rows_of_guests_orders"] = len(guests)
    _warn_if_many(table.counts, rows, guests is not None)
    if values is not None and (lacking := int(np.isnan(values).sum())):
        summary["events_without_a_value"] = lacking
        values = completed(values, users, items, latest)
    origin: Origin = {
        # A query may hold a secret, and is for one day's rows as often as not.
        "options": {k: v for k, v in request.options.given.items() if k not in ("table", "query")},
        "labels": labels,
        "passed_over": passed_over,
    }
    if source.table:
        origin["table"] = source.table
    if order.name:
        origin["date_order"] = order.name
    if problem := time_problem or table.time_error:
        if latest and has_repeats(users, items):
            advice = "Times settle repeated ratings; with --time-column none, the last row does"
            raise ValueError(f"{problem}. {advice}")
        summary["times_not_read"] = origin["time_problem"] = str(problem)
    numbers = {
        role: fingerprints(table.columns[role]) for role in identities.keys() & table.columns
    }
    if numbers:
        named_ids = {role: source.names[p] for role, p in identities.items() if role in numbers}
        summary["identities"] = origin["identities"] = named_ids
    if "order" in numbers:
        summary["columns"] = labels | {
            "order": named_ids["order"] if named else identities["order"] + 1
        }
    events = Events(
        users,
        items,
        cells.as_array(user_ids),
        cells.as_array(item_ids),
        moments,
        values,
        arrays.get("kind"),
        summary,
        latest,
        origin | ({"numbered_rows": numbered_rows} if is_row_numbered else {}),
        numbers.get("event"),
        numbers.get("order"),
        guests,
    )
    return events, table.kept


def _identities(source: Source, places: dict[str, int], request: Request) -> dict[str, int]:
    """The places of the ids of the events and of their orders."""
    names, evidence = source.names if source.order is None else (), Evidence(source)
    identities = identity_places(names, places.values(), request.earlier.identities)
    sides = places["user"], places["item"]
    identities = {role: p for role, p in identities.items() if evidence.is_beside(p, sides)}
    if request.options.order_column is not None:
        identities.pop("order", None)
        return identities | ({"order": places["order"]} if "order" in places else {})
    number = request.earlier.labels.get("order")
    if (
        not names
        and type(number) is int
        and number <= len(source.names)
        and number - 1 not in places.values()
    ):
        return {"order": number - 1}
    # Shopify calls an order's number its name, and leaves Receipt Number empty.
    place = place_named("name", names)
    if (
        place is not None
        and place not in places.values()
        and ("order" not in identities or evidence.is_empty(identities["order"]))
        and evidence.numbers_orders(place, places["user"])
    ):
        identities["order"] = place
    return identities


def _places(source: Source, request: Request) -> Choice:
    if not source.names:
        raise NoEvents("there are no interactions: the table has no columns")
    for_files = {"format", "sheet", "header", "separator", "encoding"} - set(source.takes)
    if request.options.header:  # which every other source has
        for_files.discard("header")
    refuse(for_files.intersection(request.explicit), "it is for another kind of file")
    choice = choose_columns(
        source.names, source.order, request.options.wanted, request.earlier, Evidence(source)
    )
    if "time" in choice.places:
        return choice
    if request.times == "if there" and choice.time_problem:
        raise ValueError(f"{choice.time_problem}, which may be none")
    if request.times == "needed":
        listed = list_columns(source.names, source.order is None)
        lacking = f"a split by time needs a time column; {listed}. Choose with --time-column"
        raise ValueError(choice.time_problem or lacking)
    refuse({"time_format", "time_zone"}.intersection(request.explicit), "there is no time column")
    return choice


def _look_like_ratings(values: NDArray) -> bool:
    """Whether values lie on a short scale, and mostly high on it, unlike counts."""
    return bool(0 <= values.min() < values.max() <= 10 and np.median(values) > values.max() / 2 > 1)


def _warn_if_many(counts: dict[str, int], rows: int, has_guests: bool) -> None:
    fate = "count only as guests' orders" if has_guests else "are left out"
    causes = {
        "rows_without_user": f"have no user, and {fate}",
        "bad_rows": "are malformed, and are left out",
    }
    for reason, cause in causes.items():
        if (count := counts.get(f"skipped_{reason}", 0)) > _MANY * rows:
            warnings.warn(f"{count:,} of {rows:,} rows {cause}", stacklevel=6)

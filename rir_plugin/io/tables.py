"""From a source's columns to events: what is skipped, converted and counted."""

import warnings
from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.events import Events
from ..data.interactions import Origin
from ..data.kinds import Kinds, Meaning
from ..data.summary import Summary
from ..data.weighting import has_repeats
from ..runtime.threads import run, thread_count
from . import cells
from .columns import Choice, Earlier, Labels, choose_columns, likely_places, list_columns
from .evidence import Evidence
from .identities import IDENTITY_ROLES, are_row_numbers, fingerprints, identity_places
from .ids import IdColumn, count_lookalikes, to_ids, to_kinds
from .names import is_count, is_flag, is_rating, place_named
from .options import Reading, refuse
from .source import NoEvents, Source, reading_once
from .times import DateOrder, to_times

# Times that can't be read are an error, unless they are "optional": then the origin has the cause.
Times = Literal["needed", "if there", "optional"]
_MANY = 0.1  # of the rows; leaving out more gets a warning
_FEW_ROWS = 2000  # are converted sooner than threads take them up


class _Table:
    """The chosen columns, less the rows that were skipped so far."""

    def __init__(
        self, source: Source, places: dict[str, int], labels: Labels, time_is_optional: bool
    ) -> None:
        self.source, self.labels = source, labels
        self.columns = dict(zip(places, source.read(list(places.values())), strict=True))
        self.counts = dict(source.skipped)
        self.time_error: ValueError | None = None  # why optional times were not read
        self._kept: NDArray | None = None
        for role, column in self.columns.copy().items():
            try:
                self.columns[role] = cells.decoded(column)
            except cells.BadCells as bad:
                if role == "time" and time_is_optional:
                    self.time_error = self.error(role, bad)
                elif role not in IDENTITY_ROLES:
                    raise self.error(role, bad) from None
                del self.columns[role]

    def __len__(self) -> int:
        return len(self.columns["user"])

    def skip(self, rows: NDArray[np.bool_], reason: str) -> None:
        self.counts[reason] = self.counts.get(reason, 0) + int(rows.sum())
        if rows.any():
            self._kept = np.flatnonzero(~rows) if self._kept is None else self._kept[~rows]
            self.columns = {role: column.filter(~rows) for role, column in self.columns.items()}

    def skip_layout(self) -> None:
        """Skips the headers and byte order marks of files that were joined end to end."""
        empty, headers = np.ones(len(self), bool), np.full(len(self), self.source.order is None)
        for role, column in self.columns.items():
            if role not in IDENTITY_ROLES and (empty.any() or headers.any()):
                text, label = pc.utf8_trim(column, " \t\ufeff"), str(self.labels[role])
                empty &= pc.equal(text, "").to_numpy()
                headers &= pc.equal(text, label).to_numpy()
        self.skip(empty, "skipped_empty_rows")
        self.skip(headers[~empty], "skipped_repeated_headers")

    def error(self, role: str, bad: cells.BadCells) -> ValueError:
        row = int(np.argmax(bad.rows))
        where = self.source.where(row if self._kept is None else int(self._kept[row]))
        advice = ""
        if bad.skippable and not bad.rows.all():
            advice = ". --skip-bad-rows leaves such rows out"
        elif role == "value" and self.source.order:
            advice = ". If each line is a user and its items, pass --format lists"
        elif role == "value" and bad.skippable:
            advice = ". --value-column none ignores the column"
        if role == "time":
            advice += ". --time-column none does without times"
        return ValueError(f"{where}, column {self.labels[role]} {bad.problem}{advice}")


class Request(NamedTuple):
    """What the caller wants of a table: the options, and whether times are needed."""

    options: Reading
    explicit: Collection[str]  # the options of this call, which must apply; others are inherited
    earlier: Earlier
    times: Times
    latest: bool | None  # whether values are ratings; with None, their column says


def table_events(source: Source, request: Request) -> Events:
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
    identities = identity_places(
        source.names if named else (), places.values(), request.earlier.identities
    )

    evidence, sides = Evidence(source), (places["user"], places["item"])
    identities = {role: p for role, p in identities.items() if evidence.is_beside(p, sides)}
    # Shopify calls an order's number its name, and leaves Receipt Number empty.
    place = place_named("name", source.names) if named else None
    if (
        place is not None
        and place not in places.values()
        and ("order" not in identities or evidence.is_empty(identities["order"]))
        and evidence.numbers_orders(place, places["user"])
    ):
        identities["order"] = place

    table = _Table(source, places | identities, labels, request.times == "optional")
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
    arrays = _converted(
        table, request.options, request.times, order := DateOrder(request.earlier.date_order)
    )
    _warn_if_many(table.counts, rows)

    (users, user_ids), (items, item_ids) = arrays["user"], arrays["item"]
    summary: Summary = {"columns": labels, **table.counts, "rows": rows}
    summary["ids_that_look_like_another"] = count_lookalikes(user_ids) + count_lookalikes(item_ids)
    values, moments = arrays.get("value"), arrays.get("time")
    if latest is None:
        latest = "time" in labels and _look_like_ratings(arrays["value"])
    if values is not None and (lacking := int(np.isnan(values).sum())):
        summary["events_without_a_value"] = lacking
        values = _completed(values, users, items, latest)
    origin: Origin = {
        "options": request.options.given,
        "labels": labels,
        "passed_over": passed_over,
    }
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
    return Events(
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
    )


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


def _converted(table: _Table, options: Reading, times: Times, order: DateOrder) -> dict[str, Any]:
    """Each role's column, but for the identities and for optional times that can't be read."""
    trim = options.trim is not False or table.source.padded

    def convert(role: str) -> Any:
        column = table.columns[role]
        try:
            if role == "value":
                return _values(table, options)
            if role == "time":
                return to_times(column, options.time_format, options.time_zone, order)
            return to_kinds(column) if role == "kind" else to_ids(column, trim, role == "user")
        except cells.BadCells as bad:
            return bad

    while True:
        roles = [role for role in table.columns if role not in IDENTITY_ROLES]
        threads = thread_count() if len(table) > _FEW_ROWS else 1
        arrays = dict(zip(roles, run(convert, roles, threads), strict=True))
        if isinstance(arrays["user"], IdColumn) and (guests := arrays["user"].places < 0).any():
            table.skip(guests, "skipped_rows_without_user")
            if not len(table):
                raise NoEvents(f"there are no interactions: column {table.labels['user']} is empty")
            continue
        faults = {role: bad for role, bad in arrays.items() if isinstance(bad, cells.BadCells)}
        if not faults:
            return arrays
        role, bad = min(
            faults.items(), key=lambda fault: (fault[0] == "time", not fault[1].skippable)
        )
        if options.skip_bad_rows and bad.skippable and not bad.rows.all():
            table.skip(bad.rows, "skipped_bad_rows")
        elif times == "optional" and role == "time":
            table.time_error = table.error(role, bad)
            return {role: column for role, column in arrays.items() if role != "time"}
        else:
            raise table.error(role, bad)


def _values(table: _Table, options: Reading) -> NDArray:
    """The values, with NaN for the events of a kind that needs none, such as views."""
    column, name = table.columns["value"], str(table.labels["value"])
    column = cells.flags_as_numbers(column) if is_flag(name) else column
    if "kind" not in table.columns:
        return cells.to_numbers(column, options.decimal, table.source.usual_decimal)
    kinds, is_open = Kinds.from_names(to_kinds(table.columns["kind"])), cells.are_missing(column)
    meanings = kinds.meanings()
    if is_count(name):  # a purchase needs its quantity, where others have one
        has_values = np.bincount(kinds.codes, ~is_open)[kinds.codes] > 0
        is_open &= ~has_values | (meanings != Meaning.PURCHASE)
    values = np.full(len(column), np.nan)
    try:
        filled = column.filter(~is_open)
        values[~is_open] = cells.to_numbers(filled, options.decimal, table.source.usual_decimal)
    except cells.BadCells as bad:
        rows = np.zeros(len(column), bool)
        rows[~is_open] = bad.rows
        raise cells.BadCells(rows, bad.problem, bad.skippable) from None
    if not is_rating(name) and (values == 0).any():  # as some tools write 0 for every click
        is_valued = np.bincount(kinds.codes, np.nan_to_num(values) != 0)[kinds.codes] > 0
        values[~is_valued & (meanings < Meaning.PURCHASE)] = np.nan
    return values


def _completed(
    values: NDArray, users: NDArray, items: NDArray, are_ratings: bool
) -> NDArray | None:
    """An event with no value counts 1. Among ratings it must not replace its pair's rating."""
    if not are_ratings:
        return np.nan_to_num(values, nan=1.0)
    if np.isnan(values).all():
        return None
    rated = pd.Series(values).groupby([users, items]).transform("last")
    return pd.Series(values).fillna(rated).fillna(np.nanmedian(values)).to_numpy()


def _warn_if_many(counts: dict[str, int], rows: int) -> None:
    for reason, cause in (("rows_without_user", "have no user"), ("bad_rows", "are malformed")):
        if (count := counts.get(f"skipped_{reason}", 0)) > _MANY * rows:
            warnings.warn(f"{count:,} of {rows:,} rows {cause}, and are left out", stacklevel=6)

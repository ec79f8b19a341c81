"""Checks a frame of events, and finds what must be known of it before it is split."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import AtomicType, NumericType, StringType

from rir_plugin.data.interactions import Origin
from rir_plugin.data.kinds import Kinds, Meaning, chosen_target, meaning_of
from rir_plugin.io.names import OF_EVENTS, identity_rank, is_rating, rank
from rir_plugin.io.times import to_times

from .. import columns
from ..columns import Checked, lacking, quoted, type_of

PARAMS = {
    "user": "userCol",
    "item": "itemCol",
    "time": "timeCol",
    "value": "ratingCol",
    "kind": "kindCol",
    "order": "orderCol",
}
_RANKS: dict[str, Callable[[str], int | None]] = {
    "time": partial(rank, role="time"),
    "value": partial(rank, role="value"),
    # A name such as product_type is a kind only by the evidence of its cells.
    "kind": lambda name: fit if (fit := rank(name, "kind")) in (0, OF_EVENTS) else None,
    "order": partial(identity_rank, role="order"),
}
_MOST_KINDS, _DAY = 1000, 86_400


class Spelling(NamedTuple):
    """How any block of the log is to read its cells."""

    kinds: dict[str, int]  # for each spelling, a place among the names
    kind_names: tuple[str, ...]
    is_valueless: list[bool]  # for each name: whether its values are all a mere 0
    usual_rating: float | None
    origin: Origin


class CheckedLog(NamedTuple):
    """A frame with a key and a column for each role, and what holds for all of it."""

    frame: DataFrame
    spelling: Spelling
    kind_counts: dict[str, int]
    summary: dict[str, int]


def chosen_columns(frame: DataFrame, given: dict[str, str | None]) -> dict[str, str]:
    """The column of each role that has one. None asks for one with a usual name."""
    chosen = {role: name for role, name in given.items() if name or role not in _RANKS}
    for role in (role for role in _RANKS if given[role] is None):
        taken = {str(name).lower() for name in chosen.values()}
        ranks = {name: _RANKS[role](name) for name in frame.columns if name.lower() not in taken}
        least = min((fit for fit in ranks.values() if fit is not None), default=-1)
        if len(best := [name for name in ranks if ranks[name] == least]) > 1:
            raise ValueError(f"{' and '.join(best)} could each be {PARAMS[role]}; set it to one")
        if best:
            chosen[role] = best[0]
    roles: dict[str, str] = {}
    for role, name in chosen.items():
        if (other := roles.setdefault(str(name).lower(), role)) != role:
            raise ValueError(f"{PARAMS[other]} and {PARAMS[role]} are both {name!r}")
    return {role: str(name) for role, name in chosen.items()}


def checked_log(
    frame: DataFrame, names: dict[str, str], target: str | None, seed: int
) -> CheckedLog:
    """Reads the frame once, and again if it has kinds."""
    is_guest, cells = lacking(frame, names["user"]), _cells(frame, names)
    value = {role: cell.value for role, cell in cells.items()}
    are_ratings, zero = is_rating(names.get("value", "")), sql.lit(0)
    time = value.get("time", zero)
    has_order = value["order"].isNotNull() if "order" in names else sql.lit(False)
    facts = (
        *(sql.count_if(is_guest), sql.count_if(is_guest & has_order), sql.min(time), sql.max(time)),
        sql.approx_count_distinct(sql.when(is_guest, time % _DAY), 0.2),
        sql.approx_count_distinct(value["kind"]) if "kind" in names else zero,
        sql.percentile_approx(value["value"], 0.5)
        if are_ratings and "kind" in names
        else sql.lit(None),
    )
    rows, (guests, in_orders, first, last, moments, kinds, usual_rating) = columns.counted(
        frame, cells.values(), *facts
    )
    if guests == rows:
        raise ValueError(f"the column {names['user']!r} is empty, so there is nothing to fit")
    if kinds > _MOST_KINDS:
        raise ValueError(f"the column {names['kind']!r} has about {kinds:,} kinds; set kindCol")
    if "time" in names:
        value["time"] = time / _ticks_in_a_second(first, last, names["time"])
    # With no order's id, only a moment tells one guest from another, and a whole day is none.
    is_kept, kept = (sql.lit(True), guests) if moments > 2 else (has_order, in_orders)
    is_kept, kept = (sql.lit(False), 0) if are_ratings else (is_kept, kept)
    owners = (value[role].cast("string") for role in ("user", "order", "time") if role in value)
    value["key"] = sql.xxhash64(sql.coalesce(*owners), sql.lit(str(seed)))
    frame = frame.where(~is_guest | is_kept).select(*(c.alias(role) for role, c in value.items()))

    places, kind_names, counts, is_valueless = _kinds(frame, are_ratings)
    origin: Origin = {
        "target": chosen_target(kind_names, target),
        "target_is_given": target is not None,
        "repeats": "latest" if are_ratings else "sum",
        "labels": {role: name for role, name in names.items() if role != "order"},
    } | ({"identities": {"order": names["order"]}} if "order" in names else {})
    summary = {"rows": rows, "skipped_rows_without_user": guests, "rows_of_guests_orders": kept}
    spelling = Spelling(places, (*kind_names,), is_valueless, usual_rating, origin)
    return CheckedLog(frame, spelling, dict(zip(kind_names, counts, strict=True)), summary)


def _cells(frame: DataFrame, names: dict[str, str]) -> dict[str, Checked]:
    user, is_guest = columns.ids(frame, names["user"]), lacking(frame, names["user"])
    problem = user.problem.replace("null, NaN, ", "")
    cells = {
        "user": Checked(sql.when(~user.bad, user.value), user.bad & ~is_guest, problem),
        "item": columns.ids(frame, names["item"]),
    }
    for role, name in names.items():
        if role == "time":
            cells[role] = _finite(_seconds(frame, name), name, "a time")
        elif role == "value":
            cells[role] = _values(frame, name, "kind" in names)
        elif role not in cells:
            cells[role] = _texts(frame, name)
    return cells


def _seconds(frame: DataFrame, name: str) -> Column:
    column, kind = quoted(name), type_of(frame, name)
    if isinstance(kind, NumericType):
        return column.cast("double")
    if isinstance(kind, StringType):
        return sql.coalesce(column.try_cast("double"), column.try_cast("timestamp").cast("double"))
    if kind.typeName() == "timestamp":
        return column.cast("double")
    if kind.typeName() not in ("date", "timestamp_ntz"):
        raise ValueError(f"the column {name!r} must hold times, not {kind.simpleString()}")
    start = sql.lit("1970-01-01").cast("timestamp_ntz")  # one with no zone is in UTC
    return sql.timestamp_diff("microsecond", start, column.cast("timestamp_ntz")) / 1e6


def _ticks_in_a_second(first: float, last: float, name: str) -> float:
    """Numbers may be in any unit that a file's may."""
    ends = np.array([first, last])
    try:
        seconds = to_times(pa.chunked_array([ends]), None, None)
    except ValueError:
        seconds = ends * np.nan
    for ticks in (1, 1e3, 1e6, 1e9):
        if np.allclose(seconds * ticks, ends):
            return ticks
    raise ValueError(
        f"the column {name!r} runs from {first:.0f} to {last:.0f}, which is no count of one unit; "
        "convert it to timestamps"
    )


def _values(frame: DataFrame, name: str, may_lack: bool) -> Checked:
    """Beside kinds an event may have none, as a view has no quantity."""
    is_text = isinstance(type_of(frame, name), StringType)
    numbers = quoted(name).try_cast("double") if is_text else columns.values(frame, name).value
    is_lacking = lacking(frame, name)
    value, bad, problem = _finite(numbers, name, "a number")
    return Checked(sql.when(~is_lacking, value), bad & ~is_lacking if may_lack else bad, problem)


def _finite(numbers: Column, name: str, what: str) -> Checked:
    return columns.finite(numbers, f"the column {name!r} has a cell that is null, or not {what}")


def _texts(frame: DataFrame, name: str) -> Checked:
    if not isinstance(kind := type_of(frame, name), AtomicType) and kind.typeName() != "void":
        raise ValueError(f"the column {name!r} must hold text, not {kind.simpleString()}")
    text = sql.when(~lacking(frame, name), sql.trim(quoted(name).cast("string")))
    return Checked(text, sql.lit(False), "")


def _kinds(
    frame: DataFrame, are_ratings: bool
) -> tuple[dict[str, int], list[str], list[int], list[bool]]:
    """Each spelling's place among the names; those; their events; and which have no values."""
    if "kind" not in frame.columns:
        return {}, [], [], []
    is_valued = sql.col("value") != 0 if "value" in frame.columns else sql.lit(True)
    by_kind = frame.groupBy(sql.coalesce("kind", sql.lit("")))
    spellings, *of_spellings = zip(
        *sorted(by_kind.agg(sql.count("user"), sql.count_if(is_valued)).collect()), strict=True
    )
    codes, names = Kinds.from_names(np.array(spellings, object))
    counts, valued = (np.bincount(codes, part, len(names)).astype(int) for part in of_spellings)
    is_valueless = [
        not (count or are_ratings) and meaning_of(name) < Meaning.PURCHASE
        for name, count in zip(names, valued, strict=True)
    ]
    return dict(zip(spellings, codes.tolist(), strict=True)), names, counts.tolist(), is_valueless

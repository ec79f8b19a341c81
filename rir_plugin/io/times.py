"""Turns a column of times into seconds since 1970. Arrow, pandas and dateutil do the parsing.

What is left to us is to notice when a column can be read in more than one way.
"""

import contextlib
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.tseries.api import guess_datetime_format

from ..runtime.threads import even_blocks
from . import cells, zones
from .cells import as_array

Seconds = NDArray[np.float64]  # NaN where a cell can't be read
Require = Callable[..., None]  # cells.require, for a mask of the distinct cells

_UNITS = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_LIKELY = (1e8, 4.2e9)  # seconds from 1973 to 2103
_DIGIT_FORMATS = {
    6: ("%y%m%d", "%d%m%y", "%m%d%y"),
    **{
        8 + len(clock): tuple(day + clock for day in ("%Y%m%d", "%d%m%Y", "%m%d%Y"))
        for clock in ("", "%H%M", "%H%M%S")
    },
}
_NUMERIC_DATE = r"^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)\b"
_HAS_DATE = r"\d[./-]\d\d?[./-]\d|^\d{4}-\d\d$|\d{8}|[A-Za-z]{3}\.?[ ,/-].*\d"
_TEN_YEARS = 3.15e8
_EITHER_WAY = "where day and month could be either way round; give --time-format"


@dataclass
class DateOrder:
    """Where a log's dates have the day, the month and the year. Reading a column may settle it."""

    name: str | None = None  # "dmy", "mdy" or "ymd"


def looks_like_time(cell: str) -> bool:
    """Whether a cell is more likely a time than a rating or a count."""
    if not re.fullmatch(r"\d{7,19}(\.\d+)?", cell):
        return bool(
            re.search(
                r"\d[./-]\d\d?[./-]\d\d\b|\d[./-]\d\d?[./-]\d{4}|\d:\d\d|[A-Za-z]{3}.*\d{4}", cell
            )
        )
    day, month, year = r"(0[1-9]|[12]\d|3[01])", "(0[1-9]|1[012])", r"(19|20)\d\d"
    is_date = re.fullmatch(
        rf"({year}{month}{day}|({day}{month}|{month}{day}){year})(\d{{4}}|\d{{6}})?", cell.zfill(8)
    )
    return bool(is_date) or any(3e8 <= float(cell) / unit < _LIKELY[1] for unit in _UNITS.values())


def to_times(
    column: pa.ChunkedArray, form: str | None, zone_name: str | None, order: DateOrder | None = None
) -> Seconds:
    """Reads a column as seconds. Ambiguous dates take the `order` of the log's earlier ones."""
    order = order or DateOrder()
    cells.require(column.is_valid().to_numpy(), column, "")
    zone = zones.known_zone(zone_name, set()) if zone_name else 0.0
    if zone is None:
        raise ValueError(f"--time-zone {zone_name!r} is no zone; give one such as Europe/Paris")
    if cells.is_text(column) and not form:
        for kind in (pa.int64(), pa.timestamp("us"), pa.timestamp("us", "UTC")):  # much the fastest
            with contextlib.suppress(pa.ArrowInvalid):
                column = column[:1].cast(kind) and column.cast(kind)
                break
    if pa.types.is_temporal(column.type):
        return _from_temporal(column, zone)

    places: NDArray | slice
    if cells.is_text(column) or (form and form not in _UNITS):
        places, texts = cells.distinct_texts(column)
        numbers = cells.read_numbers(texts, ".")
    else:
        places, texts = slice(None), None
        numbers = column.cast(pa.float64(), safe=False).to_numpy()

    def require(good: NDArray[np.bool_], problem: str, skippable: bool = True) -> None:
        if not good.all():
            cells.require(good[places], column, problem, skippable)

    if form in _UNITS:
        seconds = numbers / _UNITS[form]
    elif form:
        seconds = _by_format(texts, form, zone)
    elif (is_number := np.isfinite(numbers)).all() and len(numbers):
        seconds = _from_numbers(numbers, zone, require, order)
    else:
        seconds = np.full(len(numbers), np.nan)
        if is_number.any():
            seconds = _from_numbers(np.where(is_number, numbers, np.nan), zone, require, order)
        if texts is not None and not is_number.all():
            dates = _from_dates(
                pc.if_else(is_number, "", texts), zone_name and zone, require, order
            )
            if np.isfinite(dates).any():  # beside dates, a number must be a likely time
                seconds = np.where(is_number & _is_likely(seconds), seconds, dates)
    require(np.isfinite(seconds), "which is not a time like the others; see --time-format")
    return seconds[places]


def _is_likely(seconds: Seconds) -> NDArray[np.bool_]:
    return (seconds >= _LIKELY[0]) & (seconds < _LIKELY[1])


def _from_temporal(column: pa.ChunkedArray, zone: str | float) -> Seconds:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    ticks = column.cast(pa.int64() if column.type.bit_width == 64 else pa.int32()).to_numpy()
    seconds = ticks / _UNITS[column.type.unit]
    return seconds if getattr(column.type, "tz", None) else zones.in_utc(seconds, zone)


def _parsed(texts: pd.Series, form: str) -> Seconds:
    seconds = np.empty(len(texts))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # pandas remarks on its own guesses
        # In parts, since pandas holds the GIL that a server's other requests wait for.
        for part in even_blocks(len(texts), max(50 if form == "mixed" else 250, len(texts) // 150)):
            moments = pd.to_datetime(texts.iloc[part], format=form, errors="coerce", utc=True)
            since = moments.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
            seconds[part] = since / np.timedelta64(1, "s")
    return seconds


def _by_format(texts: pa.Array, form: str, zone: str | float) -> Seconds:
    # As a number, it has lost its leading zero, which a whole year never has.
    if re.fullmatch("%[ymdHMS](%[YymdHMS])*", form):
        texts = pc.utf8_lpad(texts, len(form) + 2 * ("%Y" in form), "0")
    seconds = _parsed(texts.to_pandas(), form)
    return seconds if "%z" in form.lower() else zones.in_utc(seconds, zone)


def _from_numbers(
    numbers: Seconds, zone: str | float, require: Require, order: DateOrder
) -> Seconds:
    """Reads numbers as dates without separators, or else as counts of some unit."""
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    digits = len(f"{high:.0f}")
    digits += digits in (7, 11, 13)
    forms = _DIGIT_FORMATS.get(digits, ()) if low >= 10 ** (digits - 2) else ()
    known = np.isfinite(numbers)
    if (
        forms
        and _date_readings(numbers[known][:200], forms, zone)
        and not (numbers[known] % 1).any()
    ):
        distinct, places = np.unique(numbers[known], return_inverse=True)
        if readings := _date_readings(distinct, forms, zone):
            full = np.full((len(readings), len(numbers)), np.nan)
            full[:, known] = np.array(list(readings.values()))[:, places]
            return _only_reading(dict(zip(readings, full, strict=True)), require, order)

    if low >= 0 and _units_of(low) == _units_of(high):
        return numbers / _units_of(high)
    sizes = np.abs(numbers)
    units = _units_of(sizes)
    likely = _is_likely(numbers / units)
    if not likely.any() or np.ptp(units[likely]) == 0:
        return numbers / units[np.nanargmax(sizes)]
    require(
        likely | ~(sizes > 0), "whose unit is in doubt; give --time-format s, ms, us or ns", False
    )
    return numbers / units


def _units_of(sizes: Seconds | np.floating) -> NDArray:
    """How many of the unit that suits each size make a second."""
    return np.array(list(_UNITS.values()))[np.searchsorted([1e11, 1e14, 1e17], sizes, "right")]


def _date_readings(
    numbers: Seconds, forms: tuple[str, ...], zone: str | float
) -> dict[str, Seconds]:
    """The readings in which nearly all numbers are dates, so the few others get an error."""
    texts = pa.array(numbers.astype(np.int64)).cast(pa.string())
    readings = [_by_format(texts, form, zone) for form in forms]
    readings = [np.where(_is_likely(seconds), seconds, np.nan) for seconds in readings]
    named = zip(("ymd", "dmy", "mdy"), readings, strict=True)
    return {name: seconds for name, seconds in named if np.isfinite(seconds).mean() > 0.9}


def _only_reading(readings: dict[str, Seconds], require: Require, order: DateOrder) -> Seconds:
    counts = {name: np.isfinite(seconds).sum() for name, seconds in readings.items()}
    best = [name for name in readings if counts[name] == max(counts.values())]
    if counts[best[0]]:  # days that are taken for years spread a log over decades
        spans = {name: np.nanmax(readings[name]) - np.nanmin(readings[name]) for name in best}
        best = [name for name in best if spans[name] <= max(_TEN_YEARS, 2 * min(spans.values()))]
    if order.name in best:
        return readings[order.name]
    for other in best[1:]:
        require(~(np.abs(readings[best[0]] - readings[other]) > 0), _EITHER_WAY, False)
    if len(best) == 1 and counts[best[0]]:
        order.name = best[0]
    return readings[best[0]]


def _from_dates(
    texts: pa.Array, default_zone: str | float | None, require: Require, order: DateOrder
) -> Seconds:
    local, names = zones.split_zones(texts)
    # Year first, which leaves the libraries nothing to guess.
    orders = {"dmy": r"\3-\2-\1", "mdy": r"\3-\1-\2", "ymd": r"\1-\2-\3"}
    if not pc.any(pc.match_substring_regex(local, _NUMERIC_DATE)).as_py():
        orders = {"ymd": orders["ymd"]}
    elif not pc.any(pc.match_substring_regex(local, r"^\d\d[./-]\d\d[./-]\d\d\b")).as_py():
        del orders["ymd"]
    readings = {name: _local_times(_year_first(local, parts)) for name, parts in orders.items()}
    seconds = _only_reading(readings, require, order)

    read = np.isfinite(seconds)
    present = set(names[read])
    if (
        "" in present
        and default_zone is None
        and any(zones.known_zone(n, set()) for n in present - {""})
    ):
        require(
            ~read | (names != ""), "which names no zone, though others do; give --time-zone", False
        )
    for name in present:
        rows = read & (names == name)
        zone = zones.known_zone(name, present) if name else default_zone or 0.0
        if zone is None and len(present) > 1:  # with one zone, the order is right whichever it is
            require(~rows, "whose zone is unknown or has several meanings", False)
        seconds[rows] = zones.in_utc(seconds[rows], zone or 0.0)
    return seconds


def _year_first(texts: pa.Array, order: str) -> pa.Array:
    texts = pc.replace_substring_regex(texts, _NUMERIC_DATE, order)
    for century, years in (("19", "[7-9]"), ("20", "[0-6]")):
        texts = pc.replace_substring_regex(texts, rf"^({years}\d-\d\d?-\d)", century + r"\1")
    return texts


def _local_times(texts: pa.Array) -> Seconds:
    """Parses texts in groups of one shape, since pandas is fast with one format."""
    texts = pc.replace_substring_regex(texts, r"[\s\x{a0}\x{202f}]+", " ")
    # A month past 12 must fail, and not swap with the day.
    swapped = as_array(pc.match_substring_regex(texts, r"^\d{4}[./-](1[3-9]|[2-9]\d)\b"))
    usable = as_array(pc.match_substring_regex(texts, _HAS_DATE)) & ~swapped
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(texts, r"\d", "0"), r"\pL", "a")
    seconds = np.full(len(texts), np.nan)
    for _, group in texts.to_pandas()[usable].groupby(as_array(shapes)[usable]):
        # pandas knows a twelve-hour clock only by a morning's hour, and takes May for a full name.
        example = re.sub(r"\d\d?((:\d\d)+ ?)[AaPp][Mm]", r"11\1AM", group.iloc[0])
        example = re.sub(r"(?i)\bmay\b", "Jan", example)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            form = guess_datetime_format(example)
        parsed = _parsed(group, form) if form else np.full(len(group), np.nan)
        rest = np.isnan(parsed)
        if rest.any() and np.isfinite(_parsed(group[rest][:20], "mixed")).any():
            parsed[rest] = _parsed(group[rest], "mixed")  # by dateutil, one at a time
        seconds[group.index] = np.where(
            parsed > -1e10, parsed, np.nan
        )  # with no year, it is year 1
    return seconds

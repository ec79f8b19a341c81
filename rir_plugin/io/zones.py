"""Takes the zone off times that are text, and applies it."""

import re
import zoneinfo

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_AMERICAN = {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_HOURS = {
    **{"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2},
    **{"EEST": 3, "MSK": 3, "IST": 5.5, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9, "AEST": 10},
    **{"AEDT": 11, "NZST": 12, "NZDT": 13, "HST": -10, "AKST": -9, "AKDT": -8, **_AMERICAN},
}
# Names that several zones have, with those beside which the meaning above is certain.
_SHARED = {"CST": set(_AMERICAN), "IST": {"IST"}}
_OFFSET = r"[-+]\d\d?(?::?\d\d)?"
_ZONED = (
    r"^(?P<clock>.*?\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[AaPp]\.?[Mm]\.?)?)\s*"
    rf"(?P<zone>(?:UTC|GMT)?\s?{_OFFSET}|[A-Z]\w+(?:/[\w+-]+)+|[A-Z]{{3,5}}|[Zz])"
    r"(?:\s*(?:[A-Z]{3,5}|[(\[].*[)\]]))?(?P<year> \d{4})?$"  # a name may follow an offset
)


def split_zones(texts: pa.Array) -> tuple[pa.Array, NDArray[np.object_]]:
    """The local times, and each one's zone or ""."""
    parts = pc.extract_regex(texts, _ZONED)
    clock, zone, year = (pc.struct_field(parts, name) for name in ("clock", "zone", "year"))
    local = pc.binary_join_element_wise(clock, year, pa.scalar("", texts.type))
    return pc.coalesce(local, texts), zone.fill_null("").to_numpy(zero_copy_only=False)


def known_zone(name: str, others: set[str]) -> str | float | None:
    """A name in the tz database, or hours east of Greenwich; None if it is unknown or in doubt."""
    if match := re.fullmatch(r"(?:UTC|GMT)?\s?([-+])(\d\d?):?(\d\d)?", name):
        return (int(match[2]) + int(match[3] or 0) / 60) * (-1 if match[1] == "-" else 1)
    # These name a region with its summer time, unless the summer's name stands beside them.
    if name.upper() in ("CET", "EET", "WET") and f"{name.upper()[:2]}ST" not in others:
        return name.upper()
    if name.upper() in _HOURS:
        return _HOURS[name.upper()] if others <= _SHARED.get(name, others) else None
    try:
        return zoneinfo.ZoneInfo(name).key
    except (KeyError, OSError, ValueError):
        return None


def in_utc(local: NDArray[np.float64], zone: str | float) -> NDArray[np.float64]:
    """Converts local seconds to UTC. An hour that a clock change repeats is the first one."""
    if not isinstance(zone, str):
        return local - 3600 * zone
    clocks = pd.DatetimeIndex(np.floor(local).astype("datetime64[s]"))
    moments = clocks.tz_localize(zone, np.ones(len(local), bool), "shift_forward").tz_convert(None)
    return local + (moments - clocks).total_seconds().to_numpy()

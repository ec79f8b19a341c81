"""Decides which columns hold the user, the item, the value and the time."""

import re
from collections.abc import Mapping, Sequence

Wanted = Mapping[str, str | int | None]  # for each role a name, a number from 1, "none" or None

_USUAL_NAMES = {
    "user": "user u uid customer client visitor member account reviewer listener",
    "item": "item i iid product sku asin isbn movie film track song artist article book video "
    "business game content listing venue",
    "value": "value weight rating score count plays playcount clicks views quantity qty "
    "confidence stars",
    "time": "time timestamp ts date datetime createdat eventtime unixreviewtime",
}
ROLES = tuple(_USUAL_NAMES)
_KIND_NAMES = ("kind", "event", "eventtype", "action", "behavior", "behaviour", "behaviortype")


def _plain(name: str) -> str:
    """`User-ID`, `user_id:token` and `userId` are one name."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def role_of(name: str, suffix: str = "id") -> str | None:
    plain = _plain(name)
    if suffix == "name" and plain == "title":
        return "item"
    for role, usual in _USUAL_NAMES.items():
        stem = plain.removesuffix(suffix) if role in ("user", "item") else plain
        if {plain, stem} & set(usual.split()):
            return role
    return None


def list_columns(names: Sequence[str], has_header: bool) -> str:
    listed = ", ".join(f"{place + 1} {name!r}" for place, name in enumerate(names))
    return f"the columns are {listed}" if has_header else f"there is no header; row one is {listed}"


def _by_name(given: str | int | None) -> bool:
    return isinstance(given, str) and not given.isdecimal() and given.lower() != "none"


def named_columns(cells: Sequence[str], wanted: Wanted) -> int:
    """How many of these cells are a usual column name, or one that was asked for."""
    asked = {_plain(str(given)) for given in wanted.values() if _by_name(given)}
    return sum(
        bool(role_of(cell) or role_of(cell, "name")) or _plain(cell) in asked for cell in cells
    )


def choose_columns(
    names: Sequence[str], has_header: bool, wanted: Wanted, with_times: bool
) -> dict[str, int]:
    """Each role's place among `names`. All but the user and the item may be missing."""
    listed = list_columns(names, has_header)
    chosen = {
        role: _find(str(given), names if has_header else [""] * len(names), role, listed)
        for role, given in wanted.items()
        if given is not None and (str(given).lower() != "none" or role in ("user", "item"))
    }
    if len(set(chosen.values())) < len(chosen):
        raise ValueError(f"one column is given two roles; {listed}")
    # Without a header, the usual order holds only while nothing given contradicts it.
    by_position = len(names) <= 4 and all(
        role in (ROLES[:2] if place < 2 else [ROLES[place]])
        for role, place in chosen.items()
        if role in ROLES
    )

    for position, role in enumerate(ROLES):
        if wanted.get(role) is not None:
            continue
        if has_header:
            found = [p for p, name in enumerate(names) if role_of(name) == role]
            # A column of names serves where there is none of ids.
            found = found or [p for p, name in enumerate(names) if role_of(name, "name") == role]
        else:
            found = [position] if by_position and position < len(names) else []
        found = [place for place in found if place not in chosen.values()]
        needed = role in ("user", "item") or (role == "time" and with_times)
        if len(found) == 1:
            chosen[role] = found[0]
        elif needed or (found and role == "value"):
            problem = "more than one column could be" if found else "no column is clearly"
            raise ValueError(f"{problem} the {role}; {listed}. Choose with --{role}-column")
    kinds = [p for p, name in enumerate(names) if _plain(name) in _KIND_NAMES]
    kinds = [place for place in kinds if place not in chosen.values()]
    if has_header and len(kinds) == 1 and wanted.get("kind") is None:
        chosen["kind"] = kinds[0]
    if with_times and "time" not in chosen:
        raise ValueError("a split by time needs a time column")
    return chosen


def _find(given: str, names: Sequence[str], role: str, listed: str) -> int:
    for spelling in (str, _plain):
        places = [place for place, name in enumerate(names) if spelling(name) == spelling(given)]
        if len(places) == 1:
            return places[0]
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return int(given) - 1
    raise ValueError(f"--{role}-column {given!r} does not name exactly one column; {listed}")

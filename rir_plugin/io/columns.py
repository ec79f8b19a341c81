"""Decides which columns hold the user, the item, the value, the time and the kind."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from .names import CLEAR, ROLES, place_named, plain, rank

if TYPE_CHECKING:  # `rir --help` imports this module, and must not wait for pandas
    from .evidence import Evidence

_LESSER = 6  # the rank of an id such as device_id, which serves where there is no better
Wanted = Mapping[str, str | int | None]  # for each role a name, a number from 1, "none" or None
Labels = dict[str, str | int]  # for each role a name or, with no header, a number from 1


@dataclass(frozen=True)
class Earlier:
    """The columns of an earlier source of the same log, such as the one that was fitted."""

    labels: Labels = field(default_factory=dict)
    passed_over: Sequence[str] = ()  # the names of its other columns
    identities: dict[str, str] = field(default_factory=dict)  # those of events' and orders' ids
    numbered_rows: int = 0  # how many it had, if its events' ids may only have counted them
    date_order: str | None = None


def list_columns(names: Sequence[str], has_header: bool) -> str:
    listed = ", ".join(f"{place + 1} {name[:60]!r}" for place, name in enumerate(names[:50]))
    return f"the columns are {listed}" if has_header else f"there is no header; row one is {listed}"


def _by_name(given: str | int | None) -> bool:
    return isinstance(given, str) and not given.isdecimal() and given.lower() != "none"


def named_columns(cells: Sequence[str], asked: Sequence[str | int | None]) -> int:
    """How many of these cells are surely column names: usual ones, or ones that were asked for."""
    names = {plain(str(given)) for given in asked if _by_name(given)}
    ranks = [{role: rank(cell, role) for role in ROLES} for cell in cells[:200]]
    clear = sum(
        plain(cell) in names or any(r is not None and r <= CLEAR for r in fits.values())
        for cell, fits in zip(cells, ranks, strict=False)
    )
    both = all(any(fits[role] is not None for fits in ranks) for role in ("user", "item"))
    return max(clear, 2 * both)


def item_ranks(names: Sequence[str], asked: Sequence[str | int | None]) -> dict[int, float]:
    """The columns named like an item table's ids, each with its rank. The least is best."""
    known = {plain(str(given)): -1 for given in asked if _by_name(given)} | {"item": -2}
    ranks = [known.get(plain(n), 3.5 if plain(n) == "id" else rank(n, "item")) for n in names]
    return {place: r for place, r in enumerate(ranks) if r is not None and r <= 7}


def likely_places(names: Sequence[str]) -> list[int]:
    """The columns that choosing the roles, and then reading them, will probably need."""
    places = [p for p, name in enumerate(names) if plain(name) == "name"]
    for role in (*ROLES, "kind"):
        ranks = {p: r for p, name in enumerate(names) if (r := rank(name, role)) is not None}
        is_label = {p: role == "item" and r > _LESSER for p, r in ranks.items()}
        places += _best(ranks) + [p for p in ranks if role != "value" and not is_label[p]]
    return places


class Choice(NamedTuple):
    """The place of each role's column, and any reason why the times can't be used."""

    places: dict[str, int]
    time_problem: str | None  # why there is no time, where columns for it compete


def choose_columns(
    names: Sequence[str],
    order: Sequence[str] | None,
    wanted: Wanted,
    earlier: Earlier,
    evidence: "Evidence",
) -> Choice:
    """Chooses each role's column.

    `order` has the usual role of each column, where `names` is no header but the first row.
    """
    has_header, listed = order is None, list_columns(names, order is None)
    places = {
        role: _find(str(given), names if has_header else [""] * len(names), role, listed)
        for role, given in wanted.items()
        if given is not None and (str(given).lower() != "none" or role in ("user", "item"))
    }
    if len(set(places.values())) < len(places):
        raise ValueError(f"one column is given two roles; {listed}")
    open_roles = [role for role in (*ROLES, "kind") if wanted.get(role) is None]
    for role in open_roles:
        place = _as_before(earlier.labels.get(role), names, has_header)
        if place is not None and place not in places.values():
            places[role] = place
    # The usual order holds only while nothing given contradicts it.
    if order and not all(_agrees(role, place, order) for role, place in places.items()):
        order = ()

    passed_over, time_problem = set(map(plain, earlier.passed_over)), None
    for role in (role for role in open_roles if role not in places):
        if order is None:
            # Some models were fitted without reading the kinds, whose refunds still matter.
            free = (p for p, n in enumerate(names) if role == "kind" or plain(n) not in passed_over)
            ranks = {p: r for p in free if (r := rank(names[p], role)) is not None}
        else:
            ranks = {place: 0 for place, usual in enumerate(order) if usual == role}
        ranks = {place: r for place, r in ranks.items() if place not in places.values()}
        best = _best(ranks if order is not None else _borne_out(role, ranks, places, evidence))
        doubt = "more than one column could be" if best else "no column is clearly"
        problem = f"{doubt} the {role}; {listed}. Choose with --{role}-column"
        if len(best) == 1:
            places[role] = best[0]
        elif role in ("user", "item") or (role == "value" and best and ranks[best[0]] <= CLEAR):
            raise ValueError(problem)
        elif role == "time" and best:
            time_problem = problem
    return Choice(places, time_problem)


def _best(ranks: Mapping[int, float]) -> list[int]:
    least = min(ranks.values(), default=None)
    return [place for place, rank in ranks.items() if rank == least]


def _borne_out(
    role: str, ranks: dict[int, int], places: dict[str, int], evidence: "Evidence"
) -> dict[int, int]:
    """Those of the candidates for a role that their cells leave, with their ranks."""
    if role not in ("user", "item"):
        sides = places["user"], places["item"]
        ranks = {place: r for place, r in ranks.items() if evidence.is_beside(place, sides)}
    if role == "kind":
        return {p: r for p, r in ranks.items() if not r or evidence.is_kind(p, r, *sides)}
    filled = dict(ranks)

    def is_useless(place: int) -> bool:
        others = filled.keys() - {place}
        if role == "user" and others and filled[place] >= _LESSER:  # such as a rare device's id
            return 2 * evidence.filled_share(place) <= max(map(evidence.filled_share, others))
        if role == "item" and others and evidence.has_no_items(place):
            return any(filled[p] <= _LESSER and not evidence.has_no_items(p) for p in others)
        return evidence.is_empty(place)

    while useless := [place for place in _best(filled) if is_useless(place)]:
        filled = {place: r for place, r in filled.items() if place not in useless}
    if role == "time":
        for day in _best(filled):
            if finer := [p for p in filled if p != day and evidence.refines(day, p)]:
                best = filled.pop(day)
                filled |= dict.fromkeys(_best({p: filled[p] for p in finer}), best)
    # With no other, reading says that the column is empty.
    return filled or (ranks if role in ("user", "item") else {})


def _agrees(role: str, place: int, order: Sequence[str]) -> bool:
    return role == "kind" or (
        (place < 2) == (role in ROLES[:2]) and order[place] in (role, *ROLES[:2])
    )


def _as_before(label: str | int | None, names: Sequence[str], has_header: bool) -> int | None:
    if isinstance(label, int):
        return label - 1 if not has_header and label <= len(names) else None
    return place_named(label, names) if label is not None and has_header else None


def _find(given: str, names: Sequence[str], role: str, listed: str) -> int:
    if (place := place_named(given, names)) is not None:
        return place
    if given.isdecimal() and 1 <= int(given) <= len(names):
        return int(given) - 1
    raise ValueError(f"--{role}-column {given!r} does not name exactly one column; {listed}")

"""The rule that gives items their places in a list."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ... import limits
from ...settings import Check, whole
from ..rule import Count, Rule

if TYPE_CHECKING:
    from ..catalogue import Catalogue
    from ..selection import Selection


def _places(given: Any) -> dict[str, int]:
    from ...data.spelling import id_text

    if not isinstance(given, Mapping) or len(given) > limits.PINS:
        raise TypeError
    places = {id_text(item): whole(1).clean(place) for item, place in given.items()}
    if len(set(places.values())) < len(given):
        raise ValueError
    return places


def _apply(catalogue: "Catalogue", selection: "Selection", places: dict[str, int]) -> "Selection":
    for name, place in sorted(places.items(), key=lambda pin: pin[1]):
        if (item := catalogue.items.get(name)) >= 0:
            selection = selection.pinned(item, place)
    return selection


def _parse(texts: list[str]) -> dict[str, int]:
    places = {}
    for text in texts:
        item, _, place = text.rpartition("=")
        if not item or not place.isdecimal() or item in places:
            raise ValueError(f"{text!r} must be of the form 85123A=1, once for each item")
        places[item] = int(place)
    return places


RULE = Rule(
    'Puts items at their places, such as `{"85123A": 1}`, unless they are seen or barred.',
    Check(f"a dict of up to {limits.PINS} ids, each with another place from 1", _places),
    _apply,
    dict[str, Count],
    "ID=PLACE",
    _parse,
)

"""The rule that raises or buries the items that meet conditions."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ... import limits
from ...settings import Check, number
from ..rule import IDS, Rule, by_column
from .where import from_json, parse_conditions

if TYPE_CHECKING:
    from ..catalogue import Catalogue
    from ..selection import Selection

_FACTOR = number(1e-30, 1e30)


def _boosts(given: Any) -> list[dict[str, Any]]:
    boosts = [given] if isinstance(given, Mapping) else list(given)
    if len(boosts) > limits.BOOSTS:
        raise ValueError
    return [_boost(by_column(boost)) for boost in boosts]


def _boost(given: dict[str, Any]) -> dict[str, Any]:
    if given.keys() not in ({"where", "by"}, {"items", "by"}):
        raise ValueError
    # A file's 1.50 comes as text, since an id may be spelt so.
    factor = _FACTOR.clean(float(by) if isinstance(by := given["by"], str) else by)
    if "items" in given:
        return {"items": IDS.clean(given["items"]), "by": factor}
    return {"where": by_column(given["where"]), "by": factor}


def _apply(
    catalogue: "Catalogue", selection: "Selection", boosts: list[dict[str, Any]]
) -> "Selection":
    for boost in boosts:
        is_by_id = "items" in boost
        items = (
            catalogue.rows_of(boost["items"]) if is_by_id else catalogue.matching(boost["where"])
        )
        selection = selection.boosted(items, boost["by"])
    return selection


def _parse(texts: list[str]) -> list[Any]:
    boosts = []
    for text in texts:
        if text.lstrip().startswith(("{", "[")):
            given = from_json(text)
            boosts += given if isinstance(given, list) else [given]
            continue
        condition, _, factor = text.rpartition(":")
        try:
            boosts.append({"by": float(factor), "where": parse_conditions([condition])})
        except ValueError:
            raise ValueError(
                f"{text!r} must be a condition and a factor, as brand=acme:2"
            ) from None
    return boosts


RULE = Rule(
    'Raises items, as `[{"where": {"brand": "acme"}, "by": 2}]` about halves their places. '
    "A factor below 1 buries them.",
    Check(
        f"up to {limits.BOOSTS} dicts, each with by, a factor above 0, and with where or items",
        _boosts,
    ),
    _apply,
    list[dict[str, Any]],
    "CONDITION:FACTOR|JSON",
    _parse,
)

"""Opens pickles in which a model holds its arrays itself, and not in a state."""

from typing import Any

from .space import SIDES
from .states import CodeState, FloatState, FoldInFacts


def migrated(attributes: dict[str, Any]) -> dict[str, Any]:
    if "_objective" not in attributes:
        return attributes
    old = dict(attributes)
    for derived in ("_cache", "_user_norms", "_item_norms"):
        old.pop(derived, None)
    state = _codes(old) if "_codes" in old else _floats(old)
    return old | {"_state": state}


def _floats(old: dict[str, Any]) -> FloatState | None:
    facts = FoldInFacts(old.pop("_objective"), old.pop("_terms"), old.pop("_item_counts"))
    users, items = old.pop("user_factors"), old.pop("item_factors")
    if users is None and items is None:
        return None
    return FloatState(users, items, facts if facts.objective else None)


def _codes(old: dict[str, Any]) -> CodeState | None:
    names = ("_objective", "_fitted_bits", "_codes", "_counts", "_score_sums", "_floats")
    objective, bits, codes, counts, score_sums, floats = (old.pop(name, None) for name in names)
    if objective is None:
        return None
    codes, counts = ({side: held[f"{side}s"] for side in SIDES} for held in (codes, counts))
    return CodeState(objective, bits, codes, counts, score_sums, floats and floats._state)

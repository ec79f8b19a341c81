"""The hybrid's settings."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from ..settings import Check, number, one_of, optional, setting, whole
from ..solvers.settings import RIRSettings
from .heads import HORIZONS
from .signals import declared

SECOND_STAGE = "second-stage"
SIGNAL_GROUPS = (
    *dict.fromkeys(signal.group for signal in declared(["any"])),
    "content",
    "orders",
    SECOND_STAGE,
)
FEATURE_KINDS = ("text", "category", "tags", "number", "embedding", "rules")


def _groups(text: str) -> str:
    if not set(str.split(text, "+")) <= {"", *SIGNAL_GROUPS}:
        raise ValueError
    return text


def _by_name(check: Check[object], expected: str) -> Check[object]:
    def clean(given: Any) -> dict[str, object]:
        return {str(name): check.clean(value) for name, value in dict(given).items()}

    return optional(Check(f"None, or a dict of {expected}", clean))


@dataclass(eq=False)
class HybridSettings(RIRSettings):
    """The settings of HybridRIR. Those that it inherits from RIR are the taste's."""

    iterations: int = setting(
        6, whole(1), "Epochs of the taste's fit. Some are spent on the earlier events alone."
    )
    _: KW_ONLY
    horizon: str = setting(
        "period",
        one_of(*HORIZONS),
        "What a list for a stored user alone predicts: the coming days, or their next event.",
    )
    target: str | None = setting(
        None,
        optional(Check("a kind of event, or None", str.__str__)),
        'The kind to predict, or "none". None takes one that plainly means a purchase.',
    )
    neighbours: int = setting(150, whole(1, 10_000), "Kept for each item.")
    window: int = setting(
        10, whole(1, 1000), "The most places between two events that are neighbours."
    )
    without: str = setting(
        "",
        Check(f"any of {', '.join(SIGNAL_GROUPS)}, joined by +", _groups),
        "Signals to leave out.",
    )
    blend: dict[str, float] | None = setting(
        None,
        _by_name(number(-1e6, 1e6), "signals and numbers"),
        "Weights to use in place of fitted ones. Any others keep their prior.",
    )
    tilt: dict[str, float] | None = setting(
        None,
        _by_name(number(-1e6, 1e6), "signals and numbers"),
        "Amounts to add to the fitted weights. With popularity below 0, lists lean to rare items.",
    )
    feature_kinds: dict[str, str] | None = setting(
        None,
        _by_name(one_of(*FEATURE_KINDS), f"columns and any of {', '.join(FEATURE_KINDS)}"),
        "In place of the kinds that are inferred for the item features; rules is not learnt from.",
    )

"""How a setting is declared once, with its check and its meaning, for every front end to read."""

import dataclasses
import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

Declared = TypeVar("Declared", bound="Settings")


@dataclass(frozen=True)
class Rule:
    """What a setting may be. `clean` gives its plain form, or raises TypeError or ValueError."""

    expected: str
    clean: Callable[[Any], Any]

    def check(self, name: str, value: Any) -> Any:
        try:
            return self.clean(value)
        except (TypeError, ValueError):
            raise ValueError(f"{name} must be {self.expected}, not {value!r}") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def whole(lowest: int, highest: float = math.inf) -> Rule:
    def clean(value: Any) -> int:
        _require(isinstance(value, numbers.Integral) and not isinstance(value, bool))
        _require(lowest <= value <= highest)
        return int(value)

    bounds = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
    return Rule(f"a whole number {bounds}", clean)


def number(lowest: float, highest: float, auto: bool = False) -> Rule:
    def clean(value: Any) -> float | str:
        if auto and isinstance(value, str) and value == "auto":
            return value
        _require(isinstance(value, numbers.Real) and not isinstance(value, bool))
        _require(lowest <= value <= highest)
        return float(value)

    return Rule(('"auto" or ' if auto else "") + f"a number from {lowest:g} to {highest:g}", clean)


def one_of(*choices: str) -> Rule:
    return Rule(
        "one of " + ", ".join(f'"{c}"' for c in choices), lambda v: choices[choices.index(v)]
    )


def _clean_flag(value: Any) -> bool:
    _require(value in (False, True))
    return bool(value)


def _clean_dtype(value: Any) -> np.dtype:
    _require(value is not None and np.dtype(value) in (np.float32, np.float64))
    return np.dtype(value)


def _clean_seed(value: Any) -> int | None:
    # One number is drawn from a generator, so that the model can be saved and refitted alike.
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int.from_bytes(value.bytes(7), "little")
    return None if value is None else whole(0).clean(value)


FLAG = Rule("True or False", _clean_flag)
FLOAT_TYPE = Rule("float32 or float64", _clean_dtype)
SEED = Rule("None, a whole number of at least 0, or a NumPy generator", _clean_seed)


class Range(NamedTuple):
    """Where the tuner looks, and its first try. For an "auto" setting, as multiples of that."""

    low: float
    high: float
    start: float
    log: bool = False


def setting(default: Any, rule: Rule, meaning: str, tuned: Range | None = None) -> Any:
    metadata = {"rule": rule, "meaning": meaning, "tuned": tuned}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(eq=False)
class Settings:
    """The base of classes whose fields are all made by `setting`."""

    def __post_init__(self) -> None:
        self._check_settings()

    def _check_settings(self) -> None:
        for field in dataclasses.fields(self):
            value = field.metadata["rule"].check(field.name, getattr(self, field.name))
            setattr(self, field.name, value)


def plain_values(settings: Settings) -> dict[str, Any]:
    """The checked settings as JSON and YAML can hold them."""
    settings._check_settings()
    values = {field.name: getattr(settings, field.name) for field in dataclasses.fields(settings)}
    return {name: v.name if isinstance(v, np.dtype) else v for name, v in values.items()}


def from_values(kind: type[Declared], values: dict[str, Any]) -> Declared:
    known = [field.name for field in dataclasses.fields(kind)]
    for name in values:
        if name not in known:
            raise ValueError(f"{kind.__name__} has no setting {name!r}; it has {', '.join(known)}")
    return kind(**values)

"""The checks of settings and arguments. A setting is declared once, for every front end to read.

The command line builds its flags from here, so NumPy is imported only where a check needs it.
"""

import dataclasses
import math
import numbers
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

Declared = TypeVar("Declared", bound="Settings")
Documented = TypeVar("Documented")
Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True)
class Check(Generic[Value]):
    """What a setting may be. `clean` gives its plain form, or raises TypeError or ValueError."""

    expected: str
    clean: Callable[[Any], Value]

    def validate(self, name: str, value: object) -> Value:
        try:
            return self.clean(value)
        except (TypeError, ValueError):
            raise ValueError(f"{name} must be {self.expected}, not {value!r}") from None


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def whole(lowest: int, highest: float = math.inf) -> Check[int]:
    def clean(value: Any) -> int:
        _require(isinstance(value, numbers.Integral) and not isinstance(value, bool))
        _require(lowest <= value <= highest)
        return int(value)

    bounds = f"of at least {lowest}" if highest == math.inf else f"from {lowest} to {highest:,}"
    return Check(f"a whole number {bounds}", clean)


def number(lowest: float, highest: float, auto: bool = False) -> Check[Any]:
    def clean(value: Any) -> float | str:
        if auto and isinstance(value, str) and value == "auto":
            return value
        _require(isinstance(value, numbers.Real) and not isinstance(value, bool))
        _require(lowest <= value <= highest)
        return float(value)

    return Check(('"auto" or ' if auto else "") + f"a number from {lowest:g} to {highest:g}", clean)


def one_of(*choices: str) -> Check[str]:
    return Check(
        "one of " + ", ".join(f'"{c}"' for c in choices), lambda v: choices[choices.index(v)]
    )


def optional(check: Check[Value]) -> Check[Value | None]:
    return Check(check.expected, lambda value: None if value is None else check.clean(value))


def _clean_flag(value: object) -> bool:
    _require(value in (False, True))
    return bool(value)


def _clean_dtype(value: Any) -> object:
    import numpy as np

    _require(value is not None and np.dtype(value) in (np.float32, np.float64))
    return np.dtype(value)


def _clean_seed(value: object) -> int | None:
    import numpy as np

    # One number is drawn from a generator, so that the model can be saved and refitted alike.
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return int.from_bytes(value.bytes(7), "little")
    return None if value is None else whole(0).clean(value)


FLAG = Check("True or False", _clean_flag)
FLOAT_TYPE = Check("float32 or float64", _clean_dtype)
SEED = Check("None, a whole number of at least 0, or a NumPy generator", _clean_seed)


class Range(NamedTuple):
    """Where the tuner looks, and its first try. For an "auto" setting, as multiples of that."""

    low: float
    high: float
    start: float
    log: bool = False


def setting(
    default: object,
    check: Check[object],
    meaning: str,
    tuned: Range | None = None,
    metavar: str | None = None,
) -> Any:
    """A dataclass field. `metavar` stands for the value in the help of a flag made from it."""
    metadata = {"check": check, "meaning": meaning, "tuned": tuned, "metavar": metavar}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(eq=False)
class Settings:
    """The base of classes whose fields are all made by `setting`."""

    def __post_init__(self) -> None:
        check_settings(self)


def check_settings(settings: Settings) -> None:
    """Checks every setting, since one can be assigned. Each takes its plain form."""
    for field in _declared_fields(type(settings)):
        value = field.metadata["check"].validate(field.name, getattr(settings, field.name))
        setattr(settings, field.name, value)


def _declared_fields(kind: type[Settings]) -> list[dataclasses.Field]:
    """The fields that are settings. A user's subclass may have plain fields too."""
    return [field for field in dataclasses.fields(kind) if "check" in field.metadata]


def setting_names(kind: type[Settings]) -> list[str]:
    return [field.name for field in _declared_fields(kind)]


def plain_values(settings: Settings) -> dict[str, Any]:
    """The checked settings as JSON and YAML can hold them."""
    import numpy as np

    check_settings(settings)
    values = {name: getattr(settings, name) for name in setting_names(type(settings))}
    return {name: v.name if isinstance(v, np.dtype) else v for name, v in values.items()}


def from_values(kind: type[Declared], values: dict[str, Any]) -> Declared:
    known = setting_names(kind)
    for name in values:
        if name not in known:
            raise ValueError(f"{kind.__name__} has no setting {name!r}; it has {', '.join(known)}")
    return kind(**values)


def describe(name: str, default: object, check: Check[object], meaning: str) -> str:
    """One argument's entry in a docstring."""
    shown = getattr(default, "__name__", None) or repr(default).replace("'", '"')
    text = f"{name}: {meaning} It must be {check.expected}; the default is {shown}."
    return textwrap.fill(text, 88, subsequent_indent="    ")


def with_entries(docstring: str | None, entries: list[str]) -> str | None:
    """Puts `entries` in place of the line `{settings}`. Under -OO there is no docstring."""
    return docstring and re.sub(
        r"(?m)^( *)\{settings\}$",
        lambda line: textwrap.indent("\n".join(entries), line[1]),
        docstring,
    )


def documenting(*kinds: type[Settings]) -> Callable[[Documented], Documented]:
    """Lists these classes' settings in the docstring of what it decorates."""
    entries = [
        describe(field.name, field.default, field.metadata["check"], field.metadata["meaning"])
        for kind in kinds
        for field in dataclasses.fields(kind)
    ]

    def document(target: Documented) -> Documented:
        target.__doc__ = with_entries(target.__doc__, entries)
        return target

    return document

"""The signals whose weighted sum is the hybrid's score (docs/method.md)."""

from collections.abc import Sequence
from importlib import import_module

import numpy as np
from numpy.typing import NDArray

from .base import ItemSignal, Signal
from .personal import PERSONAL, had_lately_as

# The modules whose SIGNALS are the same for all users. A new one needs only its name here.
_ITEM_MODULES = ["sales", "habits"]
OF_ITEMS: list[ItemSignal] = [
    signal for name in _ITEM_MODULES for signal in import_module(f".{name}", __name__).SIGNALS
]

# The signals of files from before weights had names, so this never changes. Those of the kinds
# stood between the two lists.
_UNNAMED = (
    [
        "taste",
        "recent taste",
        "lasting taste",
        "neighbours",
        "recent neighbours",
        "had",
        "times had",
        "had lately",
    ],
    ["popularity", "trend", "sharp trend"],
)


def declared(kinds: Sequence[str]) -> list[Signal]:
    """All signals for a log with these kinds, in the order of their weights."""
    return [*PERSONAL, *map(had_lately_as, kinds), *OF_ITEMS]


def stored_names(names: Sequence[str] | None, kinds: Sequence[str]) -> Sequence[str]:
    """The signal of each weight in a file or a pickle, which may not have named them."""
    if names is not None:
        return names
    return [*_UNNAMED[0], *(f"had lately as {kind}" for kind in kinds), *_UNNAMED[1]]


def in_order(weights: NDArray, stored: Sequence[str], wanted: Sequence[str]) -> NDArray:
    """Stored weights, a row for each name, with zeros for the names that have been added since."""
    places = {name: place for place, name in enumerate(wanted)}
    if unknown := [name for name in stored if name not in places]:
        raise ValueError(f"the model has the signal {unknown[0]!r}; upgrade rir-plugin to read it")
    ordered = np.zeros((len(places), *weights.shape[1:]), weights.dtype)
    ordered[[places[name] for name in stored]] = weights
    return ordered

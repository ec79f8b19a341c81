"""The second stage's inputs that describe a query, and so are the same for all its items."""

from collections.abc import Sequence
from typing import NamedTuple

from . import OF_ITEMS, PERSONAL, had_lately_as


class ContextInput(NamedTuple):
    """One number of the context. A file knows it by its name."""

    name: str
    signal: str | None = None  # whose values it repeats, and which it is left out with


_OF_QUERY = (
    "items had",
    "share of repeats",
    "has times",
    "time since the last event",
    "time between the last two items",
    "time since the first item",
)
_COUNTS = 3  # the last of the personal signals, which a history keeps for each of its items


def context_inputs(kinds: Sequence[str]) -> list[ContextInput]:
    """The context for a log with these kinds, in the order of kernels/profile.pxd."""
    of_last = [*PERSONAL[-_COUNTS:], *map(had_lately_as, kinds), *OF_ITEMS]
    return [
        *map(ContextInput, _OF_QUERY),
        *(ContextInput(f"the last item's {signal.name}", signal.name) for signal in of_last),
        *(ContextInput(f"the latest items' {signal.name}", signal.name) for signal in OF_ITEMS),
    ]

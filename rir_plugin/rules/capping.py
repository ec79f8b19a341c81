"""Counts the items of a list that share a value, such as a brand."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows


class Cap(NamedTuple):
    """The most items in a list that may share a value."""

    values: Rows  # of each item
    limit: int


class Tally:
    """How often one list has each capped value so far."""

    def __init__(self, caps: Sequence[Cap]) -> None:
        self._counted = [(cap, dict[int, int]()) for cap in caps]

    def admits(self, item: int) -> bool:
        """Counts the item, unless one of its values is at its limit."""
        values = [
            (counts, value, cap.limit)
            for cap, counts in self._counted
            for value in cap.values.row(item).tolist()
        ]
        if any(counts.get(value, 0) >= limit for counts, value, limit in values):
            return False
        for counts, value, _ in values:
            counts[value] = counts.get(value, 0) + 1
        return True

    def barred(self) -> list[NDArray[np.int32]]:
        """For each cap, the items with a value that is at its limit."""
        barred = []
        for (values, limit), counts in self._counted:
            is_full = np.zeros(values.columns, bool)
            is_full[[value for value, count in counts.items() if count >= limit]] = True
            barred.append(values.owners()[is_full[values.indices]])
        return barred

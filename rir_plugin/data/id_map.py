"""Between users' own ids and the numbers of a model's rows."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ids = NDArray[np.object_]  # of str


class IdMap:
    """Distinct ids, in the order of the rows. It never changes."""

    def __init__(self, ids: Ids) -> None:
        self._index = pd.Index(ids, dtype=object)

    def __len__(self) -> int:
        return len(self._index)

    @property
    def ids(self) -> Ids:
        return self._index.to_numpy()

    def find(self, ids: Ids) -> NDArray[np.intp]:
        """The row of each, or -1."""
        return self._index.get_indexer(ids)

    def rows_of(self, ids: Ids, side: str) -> NDArray[np.intp]:
        rows = self.find(ids)
        if (rows < 0).any():
            raise KeyError(f"the model does not know the {side} {ids[rows < 0][0]!r}")
        return rows

    def extended(self, ids: Ids) -> "IdMap":
        """With those of `ids` that are new after the others, sorted."""
        return IdMap(np.concatenate([self.ids, np.sort(ids[self.find(ids) < 0])]))


def as_ids(given: object) -> Ids:
    """One id or many, as text."""
    many = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    return np.array([_text(name) for name in many], object)


def _text(name: object) -> str:
    """As the reader spells it: a column of whole numbers often arrives as floats."""
    return str(int(name) if isinstance(name, float | np.floating) and name % 1 == 0 else name)

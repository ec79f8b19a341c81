"""Between users' own ids and the numbers of a model's rows."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .spelling import id_text, respelled

Ids = NDArray[np.object_]  # of str


class IdMap:
    """Distinct ids, in the order of the rows. It never changes."""

    def __init__(self, ids: Ids) -> None:
        self._index = pd.Index(ids, dtype=object)
        self.ids: Ids = self._index.to_numpy()
        self._floats: dict[str, int] | None = None

    def __reduce__(self) -> tuple[type, tuple[Ids]]:
        return IdMap, (self.ids,)

    def __len__(self) -> int:
        return len(self._index)

    def find(self, ids: Ids) -> NDArray[np.intp]:
        """The row of each, or -1. A number finds its row in any spelling, its own first."""
        rows = self._index.get_indexer(pd.Index(ids, dtype=object))
        if len(missing := np.flatnonzero(rows < 0)):
            plain = [respelled(name) for name in ids[missing]]
            found = self._index.get_indexer(pd.Index(plain, dtype=object))
            if floats := self._spelled_as_floats():
                found = np.where(found < 0, [floats.get(name, -1) for name in plain], found)
            rows[missing] = found
        return rows

    def row_of(self, given: object, side: str) -> int:
        """As `rows_of`, for one id of any type."""
        name = given if type(given) is str else id_text(given)
        try:
            return self._index.get_loc(name)
        except KeyError:
            return self.rows_of(np.array([name], object), side).item()

    def _spelled_as_floats(self) -> dict[str, int]:
        """Earlier releases kept a file's 17850.0 as it was written."""
        if self._floats is None:
            spellings = ((row, name, respelled(name)) for row, name in enumerate(self.ids))
            self._floats = {plain: row for row, name, plain in spellings if plain != name}
        return self._floats

    def rows_of(self, ids: Ids, side: str) -> NDArray[np.intp]:
        rows = self.find(ids)
        if (rows < 0).any():
            raise KeyError(f"the model does not know the {side} {ids[rows < 0][0]!r}")
        return rows

    def extended(self, ids: Ids) -> "IdMap":
        """With those of `ids` that are new after the others, sorted."""
        new = ids[self.find(ids) < 0]
        return IdMap(np.concatenate([self.ids, np.sort(new)])) if len(new) else self

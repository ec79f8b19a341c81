"""Between users' own ids and the numbers of a model's rows."""

import copy
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..arrays.patched import MOST_PATCHED
from ..runtime.locks import cached_property
from .spelling import plain_id

Ids = NDArray[np.object_]  # of str
_FEW = 200  # are quicker to find one by one
_ODD_MARK = re.compile(r"[.,+\s]")  # of which a float or a padded id has one


class IdMap:
    """Distinct ids, in the order of the rows. It never changes."""

    def __init__(self, ids: Ids) -> None:
        self._index = pd.Index(ids, dtype=object)
        self._later: dict[str, int] = {}  # a few more, so that adding them builds no index
        self._later_ids: Ids = np.empty(0, object)
        self._spellings: dict[str, int] | None = None

    def __reduce__(self) -> tuple[type, tuple[Ids]]:
        return IdMap, (self.ids,)

    def __len__(self) -> int:
        return len(self._index) + len(self._later)

    @cached_property
    def ids(self) -> Ids:
        first = self._index.to_numpy()
        return np.concatenate([first, self._later_ids]) if self._later else first

    def names(self, rows: NDArray) -> Ids:
        """The ids of these rows, as `ids[rows]` gives them."""
        first = self._index.to_numpy()
        names, is_later = np.empty(len(rows), object), rows >= len(first)
        names[~is_later] = first[rows[~is_later]]
        names[is_later] = self._later_ids[rows[is_later] - len(first)]
        return names

    def find(self, ids: Ids) -> NDArray[np.intp]:
        """The row of each, or -1. An id finds its row in any spelling or padding, its own first."""
        if len(ids) <= _FEW:
            return np.fromiter(map(self.get, ids.tolist()), np.intp, len(ids))
        rows = self._as_spelled(ids)
        if len(missing := np.flatnonzero(rows < 0)):
            plain = np.array([plain_id(name) for name in ids[missing]], object)
            respelled_rows = self._as_spelled(plain)
            if others := self._other_spellings():
                respelled_rows = np.where(
                    respelled_rows < 0, [others.get(name, -1) for name in plain], respelled_rows
                )
            rows[missing] = respelled_rows
        return rows

    def _as_spelled(self, ids: Ids) -> NDArray[np.intp]:
        rows = self._index.get_indexer(pd.Index(ids, dtype=object))
        if self._later:
            rows[rows < 0] = [self._later.get(name, -1) for name in ids[rows < 0]]
        return rows

    def get(self, name: str) -> int:
        """The row of one id, or -1, as `find` gives it."""
        try:
            return self._later[name] if name in self._later else self._index.get_loc(name)
        except KeyError:
            plain = plain_id(name)
            return self._other_spellings().get(name, -1) if plain == name else self.get(plain)

    def containing(self, text: str) -> NDArray[np.bool_]:
        """The ids with that text in them, in any letter case."""
        return pc.match_substring(self._texts, text, ignore_case=True).to_numpy(
            zero_copy_only=False
        )

    @cached_property
    def _texts(self) -> pa.Array:
        return pa.array(self.ids, pa.large_string())

    def _other_spellings(self) -> dict[str, int]:
        """The rows by the plain spelling of ids that are padded, or written as 17850.0."""
        if self._spellings is None:
            self._spellings = _other_spellings_among(self.ids, 0)
        return self._spellings

    def extended(self, ids: Ids) -> "IdMap":
        """A map that also has the new ones among `ids`, sorted, after the others."""
        return self._followed_by(np.sort(ids[self.find(ids) < 0]))

    def _followed_by(self, new: Ids) -> "IdMap":
        if not len(new):
            return self
        if len(self._later) + len(new) > MOST_PATCHED * len(self._index):
            return IdMap(np.concatenate([self.ids, new]))
        longer = copy.copy(self)
        longer._later = self._later | {name: row for row, name in enumerate(new, len(self))}
        longer._later_ids = np.concatenate([self._later_ids, new])
        longer._spellings = self._other_spellings() | _other_spellings_among(new, len(self))
        return longer

    def numbering(self, ids: "Ids | IdMap", places: NDArray) -> tuple["IdMap", NDArray]:
        """A map that also has the ids at these places, and their rows in it."""
        used, places = np.unique(places, return_inverse=True)
        names = ids.names(used) if isinstance(ids, IdMap) else ids[used]
        rows = self.find(names)
        new = np.flatnonzero(rows < 0)
        new = new[np.argsort(names[new])]
        rows[new] = len(self) + np.arange(len(new))
        return self._followed_by(names[new]), rows[places]

    def __copy__(self) -> "IdMap":
        twin = IdMap.__new__(IdMap)
        vars(twin).update(
            {
                name: part
                for name, part in vars(self).copy().items()
                if name not in ("ids", "_texts")
            }
        )
        return twin


def _other_spellings_among(ids: Ids, first_row: int) -> dict[str, int]:
    if not _ODD_MARK.search("".join(ids)):  # as in most models, which then need no more work
        return {}
    spellings = ((row, name, plain_id(name)) for row, name in enumerate(ids, first_row))
    return {plain: row for row, name, plain in spellings if plain != name}

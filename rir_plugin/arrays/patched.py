"""Tables that never change, yet give a changed copy in time that follows the change.

The copy shares the old rows, and keeps the new ones beside them. Once an eighth has changed, all
are put together again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..runtime.memory import require_memory

MOST_PATCHED = 1 / 8


def grown(
    array: NDArray, ids: NDArray[np.int32], rows: NDArray, filler: NDArray | int = 0
) -> NDArray:
    """A copy of `array` with these rows set, and `filler` for any ids skipped."""
    missing = int(ids.max(initial=-1)) + 1 - len(array)
    if missing > 0:
        require_memory((2 * len(array) + 2 * missing) * array[:1].nbytes, f"the id {ids.max()}")
        array = np.concatenate([array, np.full((missing, *array.shape[1:]), filler, array.dtype)])
    else:
        array = array.copy()
    array[ids] = rows
    return array


class Patched:
    """A matrix with some rows replaced, which shares the others with its base."""

    def __init__(self, base: NDArray, later: dict[int, NDArray], count: int, changes: int) -> None:
        self._parts = base, later, changes  # replaced whole
        self.shape, self.dtype = (count, base.shape[1]), base.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        base, later, _ = self._parts
        if later:
            base = grown(base, np.array(list(later), np.int32), np.array(list(later.values())))
            self._parts = base, {}, 0
        return np.array(base, dtype, copy=copy)

    def __getitem__(self, chosen: Any) -> NDArray:
        base, later, _ = self._parts
        if isinstance(chosen, int | np.integer):
            return later[int(chosen)] if chosen in later else base[chosen]
        if not isinstance(chosen, np.ndarray):
            return np.asarray(self)[chosen]
        rows = base.take(chosen, axis=0, mode="clip")
        for place, number in enumerate(chosen.tolist()):
            if number in later:
                rows[place] = later[number]
        return rows

    @classmethod
    def with_rows(cls, matrix: "Matrix", ids: NDArray[np.int32], rows: NDArray) -> "Matrix":
        """A matrix with these rows set, as `grown` gives, but without a whole copy."""
        base, later, changes = matrix._parts if isinstance(matrix, Patched) else (matrix, {}, 0)
        count, changes = max(len(matrix), int(ids.max(initial=-1)) + 1), changes + len(ids)
        if changes + count - len(matrix) > MOST_PATCHED * len(base):
            return grown(np.asarray(matrix), ids, rows)
        skipped = dict.fromkeys(range(len(matrix), count), np.zeros_like(base[0]))
        new = skipped | dict(zip(ids.tolist(), rows.astype(base.dtype), strict=True))
        return cls(base, later | new, count, changes)


Matrix = NDArray | Patched


class Entries(NamedTuple):
    """Rows of any length, as in CSR, with several things known of each entry."""

    indptr: NDArray[np.int64]
    columns: Sequence[NDArray]

    def owners(self) -> NDArray[np.int64]:
        return np.repeat(np.arange(len(self.indptr) - 1), np.diff(self.indptr))

    @classmethod
    def from_owners(cls, owners: NDArray, count: int, *columns: NDArray) -> "Entries":
        """Makes rows from each entry's row number. `owners` must not decrease."""
        return cls(np.searchsorted(owners, np.arange(count + 1)), columns)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Entries by row, of which some can be replaced cheaply. A row never set is empty."""

    base: Entries
    later: dict[int, Sequence[NDArray]] = field(default_factory=dict)
    changes: int = 0

    def row(self, number: int) -> Sequence[NDArray]:
        if number in self.later:
            return self.later[number]
        indptr, columns = self.base
        first, end = indptr[number : number + 2].tolist() if number + 1 < len(indptr) else (0, 0)
        return [column[first:end] for column in columns]

    def take(self, numbers: NDArray) -> Entries:
        """The entries of these rows. -1 gives an empty row."""
        if len(numbers) > len(self.later):
            changed = np.flatnonzero(np.isin(numbers, np.fromiter(self.later, np.int64)))
        else:
            changed = np.flatnonzero([number in self.later for number in numbers.tolist()])
        if not len(changed):
            return _gathered(self.base, numbers)
        rows = [self.later[number] for number in numbers[changed].tolist()]
        indptr = np.cumsum([0, *(len(row[0]) for row in rows)])
        later = Entries(indptr, [np.concatenate(parts) for parts in zip(*rows, strict=True)])
        return _gathered(self.base, numbers, changed, later)

    def whole(self, count: int = 0) -> Entries:
        """All rows, and at least so many."""
        count = max(count, len(self.base.indptr) - 1, max(self.later, default=-1) + 1)
        is_whole = not self.later and count < len(self.base.indptr)
        return self.base if is_whole else self.take(np.arange(count))

    def replacing(self, numbers: NDArray, entries: Entries) -> "Ragged":
        """A copy that has those entries in these distinct rows."""
        changes = self.changes + len(numbers)
        if changes > MOST_PATCHED * (len(self.base.indptr) - 1):
            base = self.whole()
            count = max(len(base.indptr) - 1, int(numbers.max(initial=-1)) + 1)
            return Ragged(_gathered(base, np.arange(count), numbers, entries))
        edges = entries.indptr.tolist()
        spans = [*map(slice, edges, edges[1:])]
        rows = zip(*(map(column.__getitem__, spans) for column in entries.columns), strict=True)
        return Ragged(
            self.base, self.later | dict(zip(numbers.tolist(), rows, strict=True)), changes
        )


def _gathered(
    base: Entries, numbers: NDArray, changed: NDArray | None = None, later: Entries | None = None
) -> Entries:
    """Those rows of `base`, but with the rows of `later` at the `changed` places."""
    starts = base.indptr.take(numbers, mode="clip").astype(np.int64)
    counts = base.indptr.take(numbers + 1, mode="clip") - starts
    if changed is not None and later is not None:
        counts[changed] = np.diff(later.indptr)
    indptr = np.concatenate([[0], np.cumsum(counts)])
    places = np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1])
    columns = [_taken(column, places) for column in base.columns]
    if changed is None or later is None:
        return Entries(indptr, columns)
    offsets = np.repeat(indptr[changed] - later.indptr[:-1], counts[changed])
    offsets += np.arange(len(offsets))
    for place, more in enumerate(later.columns):
        columns[place] = columns[place].astype(np.result_type(columns[place], more), copy=False)
        columns[place][offsets] = more
    return Entries(indptr, columns)


def _taken(column: NDArray, places: NDArray) -> NDArray:
    """The column's values at these places. A place past the end gives any value."""
    if len(column) and column.strides[0]:
        return column.take(places, axis=0, mode="clip")
    # `take` would first copy the whole of a column that is one value, broadcast.
    return np.full((len(places), *column.shape[1:]), column[0] if len(column) else 0, column.dtype)

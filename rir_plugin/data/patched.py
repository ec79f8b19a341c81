"""Tables that never change, yet give a changed copy in time that follows the change.

The copy shares the old rows, and keeps the new ones beside them. Once an eighth has changed, all
are put together again.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .memory import require_memory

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
    """A matrix, as far as reading its rows goes."""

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
    def of(cls, matrix: "Matrix", ids: NDArray[np.int32], rows: NDArray) -> "Matrix":
        """As `grown`."""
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
    def of(cls, owners: NDArray, count: int, *columns: NDArray) -> "Entries":
        """`owners` must not decrease."""
        return cls(np.searchsorted(owners, np.arange(count + 1)), columns)


@dataclass(frozen=True, eq=False)
class Ragged:
    """Entries by row. A row that was never set is empty."""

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
        """-1 gives an empty row."""
        offsets, columns = self.base
        starts = offsets.take(numbers, mode="clip").astype(np.int64)
        counts = offsets.take(numbers + 1, mode="clip") - starts
        changed = [place for place, n in enumerate(numbers.tolist()) if n in self.later]
        rows = [self.later[number] for number in numbers[changed].tolist()]
        counts[changed] = [len(row[0]) for row in rows]
        indptr = np.concatenate([[0], np.cumsum(counts)])
        places = np.repeat(starts - indptr[:-1], counts) + np.arange(indptr[-1])
        if not changed:
            return Entries(indptr, [column[places] for column in columns])
        is_later = np.zeros(len(numbers), bool)
        is_later[changed] = True
        is_later, taken = np.repeat(is_later, counts), []
        for column, parts in zip(columns, zip(*rows, strict=True), strict=True):
            later = np.concatenate(parts)
            taken.append(np.empty((len(places), *column.shape[1:]), np.result_type(column, later)))
            taken[-1][is_later], taken[-1][~is_later] = later, column[places[~is_later]]
        return Entries(indptr, taken)

    def replacing(self, numbers: NDArray, entries: Entries) -> "Ragged":
        edges = entries.indptr.tolist()
        rows = {
            number: [column[first:end] for column in entries.columns]
            for number, first, end in zip(numbers.tolist(), edges, edges[1:], strict=False)
        }
        changed = Ragged(self.base, self.later | rows, self.changes + len(rows))
        count = len(self.base.indptr) - 1
        if changed.changes <= MOST_PATCHED * count:
            return changed
        return Ragged(changed.take(np.arange(max(count, max(changed.later) + 1))))

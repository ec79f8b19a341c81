"""What is known of items, whether they have events or not."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .id_map import IdMap, Ids
from .summary import Summary

TYPES = [
    *(pa.string(), pa.int64(), pa.float64(), pa.bool_()),
    *(pa.list_(pa.string()), pa.list_(pa.float32())),
]


@dataclass(frozen=True, eq=False)
class ItemTable:
    """The items' ids and columns.

    A column holds text, numbers, flags, or lists of text or of floats. An empty cell is null.
    """

    items: IdMap
    columns: dict[str, pa.Array]  # a cell for each item
    summary: Summary = field(default_factory=dict)

    def coverage(self, items: Ids) -> Summary:
        """Counts the log's items that the table lacks, and the table's that the log lacks."""
        described = int((self.items.find(items) >= 0).sum())
        return {
            "items": len(self.items),
            "items_without_events": len(self.items) - described,
            "items_missing_from_the_table": len(items) - described,
        }

    def rows_for(self, items: Ids) -> dict[str, pa.Array]:
        rows = self.items.find(items)
        return {name: cells_at(cells, rows) for name, cells in self.columns.items()}

    def after(self, items: Ids) -> Ids:
        """Those items, followed by the table's other items."""
        return IdMap(items).extended(self.items.ids).ids

    def with_rows_of(self, other: "ItemTable") -> "ItemTable":
        """A table with the rows of `other` added or changed. Other columns stay."""
        items, columns = self.items.extended(other.items.ids), {}
        ours, theirs = self.items.find(items.ids), other.items.find(items.ids)
        for name in self.columns | other.columns:
            old, new = self.columns.get(name), other.columns.get(name)
            if old is None or new is None:
                columns[name] = cells_at(new, theirs) if old is None else cells_at(old, ours)
            else:
                rows = np.where(theirs < 0, ours, len(old) + theirs)
                columns[name] = pa.concat_arrays(_alike(old, new)).take(rows)
        return ItemTable(items, columns, other.summary)


def cells_at(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """The cells in these rows. Row -1 gives an empty cell."""
    return column.take(pa.array(rows, mask=rows < 0))


def is_number(column: pa.Array) -> bool:
    return column.type in (pa.int64(), pa.float64())


def is_vector(column: pa.Array) -> bool:
    return column.type == pa.list_(pa.float32())


def _alike(old: pa.Array, new: pa.Array) -> list[pa.Array]:
    """Two columns in one type. Reading has left only whole numbers and empty ones to match."""
    if old.type == new.type:
        return [old, new]
    if old.null_count == len(old):
        return [pa.nulls(len(old), new.type), new]
    return [column.cast(pa.float64(), safe=False) for column in (old, new)]

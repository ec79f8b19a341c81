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
    """Columns hold text, numbers, flags, or lists of text or of floats. An empty cell is null."""

    items: IdMap
    columns: dict[str, pa.Array]  # a cell for each item
    summary: Summary = field(default_factory=dict)

    def coverage(self, items: Ids) -> Summary:
        """Beside the items of a log."""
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
        """Those items, and then its others."""
        return IdMap(items).extended(self.items.ids).ids

    def with_rows_of(self, other: "ItemTable") -> "ItemTable":
        """Its cells win. A column that it lacks stays as it is."""
        items, columns = self.items.extended(other.items.ids), {}
        own, theirs = self.items.find(items.ids), other.items.find(items.ids)
        for name in self.columns | other.columns:
            old, new = self.columns.get(name), other.columns.get(name)
            if old is None or new is None:
                columns[name] = cells_at(new, theirs) if old is None else cells_at(old, own)
            else:
                rows = np.where(theirs < 0, own, len(old) + theirs)
                columns[name] = pa.concat_arrays(_alike(old, new)).take(rows)
        return ItemTable(items, columns, other.summary)


def cells_at(column: pa.Array, rows: np.ndarray) -> pa.Array:
    """Row -1 gives an empty cell."""
    return column.take(pa.array(rows, mask=rows < 0))


def is_number(column: pa.Array) -> bool:
    return column.type in (pa.int64(), pa.float64())


def is_vector(column: pa.Array) -> bool:
    return column.type == pa.list_(pa.float32())


def _alike(old: pa.Array, new: pa.Array) -> list[pa.Array]:
    """Reading has matched their types, but for whole numbers and an empty column."""
    if old.type == new.type:
        return [old, new]
    if old.null_count == len(old):
        return [pa.nulls(len(old), new.type), new]
    return [column.cast(pa.float64(), safe=False) for column in (old, new)]

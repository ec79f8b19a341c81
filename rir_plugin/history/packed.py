"""The stored events as a model file holds them (docs/reference/files.md)."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray

from ..runtime.memory import require_memory
from .records import MISSING, Records, Timing
from .store import EventStore, Stored

_DAMAGED = "the model file is damaged: its events"


@dataclass(frozen=True, eq=False)
class Packed:
    """The events as a model file holds them. They are unpacked only when they are needed."""

    count: int
    table: NDArray[np.uint8]  # Parquet, with a row for each event
    names: NDArray[np.uint8]  # JSON: the lists of users, items and kinds

    @classmethod
    def from_stored(cls, stored: Stored) -> "Packed":
        if isinstance(stored, Packed):
            return stored
        store = stored.opened()
        records, stream = store.records(), pa.BufferOutputStream()
        columns = {"users": records.users} | records.known_columns()
        encodings = {"users": "DELTA_BINARY_PACKED", "times": "BYTE_STREAM_SPLIT"}
        pyarrow.parquet.write_table(
            pa.table(columns),
            stream,
            compression="zstd",
            use_dictionary=[name for name in columns if name not in encodings],
            column_encoding={name: encodings[name] for name in encodings.keys() & columns},
            write_statistics=False,
        )
        names = json.dumps([store.users.ids.tolist(), store.items.ids.tolist(), store.kind_names])
        parts = stream.getvalue(), names.encode()
        return cls(store.count, *(np.frombuffer(part, np.uint8) for part in parts))

    def opened(self) -> EventStore:
        try:
            users, items, kinds = names = json.loads(self.names.tobytes())
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(self.table))
            require_memory(100 * file.metadata.num_rows, "unpacking the model's events")
            table = file.read()
            columns = {name: table[name].to_numpy() for name in table.column_names}
            records = Records.filled(columns["users"], columns)
            are_names = all(type(n) is str for part in names for n in part) and all(
                len(set(part)) == len(part) for part in names
            )
        except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{_DAMAGED} can't be read ({error})") from None
        bounds = {"users": len(users), "items": len(items), "kinds": len(kinds)}
        if not (are_names and len(table) == self.count and _are_sound(records, bounds)):
            raise ValueError(f"{_DAMAGED} don't fit their ids")
        return EventStore.from_records(
            records, np.array(users, object), np.array(items, object), (*kinds,)
        )


def _are_sound(records: Records, bounds: dict[str, int]) -> bool:
    for name, bound in (bounds | {"timings": len(Timing)}).items():
        places = getattr(records, name)
        lowest = MISSING["kinds"] if name == "kinds" else 0
        if len(places) and not lowest <= places.min() <= places.max() < bound:
            return False
    return not (np.isinf(records.times).any() or np.isinf(records.values).any())

"""The file of a Recommender: a model's, with its ids and histories added (docs/files.md)."""

import json
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.histories import Clock
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, Origin, Pairs
from ..data.item_table import TYPES, ItemTable
from ..data.options import Weighting
from ..data.rows import checked_rows
from ..data.state import State, checked_array
from ..data.trend import Trend
from ..io.archive import Archive, File
from ..io.options import Reading
from .registry import from_archive, to_archive


class WithIds(NamedTuple):
    model: Any
    seen: Interactions
    fitted_counts: NDArray[np.int64] | None  # each item's users at the fit, if an update followed
    sales: Trend | None
    table: ItemTable | None
    digests: tuple[str, ...]


def save_with_ids(held: WithIds, file: File) -> None:
    archive, seen = to_archive(held.model), held.seen
    arrays = {
        "user_ids": _as_bytes(seen.user_ids),
        "item_ids": _as_bytes(seen.item_ids),
        "seen_indptr": seen.matrix.indptr.astype(np.int64),
        "seen_indices": seen.matrix.indices.astype(np.int32, copy=False),
        "seen_values": seen.matrix.data.astype(np.float64, copy=False),
        "seen_rated_at": seen.rated_at,
        "fitted_counts": held.fitted_counts,
    }
    for name, part in seen.withheld._asdict().items() if seen.withheld else ():
        arrays[f"withheld_{name}"] = _as_bytes(part) if name.endswith("_ids") else part
    if held.sales:
        arrays["sales"] = held.sales.totals()
        arrays["sales_clock"] = np.array([*held.sales.clock, held.sales.half_life])
    if held.table:
        arrays["item_table_ids"] = _as_bytes(held.table.items.ids)
        arrays["item_table"] = _as_parquet(held.table)
    archive.arrays |= {name: array for name, array in arrays.items() if array is not None}
    archive.header["origin"] = seen.origin
    archive.header["digests"] = list(held.digests)
    archive.write(file, exact_name=True)


def load_with_ids(file: File) -> WithIds:
    archive = Archive.read(file, exact_name=True)
    if "user_ids" not in archive.arrays:
        raise ValueError(f"{file} is a model without ids; load it with its own class")
    model, state = from_archive(archive), archive.arrays
    user_ids, item_ids = (_ids_of_rows(state, side) for side in ("user", "item"))
    seen = csr_matrix((len(user_ids), len(item_ids)))
    seen.indptr = checked_array(state, "seen_indptr", np.int64, len(user_ids) + 1)
    seen.indices = checked_array(state, "seen_indices", np.int32, int(seen.indptr[-1]))
    seen.data = checked_array(state, "seen_values", np.float64, len(seen.indices))
    seen = checked_rows(seen, "the seen items in the file").to_scipy()
    found = Interactions(
        seen,
        user_ids,
        item_ids,
        withheld=_withheld(state) if "withheld_users" in state else None,
        rated_at=_optional(state, "seen_rated_at", np.float64, seen.nnz),
        origin=_checked_origin(archive.header.get("origin")),
    )
    digests = archive.header.get("digests", [])
    if not isinstance(digests, list):
        raise ValueError("the model file's header is damaged: digests is no list")
    return WithIds(
        model,
        found,
        _optional(state, "fitted_counts", np.int64, len(item_ids)),
        _sales(state, len(item_ids)) if "sales" in state else None,
        _item_table(state) if "item_table" in state else None,
        tuple(digests),
    )


def _sales(state: State, items: int) -> Trend:
    now, unit, half_life = checked_array(state, "sales_clock", np.float64, 3).tolist()
    if min(unit, half_life) <= 0:
        raise ValueError("the model file is damaged: sales_clock has no length of time")
    return Trend(half_life, Clock(now, unit), checked_array(state, "sales", np.float64, items))


def _as_parquet(table: ItemTable) -> NDArray[np.uint8]:
    stream = pa.BufferOutputStream()
    pyarrow.parquet.write_table(pa.table(table.columns), stream, compression="none")
    return np.frombuffer(stream.getvalue(), np.uint8)


def _item_table(state: State) -> ItemTable:
    ids, stored = (
        _read_ids(state, "item_table_ids"),
        checked_array(state, "item_table", np.uint8, None),
    )
    try:
        table = pyarrow.parquet.ParquetFile(pa.BufferReader(stored)).read()
        table.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"the model file is damaged: item_table can't be read ({error})") from None
    if table.num_columns and (
        len(table) != len(ids) or any(t not in TYPES for t in table.schema.types)
    ):
        raise ValueError("the model file is damaged: item_table has the wrong shape")
    return ItemTable(
        IdMap(ids), {name: table[name].combine_chunks() for name in table.column_names}
    )


def _as_bytes(ids: Ids) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(ids.tolist()).encode(), np.uint8)


def _optional(state: State, name: str, dtype: type, length: int) -> NDArray | None:
    return checked_array(state, name, dtype, length) if name in state else None


def _read_ids(state: State, name: str) -> Ids:
    ids = json.loads(checked_array(state, name, np.uint8, None).tobytes())
    if not (isinstance(ids, list) and all(isinstance(n, str) for n in ids)) or len(set(ids)) < len(
        ids
    ):
        raise ValueError(f"the model file is damaged: {name} is no list of distinct ids")
    return np.array(ids, object)


def _ids_of_rows(state: State, side: str) -> Ids:
    ids = _read_ids(state, f"{side}_ids")
    rows = state.get(f"{side}_codes" if f"{side}_codes" in state else f"{side}_factors", ())
    if len(ids) != len(rows):
        raise ValueError(f"the model file is damaged: its {side} ids don't match its {side}s")
    return ids


def _withheld(state: State) -> Pairs:
    values = checked_array(state, "withheld_values", np.float64, None)
    users, items = (
        checked_array(state, f"withheld_{s}s", np.int32, len(values)) for s in ("user", "item")
    )
    user_ids, item_ids = (_read_ids(state, f"withheld_{side}_ids") for side in ("user", "item"))
    if users.max() >= len(user_ids) or items.max() >= len(item_ids):
        raise ValueError("the model file is damaged: a withheld pair has no id")
    rated_at = _optional(state, "withheld_rated_at", np.float64, len(values))
    return Pairs(users, items, user_ids, item_ids, values, rated_at)


def _checked_origin(origin: Any) -> Origin | None:
    try:
        if origin is not None:
            Reading(**origin.get("options", {}))
            Weighting(repeats=origin.get("repeats", "auto"), min_value=origin.get("min_value"))
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"the model file's header is damaged: {error}") from None
    return origin

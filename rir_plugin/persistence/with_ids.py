"""The file of a Recommender: a model's, with its ids and events (docs/reference/files.md)."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import checked_rows
from ..arrays.state import State, checked_array
from ..data.id_map import IdMap, Ids
from ..data.interactions import Interactions, Origin, Pairs
from ..data.item_table import TYPES, ItemTable
from ..data.options import Weighting
from ..data.standing import Standing
from ..history.forgotten import Forgotten
from ..history.histories import Clock
from ..history.history import History
from ..history.ledger import Ledger
from ..history.packed import Packed
from ..history.trend import Trend
from ..io.archive import Archive, File
from ..io.options import Reading
from ..io.permissions import Access
from ..models.ranker import Ranker
from ..models.space import SIDES, Side
from ..rules.stored import StoredRules, stored_rules
from ..settings import setting_names
from .registry import from_archive, ranker_for, to_archive


class WithIds(NamedTuple):
    """All that the file of a Recommender holds."""

    model: Any
    history: History
    fitted_counts: NDArray[np.int64] | None  # each item's users at the fit, if an update followed
    table: ItemTable | None
    retired: Ids
    rules: StoredRules


# The fields of a History that the header has, with their types.
_PROGRESS = {
    "holds_all_events": bool,
    "merged_until": float | None,
    "fitted_until": float | None,
    "events_since_fit": int,
    "events_of_later_days": int,
    "has_forgotten_since_fit": bool,
}
_OTHER_STORES = {"guests": "guest", "journalled": "journal"}  # and the first word of their keys


def save_with_ids(held: WithIds, file: File, access: Access) -> None:
    archive = to_archive(held.model)
    archive = Archive.from_state(archive.model_class, archive.state | state_beside_model(held))
    archive.write(file, exact_name=True, access=access)


def state_beside_model(held: WithIds) -> State:
    """The keys that a Recommender adds to its model's."""
    history = held.history
    seen, events, forgotten = (
        history.ledger.whole,
        Packed.from_stored(history.stored),
        history.forgotten.until,
    )
    arrays = {
        "user_ids": _as_bytes(seen.user_ids),
        "item_ids": _as_bytes(seen.item_ids),
        "seen_indptr": seen.matrix.indptr.astype(np.int64),
        "seen_indices": seen.matrix.indices.astype(np.int32, copy=False),
        "seen_values": seen.matrix.data.astype(np.float64, copy=False),
        "seen_rated_at": seen.rated_at,
        "seen_standings": seen.standings,
        "fitted_counts": held.fitted_counts,
        "absent_counts": history.ledger.absent,
        "events": events.table,
        "event_names": events.names,
    }
    for name, part in seen.withheld._asdict().items() if seen.withheld else ():
        arrays[f"withheld_{name}"] = _as_bytes(part) if name.endswith("_ids") else part
    if sales := history.sales:
        arrays["sales"] = sales.totals()
        arrays["sales_clock"] = np.array([*sales.clock, sales.half_life])
    if held.table:
        arrays["item_table_ids"] = _as_bytes(held.table.items.ids)
        arrays["item_table"] = _as_parquet(held.table)
    if len(held.retired):
        arrays["retired_ids"] = _as_bytes(held.retired)
    if forgotten:
        arrays["forgotten_hashes"] = np.array(list(forgotten), np.uint64)
        arrays["forgotten_until"] = np.array(list(forgotten.values()), np.float64)
    header = {name: getattr(history, name) for name in _PROGRESS} | {"events": events.count}
    for field, key in _OTHER_STORES.items():
        if stored := getattr(history, field):
            packed = Packed.from_stored(stored)
            arrays |= {f"{key}_events": packed.table, f"{key}_event_names": packed.names}
            header[f"{key}_events"] = packed.count
    if history.journals:
        header["journals"] = dict(history.journals)
    state: State = {"origin": seen.origin, "digests": list(history.digests), "history": header}
    if held.rules:
        state["rules"] = held.rules
    return state | {name: array for name, array in arrays.items() if array is not None}


def load_with_ids(file: File) -> WithIds:
    archive = Archive.read(file, exact_name=True)
    if "user_ids" not in archive.arrays:
        raise ValueError(f"{file} is a model without ids; load it with its own class")
    return with_ids_in(from_archive(archive), archive.state)


def with_ids_in(model: Any, state: State) -> WithIds:
    """Checks the keys that a Recommender has added to this model's, and reads them."""
    user_ids, item_ids = (_ids_of_rows(state, ranker_for(model), side) for side in SIDES)
    seen = csr_matrix((len(user_ids), len(item_ids)))
    seen.indptr = checked_array(state, "seen_indptr", np.int64, len(user_ids) + 1)
    seen.indices = checked_array(state, "seen_indices", np.int32, int(seen.indptr[-1]))
    seen.data = checked_array(state, "seen_values", np.float64, len(seen.indices))
    seen = checked_rows(seen, "the seen items in the file").to_scipy()
    interactions = Interactions(
        seen,
        user_ids,
        item_ids,
        withheld=_withheld(state) if "withheld_users" in state else None,
        rated_at=_optional(state, "seen_rated_at", np.float64, seen.nnz),
        origin=_checked_origin(state.get("origin")),
        standings=_standings(state, "seen_standings", seen.nnz),
    )
    digests = state.get("digests", [])
    if not isinstance(digests, list):
        raise ValueError("the model file's header is damaged: digests is no list")
    absent = None
    if "absent_counts" in state:
        absent = checked_array(state, "absent_counts", np.int64, 2, None)[:, : len(item_ids)]
    ledger, fitted_counts = (
        Ledger.from_interactions(interactions, absent),
        _optional(state, "fitted_counts", np.int64, len(item_ids)),
    )
    sales = _sales(state, len(item_ids)) if "sales" in state else None
    if "history" in state:
        history = _history(state, state["history"], ledger, sales)
    else:
        history = history_without_events(model, ledger, sales, fitted_counts)
    return WithIds(
        model,
        replace(history, digests=tuple(digests)),
        fitted_counts,
        _item_table(state) if "item_table" in state else None,
        _read_ids(state, "retired_ids") if "retired_ids" in state else np.empty(0, object),
        _checked_rules(state.get("rules", {})),
    )


def _checked_rules(rules: Any) -> StoredRules:
    try:
        return stored_rules(dict(rules))  # never as text, which would name a file
    except (TypeError, ValueError) as error:
        raise ValueError(f"the model file's header is damaged: {error}") from None


def history_without_events(
    model: object, ledger: Ledger, sales: Trend | None, fitted_counts: NDArray | None
) -> History:
    """The history of a model that has only merged pairs, as those of format 1 do."""
    ranker = ranker_for(model)
    if target := ranker.target:
        ledger = Ledger.from_interactions(
            replace(ledger.whole, origin={"target": target} | (ledger.origin or {}))
        )
    added = 0 if fitted_counts is None else int((ledger.counts - fitted_counts).clip(0).sum())
    return replace(History.from_pairs(ledger, sales, ranker.histories()), events_since_fit=added)


def _history(state: State, header: Any, ledger: Ledger, sales: Trend | None) -> History:
    types: dict[str, Any] = _PROGRESS | {"events": int}
    if not (
        isinstance(header, dict) and all(isinstance(header.get(n), t) for n, t in types.items())
    ):
        raise ValueError("the model file's header is damaged: its history lacks a part")
    parts = (checked_array(state, name, np.uint8, None) for name in ("events", "event_names"))
    forgotten = Forgotten()
    if "forgotten_hashes" in state:
        hashes = checked_array(state, "forgotten_hashes", np.uint64, None)
        times = checked_array(state, "forgotten_until", np.float64, len(hashes))
        forgotten = Forgotten(dict(zip(hashes.tolist(), times.tolist(), strict=True)))
    progress: dict[str, Any] = {name: header.get(name) for name in _PROGRESS}
    for field, key in _OTHER_STORES.items():
        if f"{key}_events" in state:
            if type(count := header.get(f"{key}_events")) is not int:
                raise ValueError("the model file's header is damaged: its history lacks a part")
            names = f"{key}_events", f"{key}_event_names"
            progress[field] = Packed(
                count, *(checked_array(state, n, np.uint8, None) for n in names)
            )
    journals = progress["journals"] = header.get("journals", {})
    if not (isinstance(journals, dict) and all(type(n) is int for n in journals.values())):
        raise ValueError("the model file's header is damaged: its journals have no positions")
    return History(Packed(header["events"], *parts), ledger, sales, (), forgotten, **progress)


def _standings(state: State, name: str, length: int) -> NDArray | None:
    standings = _optional(state, name, np.int8, length)
    if standings is not None and standings.max(initial=0) >= len(Standing):
        raise ValueError(f"the model file is damaged: {name} has an unknown one")
    return standings


def _sales(state: State, items: int) -> Trend:
    present, unit, half_life = checked_array(state, "sales_clock", np.float64, 3).tolist()
    if min(unit, half_life) <= 0:
        raise ValueError("the model file is damaged: sales_clock has no length of time")
    return Trend(half_life, Clock(present, unit), checked_array(state, "sales", np.float64, items))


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


def _ids_of_rows(state: State, ranker: Ranker, side: Side) -> Ids:
    ids = _read_ids(state, f"{side}_ids")
    if len(ids) != ranker.count(side):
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
    return Pairs(
        users,
        items,
        user_ids,
        item_ids,
        values,
        rated_at,
        _standings(state, "withheld_standings", len(values)),
    )


def _checked_origin(origin: Any) -> Origin | None:
    try:
        if origin is not None:
            Reading(**origin.get("options", {}))
            Weighting(**{name: origin[name] for name in origin.keys() & setting_names(Weighting)})
            Weighting(min_value=origin.get("highest_low_rating"))
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"the model file's header is damaged: {error}") from None
    return origin

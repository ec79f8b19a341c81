"""The file of a Recommender: a model's, with its ids and histories added (docs/files.md)."""

import json
import os
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix

from ..data.id_map import Ids
from ..data.interactions import Interactions
from ..data.rows import checked_rows
from ..data.state import State, checked_array
from ..io.archive import Archive
from .registry import from_archive, to_archive


def save_with_ids(model: object, seen: Interactions, path: str | os.PathLike[str]) -> None:
    archive = to_archive(model)
    for name, ids in (("user_ids", seen.user_ids), ("item_ids", seen.item_ids)):
        archive.arrays[name] = np.frombuffer(json.dumps(ids.tolist()).encode(), np.uint8)
    archive.arrays["seen_indptr"] = seen.matrix.indptr.astype(np.int64)
    archive.arrays["seen_indices"] = seen.matrix.indices.astype(np.int32, copy=False)
    archive.arrays["seen_values"] = seen.matrix.data.astype(np.float64, copy=False)
    archive.write(path, exact_name=True)


def load_with_ids(path: str | os.PathLike[str]) -> tuple[Any, Interactions]:
    with open(path, "rb") as stream:
        archive = Archive.read(stream)
    if "user_ids" not in archive.arrays:
        raise ValueError(f"{path} is a model without ids; load it with its own class")
    model, state = from_archive(archive), archive.arrays
    user_ids, item_ids = (_read_ids(state, side) for side in ("user", "item"))
    seen = csr_matrix((len(user_ids), len(item_ids)))
    seen.indptr = checked_array(state, "seen_indptr", np.int64, len(user_ids) + 1)
    seen.indices = checked_array(state, "seen_indices", np.int32, None)
    seen.data = checked_array(state, "seen_values", np.float64, len(seen.indices))
    seen = checked_rows(seen, f"the seen items in {path}").to_scipy()
    return model, Interactions(seen, user_ids, item_ids)


def _read_ids(state: State, side: str) -> Ids:
    ids = json.loads(checked_array(state, f"{side}_ids", np.uint8, None).tobytes())
    rows = state.get(f"{side}_codes" if f"{side}_codes" in state else f"{side}_factors", ())
    texts = isinstance(ids, list) and all(isinstance(name, str) for name in ids)
    if not texts or not len(ids) == len(set(ids)) == len(rows):
        raise ValueError(f"the model file is damaged: its {side} ids don't match its {side}s")
    return np.array(ids, object)

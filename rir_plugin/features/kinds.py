"""What kind of feature a column is."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.item_table import is_number, is_vector
from ..io.item_cells import amounts_in, has_codes
from ..io.names import place_named
from ..io.tags import holds_tags, is_named_for_tags

Columns = dict[str, pa.Array]

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_WRITTEN_VECTOR = rf"^\[?\s*{_NUMBER}([|,;\s]+{_NUMBER}){{3,}}\s*\]?$"


def kinds_of(columns: Columns, overrides: dict[str, str] | None) -> dict[str, str]:
    kinds = {name: inferred_kind(name, cells) for name, cells in columns.items()}
    for given, kind in (overrides or {}).items():
        if (place := place_named(given, list(columns))) is None:
            raise ValueError(f"feature_kinds names {given!r}, but the columns are {list(columns)}")
        kinds[list(columns)[place]] = kind
    return kinds


def inferred_kind(name: str, cells: pa.Array) -> str:
    filled = cells.drop_null()
    if pa.types.is_list(cells.type):
        return "embedding" if is_vector(cells) else "tags"
    if is_number(cells):
        return "number"
    if cells.type != pa.string() or not len(filled):
        return "category"
    sample = filled[:: max(len(filled) // 2000, 1)]

    def share(pattern: str) -> float:
        return pc.mean(pc.match_substring_regex(sample, pattern)).as_py()

    if share(_WRITTEN_VECTOR) == 1 and share(r"\.") > 0.5:
        return "embedding"
    numbers = None if has_codes(sample) or is_named_for_tags(name) else amounts_in(name, sample)
    if numbers is not None and 0.75 <= np.isfinite(numbers).mean() < 1:  # but for some odd cells
        return "number"
    if holds_tags(name, sample):
        return "tags"
    is_short = pc.mean(pc.count_substring(sample, " ")).as_py() < 3
    return (
        "category" if is_short and 2 * pc.count_distinct(filled).as_py() <= len(filled) else "text"
    )


def numbers_in(name: str, cells: pa.Array, is_fitting: bool = True) -> NDArray[np.float64]:
    """The cells as numbers, with NaN for empty and odd ones. For a fit, most must be such."""
    try:
        return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    except pa.ArrowException as error:
        if cells.type == pa.string():
            if (numbers := amounts_in(name, cells)) is not None:
                return numbers
            if not is_fitting:
                return np.full(len(cells), np.nan)
        raise ValueError(f"the column {name!r} must hold numbers: {error}") from None


def vectors_in(name: str, cells: pa.Array) -> tuple[NDArray[np.bool_], NDArray[np.float32]]:
    """Which cells are filled, and a row for each of those."""
    filled, lists = cells.is_valid().to_numpy(zero_copy_only=False), cells.drop_null()
    if not len(lists):
        return filled, np.empty((0, 0), np.float32)
    if lists.type == pa.string():
        lists = pc.split_pattern_regex(pc.utf8_trim(lists, "[] \n"), r"[|,;\s]+")
    if not pa.types.is_list(lists.type) or len(pc.list_value_length(lists).unique()) > 1:
        raise ValueError(f"the column {name!r} must hold vectors of one length")
    numbers = numbers_in(name, lists.flatten())
    if not (np.abs(numbers) < 1e15).all():
        raise ValueError(f"a vector in the column {name!r} is not finite, or far too large")
    return filled, numbers.astype(np.float32).reshape(len(lists), -1)

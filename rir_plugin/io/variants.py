"""Fills a variant's row from its product's, as shops' exports leave that to the reader."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from . import cells
from .columns import item_ranks
from .names import is_parent, plain, rank

Columns = dict[str, pa.Array]


def with_inherited_cells(columns: Columns, id_name: str) -> tuple[Columns, int]:
    """The columns with their variants' empty cells filled, and the number of those."""
    names = list(columns)
    id_names = {id_name, *(names[place] for place in item_ranks(names, ()))}
    if not (lineage := _by_parent(columns, id_names) or _by_handle(columns, id_name)):
        return columns, 0
    products, inherited = lineage
    filled, count = dict(columns), 0
    for name in inherited:
        column = columns[name]
        rows = np.where(cells.as_array(column.is_null()), products, np.arange(len(column)))
        filled[name] = column.take(rows)
        count += column.null_count - filled[name].null_count
    return filled, count


def _by_parent(columns: Columns, id_names: set[str]) -> tuple[NDArray, list[str]] | None:
    """Each row's product and the columns to inherit, where a column names the parent's id."""
    for name in filter(is_parent, columns):
        parents = _texts(columns[name]).str.removeprefix("id:")  # as WooCommerce has it
        rows = np.arange(len(parents))
        products = rows.copy()
        for ids in (_texts(columns[n]) for n in sorted(id_names) if not is_parent(n)):
            firsts = pd.Series(rows, ids)[(ids.notna() & ~ids.duplicated()).to_numpy()]
            matches = parents.map(firsts).to_numpy(float, na_value=-1).astype(int)
            products = np.where((products == rows) & (matches >= 0), matches, products)
        if (products != rows).any():
            return products, [other for other in columns if other not in id_names | {name}]
    return None


def _by_handle(columns: Columns, id_name: str) -> tuple[NDArray, list[str]] | None:
    """The same, where a product's rows follow each other and only the first has its cells."""
    for name, column in columns.items():
        is_key = plain(name).endswith(("handle", "slug", "id")) or rank(name, "item") is not None
        if name == id_name or not is_key or pa.types.is_list(column.type):
            continue
        keys = pd.factorize(_texts(column))[0]
        is_later = np.r_[False, keys[1:] == keys[:-1]] & (keys >= 0)
        is_first = ~is_later & (keys >= 0)
        if not is_later.any() or is_first.sum() != keys.max() + 1:
            continue
        valid = {other: cells.as_array(columns[other].is_valid()) for other in columns}
        inherited = [
            other
            for other in columns.keys() - {id_name}
            if not valid[other][is_later].any() and not plain(other).startswith("variant")
        ]
        if any(valid[other][is_first].all() for other in inherited):  # such as the title
            return np.maximum.accumulate(np.where(is_later, 0, np.arange(len(keys)))), inherited
    return None


def _texts(column: pa.Array) -> pd.Series:
    is_list = pa.types.is_list(column.type)
    return (
        (pa.nulls(len(column)) if is_list else column).cast(pa.string()).to_pandas().astype(object)
    )

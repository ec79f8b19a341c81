"""Fills a variant's row from its product's, as shops' exports leave that to the reader."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.item_table import ItemTable, cells_at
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


def with_cells_of_stored_products(columns: Columns, stored: ItemTable) -> Columns:
    """Fills the variants of a partial update, whose products' rows are in the stored table."""
    stored_names = list(stored.columns)
    id_names = [stored_names[place] for place in item_ranks(stored_names, ())]
    titles = [column for name, column in columns.items() if plain(name) == "title"]
    for name, column in columns.items():
        if is_parent(name):
            keys = _texts(column).str.removeprefix("id:")
            known = [pd.Series(stored.items.ids), *(_texts(stored.columns[n]) for n in id_names)]
        elif _is_handle(name) and titles and name in stored.columns:
            keys = _texts(column).where(cells.as_array(titles[0].is_null()))
            known = [_texts(stored.columns[name])]
        else:
            continue
        products, filled = np.max([_first_rows(keys, ids) for ids in known], axis=0), dict(columns)
        for other in columns.keys() & stored.columns.keys() - {name, *id_names}:
            cells_of_products = cells_at(stored.columns[other], products)
            if cells_of_products.type == columns[other].type and not _is_of_variant(other):
                filled[other] = pc.coalesce(columns[other], cells_of_products)
        return filled
    return columns


def _is_handle(name: str) -> bool:
    return plain(name).endswith(("handle", "slug"))


def _is_of_variant(name: str) -> bool:
    return plain(name).startswith("variant")


def _first_rows(keys: pd.Series, ids: pd.Series) -> NDArray:
    """For each key, the first row of `ids` that has it, or -1."""
    firsts = pd.Series(np.arange(len(ids)), ids)[(ids.notna() & ~ids.duplicated()).to_numpy()]
    return keys.map(firsts).to_numpy(float, na_value=-1).astype(int)


def _by_parent(columns: Columns, id_names: set[str]) -> tuple[NDArray, list[str]] | None:
    """Each row's product and the columns to inherit, where a column names the parent's id."""
    for name in filter(is_parent, columns):
        parents = _texts(columns[name]).str.removeprefix("id:")  # as WooCommerce has it
        rows = np.arange(len(parents))
        products = rows.copy()
        for ids in (_texts(columns[n]) for n in sorted(id_names) if not is_parent(n)):
            matches = _first_rows(parents, ids)
            products = np.where((products == rows) & (matches >= 0), matches, products)
        if (products != rows).any():
            return products, [other for other in columns if other not in id_names | {name}]
    return None


def _by_handle(columns: Columns, id_name: str) -> tuple[NDArray, list[str]] | None:
    """The same, where a product's rows follow each other and only the first has its cells."""
    for name, column in columns.items():
        is_key = _is_handle(name) or plain(name) == "id" or rank(name, "item") is not None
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
            if not valid[other][is_later].any() and not _is_of_variant(other)
        ]
        if any(valid[other][is_first].all() for other in inherited):  # such as the title
            return np.maximum.accumulate(np.where(is_later, 0, np.arange(len(keys)))), inherited
    return None


def _texts(column: pa.Array) -> pd.Series:
    is_list = pa.types.is_list(column.type)
    return (
        (pa.nulls(len(column)) if is_list else column).cast(pa.string()).to_pandas().astype(object)
    )

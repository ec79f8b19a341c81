"""The item table in the order of a model's items, and the selections that rules make from it."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.id_map import IdMap, Ids
from ..data.item_table import ItemTable, cells_at
from ..io.names import place_named
from ..models.ranker import ItemFilter
from ..runtime.locks import cached_property
from .conditions import Column
from .options import BadRule, Rules
from .selection import Cap, Selection

_REMEMBERED_ITEMS, _LONGEST_KEY = 10_000_000, 1000  # over all the conditions that are kept


class Catalogue:
    """An item that the table lacks has empty cells. No selection has a retired item."""

    def __init__(self, items: IdMap, table: ItemTable | None, retired: Ids) -> None:
        self.items, self.table = items, table
        self.on_offer = Selection(len(items)).without(self._known(retired))
        self.filter_on_offer = ItemFilter(denied=self.on_offer.denied)
        self._columns: dict[str, Column] = {}
        self._matches: dict[str, NDArray[np.int32]] = {}

    def selection(self, rules: Rules) -> Selection:
        allowed = self._matching(rules.where) if rules.where else None
        caps = []
        for name, limit in (rules.cap or {}).items():
            column = self._column(name, "cap")
            try:
                caps.append(Cap(column.values[0], limit))
            except ValueError as error:
                raise BadRule("cap", f"the column {name!r} {error}") from None
        for name in rules.columns or ():
            self._column(name, "columns")
        found = self.on_offer._replace(caps=caps)
        if allowed is not None:
            found = found.within(allowed)
        if rules.allow is not None:
            found = found.within(self._known(rules.allow))
        return found if rules.deny is None else found.without(self._known(rules.deny))

    def cells(self, names: list[str] | None, items: NDArray) -> dict[str, pa.Array]:
        rows = pa.array(items) if names else None
        return {name: self._column(name, "columns").cells.take(rows) for name in names or ()}

    def containing(self, text: str) -> NDArray[np.bool_]:
        """The items with that text in a cell, in any letter case."""
        found = np.zeros(len(self.items), bool)
        for name, cells in self.table.columns.items() if self.table else ():
            if cells.type == pa.string():
                hits = pc.match_substring(self._column(name, "").cells, text, ignore_case=True)
                found |= hits.fill_null(False).to_numpy(zero_copy_only=False)
        return found

    def _known(self, ids: Ids) -> NDArray[np.int32]:
        rows = self.items.find(ids)
        return np.unique(rows[rows >= 0]).astype(np.int32)

    def _matching(self, where: dict[str, Any]) -> NDArray[np.int32]:
        """A site asks for the same few categories again and again."""
        try:
            key = json.dumps(where)
        except (TypeError, ValueError):
            key = ""
        if (found := self._matches.get(key)) is not None:
            return found
        mask = np.ones(len(self.items), bool)
        for name, condition in where.items():
            column = self._column(name, "where")
            try:
                mask &= column.matching(condition)
            except ValueError as error:
                raise BadRule("where", f"the column {name!r} {error}") from None
        found = np.flatnonzero(mask).astype(np.int32)
        if len(self._matches) * (len(mask) + 10 * _LONGEST_KEY) > _REMEMBERED_ITEMS:
            self._matches = {}
        if 0 < len(key) <= _LONGEST_KEY:
            self._matches[key] = found
        return found

    def _column(self, name: str, field: str) -> Column:
        if self.table is None:
            raise BadRule(field, "the model has no item table; give one as its item features")
        columns = self.table.columns
        if name not in columns:
            if (place := place_named(name, list(columns))) is None:
                raise BadRule(field, f"there is no column {name[:80]!r}, only {list(columns)}")
            name = list(columns)[place]
        if name not in self._columns:
            self._columns[name] = Column(cells_at(columns[name], self._rows))
        return self._columns[name]

    @cached_property
    def _rows(self) -> NDArray:
        assert self.table is not None
        return self.table.items.find(self.items.ids)

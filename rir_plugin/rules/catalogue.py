"""The item table in the order of a model's items, and the selections that rules make from it."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.id_map import IdMap, Ids
from ..data.item_table import ItemTable, cells_at
from ..features.kinds import inferred_kind
from ..io.names import place_named
from ..runtime.locks import cached_property
from .arguments import RULES, Rules
from .conditions import Column
from .rule import BadField
from .selection import Selection
from .stored import ALWAYS, StoredRules, by_scenario

_IDS_AT_ONCE = 5000
_REMEMBERED_ITEMS, _LONGEST_KEY = 10_000_000, 1000  # over all the conditions that are kept


class Catalogue:
    """A model's items with their cells. An item that the table lacks has empty ones."""

    def __init__(
        self,
        items: IdMap,
        table: ItemTable | None,
        retired: Ids,
        kinds: dict[str, str],
        stored: StoredRules,
    ) -> None:
        """`kinds` has the feature kind of each column that the model has learnt from."""
        self.items, self.table, self._kinds = items, table, kinds
        self.on_offer = Selection(len(items)).without(self.rows_of(retired))
        self.scenarios = by_scenario(stored)
        self._of_scenarios: dict[str | None, Selection] = {}
        self._columns: dict[str, Column] = {}
        self._matches: dict[str, NDArray[np.int32]] = {}

    @cached_property
    def usual(self) -> Selection:
        """The items on offer, under the rules that always hold."""
        return self.narrowed(self.on_offer, self.scenarios.get(ALWAYS, {}))

    def selection(self, rules: Rules | None) -> Selection:
        """The usual selection, as a request's rules leave it."""
        if not rules:
            return self.usual
        if (name := rules.get("scenario")) not in self._of_scenarios:
            self._of_scenarios[name] = self.narrowed(self.usual, {"scenario": name})
        return self.narrowed(self._of_scenarios[name], rules | {"scenario": None})

    def narrowed(self, selection: Selection, rules: Rules) -> Selection:
        """The selection with these rules too."""
        for name, value in rules.items():
            try:
                if value is not None:
                    selection = RULES[name].apply(self, selection, value)
            except ValueError as error:
                raise BadField(name, str(error)) from None
        return selection

    def rules_of(self, scenario: str) -> Rules:
        """What a scenario adds to the rules that always hold."""
        if scenario == ALWAYS:
            return {}
        if scenario not in self.scenarios:
            stored = [name for name in self.scenarios if name != ALWAYS] or "none"
            raise ValueError(f"there is no scenario {scenario[:80]!r}; the model has {stored}")
        return self.scenarios[scenario]

    def layers(self, rules: Rules | None) -> list[tuple[str, Rules]]:
        """All rules that hold for a request, under the scenario that they come from or ""."""
        asked = dict(rules or {})
        name = asked.pop("scenario", ALWAYS)
        stored = [(ALWAYS, self.scenarios.get(ALWAYS, {})), (name, self.rules_of(name))]
        return [*stored, ("", asked)]

    def column_names(self, rules: Rules | None) -> list[str] | None:
        """The columns that come with a request's list."""
        if not self.scenarios:
            return rules.get("columns") if rules else None
        return [
            *dict.fromkeys(n for _, part in self.layers(rules) for n in part.get("columns", ()))
        ]

    def require_stored_rules(self) -> None:
        """Refuses stored rules that this table can't answer, lest they lapse."""
        for name, rules in self.scenarios.items():
            try:
                self.narrowed(self.on_offer, rules)
            except BadField as error:
                raise ValueError(
                    f"the rule {error.field} of the scenario {name!r} can't hold: {error.problem}. "
                    "Mend the table, or store other rules with --rules FILE or set_rules"
                ) from None

    def cells(self, names: list[str] | None, items: NDArray) -> dict[str, pa.Array]:
        """The cells of these items, in each of the named columns."""
        rows = pa.array(items) if names else None
        try:
            return {name: self.column(name).cells.take(rows) for name in names or ()}
        except ValueError as error:
            raise BadField("columns", str(error)) from None

    def containing(self, text: str) -> NDArray[np.bool_]:
        """The items with that text in a cell, in any letter case."""
        has_text = np.zeros(len(self.items), bool)
        for name, cells in self.table.columns.items() if self.table else ():
            if cells.type == pa.string():
                hits = pc.match_substring(self.column(name).cells, text, ignore_case=True)
                has_text |= hits.fill_null(False).to_numpy(zero_copy_only=False)
        return has_text

    def rows_of(self, ids: Ids) -> NDArray[np.int32]:
        """The rows of those items that the model knows, increasing."""
        # In parts, since a search holds the GIL that a server's other requests wait for.
        rows = self.items.find(ids[:_IDS_AT_ONCE])
        for first in range(_IDS_AT_ONCE, len(ids), _IDS_AT_ONCE):
            rows = np.append(rows, self.items.find(ids[first : first + _IDS_AT_ONCE]))
        return np.unique(rows[rows >= 0]).astype(np.int32)

    def matching(self, where: dict[str, Any]) -> NDArray[np.int32]:
        """The items that meet every condition. A site asks for the same few again and again."""
        try:
            key = json.dumps(where)
        except (TypeError, ValueError):
            key = ""
        if (rows := self._matches.get(key)) is not None:
            return rows
        mask = np.ones(len(self.items), bool)
        for name, condition in where.items():
            mask &= self.column(name).matching(condition)
        rows = np.flatnonzero(mask).astype(np.int32)
        if len(self._matches) * (len(mask) + 10 * _LONGEST_KEY) > _REMEMBERED_ITEMS:
            self._matches = {}
        if 0 < len(key) <= _LONGEST_KEY:
            self._matches[key] = rows
        return rows

    def column(self, name: str) -> Column:
        """The column of that name, in any spelling, with a cell for each of the model's items."""
        if self.table is None:
            raise ValueError("the model has no item table; give one as its item features")
        columns = self.table.columns
        if name not in columns:
            if (place := place_named(name, list(columns))) is None:
                raise ValueError(f"there is no column {name[:80]!r}, only {list(columns)}")
            name = list(columns)[place]
        if name not in self._columns:
            has_tags = (self._kinds.get(name) or inferred_kind(name, columns[name])) == "tags"
            self._columns[name] = Column(name, cells_at(columns[name], self._table_rows), has_tags)
        return self._columns[name]

    def prepare(self) -> None:
        """Builds what the first rule or search would, and could only with the GIL held."""
        self.items.containing("")
        if self.table is not None:
            _ = self._table_rows
        _ = self.usual

    @cached_property
    def _table_rows(self) -> NDArray:
        assert self.table is not None
        return self.table.items.find(self.items.ids)

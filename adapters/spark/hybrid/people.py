"""A table with a row of events for each user and each guest (docs/reference/files.md)."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.util import hash_array

from rir_plugin.arrays.rows import grouped
from rir_plugin.data.encoding import distinct, sorted_distinct
from rir_plugin.data.events import Events
from rir_plugin.data.id_map import Ids
from rir_plugin.data.interactions import Origin
from rir_plugin.data.kinds import meaning_of
from rir_plugin.data.weighting import completed
from rir_plugin.hybrid.shards.merging import Merged, merged_pairs
from rir_plugin.io.identities import fingerprints

from ..packing import list_column, lists
from .log import Spelling

# The lists that a row may have, by the log's role.
LISTS = {"item": "int", "time": "double", "value": "double", "kind": "short", "order": "int"}
_NO_USER = np.array([""], object)


class Vocabulary(NamedTuple):
    """What the numbers in a table of people stand for."""

    items: int  # of the model; further numbers are those of the log's other items
    all_items: int
    kind_names: tuple[str, ...]
    origin: Origin

    def events(self, people: pa.Table, item_ids: Ids | None = None) -> Events:
        """The events of a table whose guests come last. Numbers stand in for any ids not given."""
        count = len(people) - people["id"].null_count
        ids: tuple[Any, Any] = np.arange(count), np.arange(self.all_items)
        if item_ids is not None:
            ids = people["id"][:count].cast(pa.large_string()).to_numpy(), item_ids
        users, guests = self._events(people[:count], *ids), None
        if count < len(people):
            guests = self._events(people[count:], np.arange(len(people) - count), ids[1])
            guests = replace(guests, users=0 * guests.users, user_ids=_NO_USER, origin=None)
        return replace(users, guests=guests)

    def merged(self, people: pa.Table) -> Merged:
        return Merged.from_events(self.events(people), self.items)

    def _events(self, people: pa.Table, user_ids: Ids, item_ids: Ids) -> Events:
        indptr, items = lists(people["item"])
        times, values, kinds, orders = (
            lists(people[role])[1].copy() if role in people.column_names else None
            for role in ("time", "value", "kind", "order")
        )
        return Events(
            np.repeat(np.arange(len(people), dtype=np.int32), np.diff(indptr)),
            items.copy(),
            user_ids,
            item_ids,
            times,
            values,
            None if kinds is None else np.array(self.kind_names, object)[kinds],
            are_ratings=self.origin["repeats"] == "latest",
            origin=self.origin,
            order_ids=None if orders is None else orders.view(np.uint32),
        )


class People(NamedTuple):
    """Some rows of the table, whose items are places among ids of their own."""

    table: pa.Table
    item_ids: pa.Array

    @classmethod
    def from_rows(cls, rows: pa.Table, spelling: Spelling) -> "People":
        """Groups the rows of a CheckedLog. Their order changes nothing."""
        (owners, ids), (items, item_ids) = _texts(rows["user"]), _texts(rows["item"])
        keys, is_guest = rows["key"].to_numpy(), rows["user"].is_null().to_numpy()
        if is_guest.any():  # whose "" has sorted first
            guests, places = np.unique(keys[is_guest], return_inverse=True)
            owners -= 1
            owners[is_guest] = len(ids) - 1 + places
            ids = pa.concat_arrays([ids[1:], pa.nulls(len(guests), ids.type)])
        columns: dict[str, Any] = {"item": items} | _details(rows, spelling)
        # Of one moment's events, a view comes before its purchase. Else the order is as if random.
        meanings = np.array([*map(meaning_of, spelling.kind_names)], np.int8)
        ties = [
            *(columns[role] for role in ("order", "kind", "value") if role in columns),
            hash_array(item_ids.to_numpy(False), categorize=False)[items] ^ keys.view(np.uint64),
            *([meanings[columns["kind"]]] if "kind" in columns else []),
        ]
        indptr, order = _in_order(owners, len(ids), columns.get("time"), ties)
        columns = {role: column[order] for role, column in columns.items()}
        if "value" in columns and np.isnan(columns["value"]).any():
            pairs, usual = (owners[order], columns["item"]), spelling.usual_rating
            columns["value"] = completed(columns["value"], *pairs, usual is not None, usual)
        of_events = {role: list_column(indptr, column) for role, column in columns.items()}
        return cls(pa.table({"id": ids, "key": keys[order[indptr[:-1]]]} | of_events), item_ids)

    def items(self, spelling: Spelling) -> pa.Table:
        """Its items' ids, and whether some user's pair with each is kept."""
        count = len(self.item_ids)
        events = Vocabulary(count, count, spelling.kind_names, spelling.origin).events(self.table)
        is_kept = merged_pairs(events).matrix.getnnz(axis=0) > 0
        return pa.table({"id": self.item_ids.cast(pa.string()), "is_kept": is_kept})

    def sample(self, share: float, most_events: int) -> "People":
        """About that share of the rows, by their keys, but none with more than so many events."""
        draws = (self.table["key"].to_numpy().view(np.uint64) >> 11) / 2**53
        lengths = pc.list_value_length(self.table["item"]).to_numpy()
        table = self.table.filter((draws < share) & (lengths <= most_events))
        used, places = np.unique(lists(table["item"])[1], return_inverse=True)
        return People(_with_items(table, places), self.item_ids.take(used))

    def numbered(self, item_ids: pa.Array) -> pa.Table:
        """The table, with its items as places among these ids."""
        numbers = pc.index_in(self.item_ids, item_ids)
        if numbers.null_count:
            raise ValueError("the data frame has changed during the fit; cache it")
        return _with_items(self.table, numbers.to_numpy()[lists(self.table["item"])[1]])


def in_order(people: pa.Table) -> pa.Table:
    """The users by the text of their ids, and then the guests."""
    texts = pa.table({"id": people["id"].cast(pa.large_string()), "key": people["key"]})
    return people.take(pc.sort_indices(texts, [("id", "ascending"), ("key", "ascending")]))


def _with_items(table: pa.Table, items: NDArray) -> pa.Table:
    column = list_column(lists(table["item"])[0], items.astype(np.int32))
    return table.set_column(table.column_names.index("item"), "item", column)


def _texts(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each cell's place among the sorted texts, and those. Null is ""."""
    places, cells = distinct(column)
    ranks, texts = sorted_distinct(cells.cast(pa.large_string()).fill_null(""))
    return ranks[places], texts


def _details(rows: pa.Table, spelling: Spelling) -> dict[str, NDArray]:
    """The events' columns but for the items, as numbers."""
    columns = {r: rows[r].to_numpy() for r in ("time", "value") if r in rows.column_names}
    if "kind" in rows.column_names:
        places, texts = _texts(rows["kind"])
        kinds = np.array([spelling.kinds[text] for text in texts.to_pylist()], np.int16)[places]
        columns["kind"] = kinds
        if "value" in columns:
            is_valueless = np.array(spelling.is_valueless)[kinds]
            columns["value"] = np.where(is_valueless, np.nan, columns["value"])
    if "order" in rows.column_names:
        columns["order"] = fingerprints(rows["order"]).view(np.int32)
    return columns


def _in_order(
    owners: NDArray, count: int, times: NDArray | None, ties: list[NDArray]
) -> tuple[NDArray[np.int64], NDArray]:
    """Offsets and an order by owner, then by time, and then by `ties`, the last one first."""
    times = np.zeros(len(owners)) if times is None else times
    by_time = np.argsort(times)
    indptr, by_owner = grouped(owners[by_time], count)
    order = by_time[by_owner]
    is_same = (np.diff(times[order]) == 0) & (np.diff(owners[order]) == 0)
    tied = np.flatnonzero(np.append(is_same, False) | np.append(False, is_same))
    events, moments = order[tied], np.cumsum(np.append(False, ~is_same))[tied]
    order[tied] = events[np.lexsort([*(column[events] for column in ties), moments])]
    return indptr, order

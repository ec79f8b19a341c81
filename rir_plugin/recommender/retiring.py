"""Items that have left the item table, and that no list holds until a table has them again."""

from dataclasses import replace

import numpy as np

from ..data.id_map import IdMap, Ids
from ..data.item_table import ItemTable
from ..io.permissions import access_of
from .snapshot import Snapshot

_FEW_ITEMS = 10


def with_items_of(
    snapshot: Snapshot, table: ItemTable | None, source: object, merging: bool, force: bool = False
) -> Snapshot:
    """A snapshot with a table that was read from `source`, merged or in the old one's place."""
    if table is None:
        return snapshot.with_table(None, merging)
    retired = unlisted(snapshot.retired, table) if merging else retired_by(snapshot, table, force)
    leaving = int((IdMap(snapshot.retired).find(retired) < 0).sum())
    table = replace(table, summary=table.summary | {"retired_items": leaving})
    access = snapshot.access.shared_with(access_of(source))
    return replace(snapshot.with_table(table, merging), retired=retired, access=access)


def retired_by(snapshot: Snapshot, table: ItemTable | None, force: bool) -> Ids:
    """All items that are retired once this table replaces the model's. None retires no more."""
    if table is None or snapshot.table is None:
        return unlisted(snapshot.retired, table)
    leaving = unlisted(snapshot.table.items.ids, table)
    denied = snapshot.catalogue.on_offer.filter.denied
    on_offer = len(snapshot.items) - (0 if denied is None else len(denied))
    count, among = int((snapshot.items.find(leaving) >= 0).sum()), on_offer
    if len(leaving) > _FEW_ITEMS and 2 * count <= among:  # the model may have many long gone
        count, among = len(leaving), len(snapshot.table.items)
    if 2 * count > among and not force:
        raise ValueError(
            f"the item table would retire {count:,} of the {among:,} items, as an export that is "
            "cut off does. If that is meant, give --force, or force=True in Python"
        )
    return np.union1d(unlisted(snapshot.retired, table), leaving)


def unlisted(items: Ids, table: ItemTable | None) -> Ids:
    return items if table is None else items[table.items.find(items) < 0]

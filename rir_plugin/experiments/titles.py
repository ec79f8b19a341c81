"""The items' titles, for people to read beside their ids."""

import re
import warnings
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..data.interactions import Origin
from ..data.item_table import ItemTable
from ..io.addresses import database_of
from ..io.atomic import is_stream
from ..io.names import rank
from ..io.reading import read_events

_LABEL = 8  # the rank from which a name for items is that of a label


def titles_in_table(table: ItemTable) -> dict[str, str]:
    """From a column that is named like titles, or else from that with the longest texts."""
    texts = {name: cells for name, cells in table.columns.items() if cells.type == pa.string()}

    def fitness(name: str) -> tuple[Any, ...]:
        named = [
            bool(re.search(word, name, re.IGNORECASE))
            for word in ("title", "^name$|(product|item).?name", "descr")
        ]
        return *named, pc.mean(pc.utf8_length(texts[name])).as_py() or 0

    cells = texts[max(texts, key=fitness)].to_pylist() if texts else []
    return {item: title for item, title in zip(table.items.ids, cells, strict=False) if title}


def titles_in_log(path: str, origin: Origin) -> dict[str, str]:
    """Each item's commonest text in a column such as Description, if the log has one."""
    ranks = {n: r for n in origin.get("passed_over", ()) if (r := rank(n, "item") or 0) >= _LABEL}
    if not ranks or database_of(path) or path == "-" or is_stream(path):
        return {}
    options = {k: v for k, v in origin["options"].items() if not k.startswith(("time", "decimal"))}
    options |= {f"{role}_column": "none" for role in ("value", "time", "kind", "order")}
    # Read as if the titles were the users, of whom some may be missing.
    options |= {
        "user_column": min(ranks, key=ranks.__getitem__),
        "item_column": origin["labels"]["item"],
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            events = read_events(path, **options | {"skip_bad_rows": True})
    except ValueError:  # a report with bare ids is still worth having
        return {}
    pairs = pd.DataFrame({"item": events.items, "title": events.users}).value_counts().index[::-1]
    return {events.item_ids[item]: events.user_ids[title] for item, title in pairs}

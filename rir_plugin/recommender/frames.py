"""A model's results as data frames, by the user's own ids."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..data.id_map import Ids
from ..data.spelling import as_ids
from ..models.ranker import Contribution
from ..models.space import Side
from ..search.index import Ranking
from .explaining import Explanation
from .request import Fallback, ItemLists, Request
from .snapshot import Snapshot


def from_lists(
    snapshot: Snapshot, request: Request, lists: ItemLists, key: str | None
) -> pd.DataFrame:
    """The answer to a request. `key` names any column for the users or items asked about."""
    names = request.similar_to if key == "item" else request.users if key else ""
    listed, ids = "similar_item" if key == "item" else "item", lists.ids
    frame = ranked(key or "", as_ids(names), listed, snapshot.items.ids, lists[:2])
    if key is None:
        del frame[""]
    if request.fallback is Fallback.BEST_SELLERS:
        sources = lists.sources()
        frame["source"] = np.repeat(sources, (ids >= 0).sum(axis=1))
        frame.attrs = {"skipped": lists.skipped} | ({} if key else {"source": sources[0]})
    columns = snapshot.catalogue.column_names(request.rules)
    return described(frame, snapshot.catalogue.cells(columns, ids[ids >= 0]))


def ranked(key: str, names: Ids, listed: str, listed_ids: Ids, ranking: Ranking) -> pd.DataFrame:
    """A row for each entry of each list. `key` and `listed` name the two columns of ids."""
    ids, scores = ranking
    real = ids >= 0
    return pd.DataFrame(
        {
            key: np.repeat(names, real.sum(axis=1)),
            "rank": real.cumsum(axis=1)[real],
            listed: listed_ids[ids[real]],
            "score": scores[real],
        }
    )


def described(frame: pd.DataFrame, cells: dict[str, pa.Array]) -> pd.DataFrame:
    """Adds these columns to the frame. One whose name is taken gets item_ before it."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    for name, column in cells.items():
        if pa.types.is_list(column.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
        while name in frame:
            name = f"item_{name}"
        frame[name] = column.to_pandas(types_mapper=nullable.get)
    return frame


def explained(explanation: Explanation, item_ids: Ids, count: int, by_signal: bool) -> pd.DataFrame:
    parts = explanation.parts
    by_signal = by_signal or any(part.signal != "taste" for part in parts)
    frame = pd.DataFrame(parts, columns=Contribution._fields).astype({"contribution": float})
    frame["item"] = ["" if item < 0 else item_ids[item] for item in frame["item"]]
    totals = frame.groupby("signal")["contribution"].sum().sort_values(ascending=False)
    frame = frame.head(count) if by_signal else frame.head(count).drop(columns="signal")
    frame.attrs = {"score": float(totals.sum())} | (
        {"signals": totals.to_dict()} if by_signal else {}
    )
    frame.attrs["rules"] = explanation.rules
    return frame


def embeddings(snapshot: Snapshot, side: Side, as_codes: bool | None) -> pd.DataFrame:
    ids, (packed, scales) = (
        (snapshot.items if side == "item" else snapshot.users).ids,
        snapshot.ranker.codes(side),
    )
    if as_codes or (as_codes is None and packed is not None):
        if packed is None:
            raise ValueError(f"{snapshot.model_name} has no codes for its {side}s")
        frame = pd.DataFrame({side: ids, "code": [code.tobytes().hex() for code in packed]})
        return frame if scales is None else frame.assign(scale=scales)
    frame = pd.DataFrame(snapshot.ranker.factors(side), copy=True).add_prefix("f")
    frame.insert(0, side, ids)
    return frame

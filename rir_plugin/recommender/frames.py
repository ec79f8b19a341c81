"""A model's results as data frames, by the user's own ids."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..data.id_map import Ids
from ..hybrid.explain import Share
from ..search.index import FILTERED, Ranking


def ranked(asked: str, names: Ids, found: str, item_ids: Ids, ranking: Ranking) -> pd.DataFrame:
    """`asked` and `found` name the columns of ids. Padding and filtered items are left out."""
    ids, scores = ranking
    real = (ids >= 0) & ~(scores <= FILTERED)
    return pd.DataFrame(
        {
            asked: np.repeat(names, real.sum(axis=1)),
            "rank": real.cumsum(axis=1)[real],
            found: item_ids[ids[real]],
            "score": scores[real],
        }
    )


def plain(item_ids: Ids, ranking: Ranking) -> tuple[list[str], list[float]]:
    """Of one query, likewise."""
    ids, scores = ranking
    if ids[-1] < 0 or scores[-1] <= FILTERED:
        real = (ids >= 0) & (scores > FILTERED)
        ids, scores = ids[real], scores[real]
    return item_ids.take(ids).tolist(), scores.tolist()


def described(frame: pd.DataFrame, cells: dict[str, pa.Array]) -> pd.DataFrame:
    """With these columns too. One whose name is taken gets item_ before it."""
    nullable = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
    for name, column in cells.items():
        if pa.types.is_list(column.type):
            column = pc.binary_join(column.cast(pa.list_(pa.string())), "|")
        while name in frame:
            name = f"item_{name}"
        frame[name] = column.to_pandas(types_mapper=nullable.get)
    return frame


def explained(shares: list[Share], item_ids: Ids, count: int, by_signal: bool) -> pd.DataFrame:
    frame = pd.DataFrame(shares, columns=Share._fields).astype({"contribution": float})
    frame["item"] = ["" if item < 0 else item_ids[item] for item in frame["item"]]
    totals = frame.groupby("signal")["contribution"].sum().sort_values(ascending=False)
    frame = frame.head(count) if by_signal else frame.head(count).drop(columns="signal")
    frame.attrs = {"score": float(totals.sum())} | (
        {"signals": totals.to_dict()} if by_signal else {}
    )
    return frame


def embeddings(model: Any, side: str, ids: Ids, codes: bool | None) -> pd.DataFrame:
    packed = getattr(model, f"{side}_codes", None)
    if codes or (codes is None and packed is not None):
        if packed is None:
            raise ValueError(f"{type(model).__name__} has no codes for its {side}s")
        frame = pd.DataFrame({side: ids, "code": [code.tobytes().hex() for code in packed]})
        scales = getattr(model, f"{side}_scales", None)
        return frame if scales is None else frame.assign(scale=scales)
    frame = pd.DataFrame(getattr(model, f"{side}_factors"), copy=True).add_prefix("f")
    frame.insert(0, side, ids)
    return frame

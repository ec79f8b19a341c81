"""A RecBole data set as a matrix, without its padding row and column."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_matrix

from rir_plugin.data.events import Events
from rir_plugin.data.interactions import Interactions


def training_log(config: Any, dataset: Any) -> tuple[Interactions, Events]:
    """RecBole's training data. The events have times where RecBole splits by them."""
    table = dataset.inter_feat
    users, items = (
        np.asarray(table[field]) - 1 for field in (dataset.uid_field, dataset.iid_field)
    )
    values = _values(config["confidence_field"], table)
    keep = (users >= 0) & (items >= 0)
    if config["LABEL_FIELD"] in table.columns:  # `threshold` keeps the rows below it, labelled 0
        keep &= np.asarray(table[config["LABEL_FIELD"]]) > 0
    user_ids, item_ids = (
        dataset.field2id_token[field][1:].astype(object)
        for field in (dataset.uid_field, dataset.iid_field)
    )
    shape = (len(user_ids), len(item_ids))
    matrix = csr_matrix((values[keep], (users[keep], items[keep])), shape)
    times = None
    if config["eval_args"]["order"] == "TO" and config["TIME_FIELD"] in table.columns:
        times = np.asarray(table[config["TIME_FIELD"]], np.float64)[keep]
    elif config["eval_args"]["order"] == "TO":  # `unused_col` drops the field, once it has sorted
        times = pd.Series(users[keep]).groupby(users[keep]).cumcount().to_numpy(np.float64)
    events = Events(users[keep], items[keep], user_ids, item_ids, times)
    return Interactions(matrix, user_ids, item_ids), events


def _values(field: str | None, table: Any) -> np.ndarray:
    if field is None:
        return np.ones(len(table), np.float32)
    if field not in table.columns:
        raise ValueError(
            f"confidence_field is {field!r}, but the interactions have only "
            f"{', '.join(table.columns)}. It must be in load_col, and `threshold` removes its field"
        )
    values = np.asarray(table[field])
    if (
        values.dtype.kind != "f"
        or values.ndim != 1
        or not (np.isfinite(values) & (values >= 0)).all()
    ):
        raise ValueError(f"confidence_field {field!r} must be a float field with no value below 0")
    if values.min() > 0:
        return values
    # RecBole's rescaling turns the lowest rating into 0. One step up gives 1 to 5 stars back.
    return values + (values[values > 0].min() if values.any() else 1)


def item_features(dataset: Any) -> dict[str, pa.Array]:
    """The fields that RecBole has loaded from the .item file."""
    columns = {}
    for field in dataset.item_feat.columns if dataset.item_feat is not None else ():
        cells, kind = np.asarray(dataset.item_feat[field])[1:], dataset.field2type[field].value
        if field == dataset.iid_field:
            continue
        if kind.startswith("float") and cells.ndim > 1 + kind.endswith("seq"):
            cells = cells.prod(axis=-1)  # RecBole has (value, 1) or, if discretised, (1, bucket)
        if kind == "token":
            columns[field] = pa.array(dataset.id2token(field, cells), pa.string(), mask=cells == 0)
        elif kind == "token_seq":
            tokens = [dataset.id2token(field, row[row > 0]).tolist() for row in cells]
            columns[field] = pa.array(tokens, pa.list_(pa.string()))
        elif kind == "float":
            columns[field] = pa.array(cells.astype(np.float64))
        else:
            columns[field] = pa.array(list(cells.astype(np.float32)), pa.list_(pa.float32()))
    return columns

"""RecBole's sequential data, in which each row is an item and the list of those before it."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import Rows
from rir_plugin.data.events import Events
from rir_plugin.data.interactions import Interactions
from rir_plugin.models.sessions import SessionBatch


def sessions_in(config: Any, table: Any, items: int) -> SessionBatch:
    """Each row's list as a session of someone new, which is all that a network is given."""
    lists, is_used = _lists(config, table, config["ITEM_ID_FIELD"])
    indptr, rows = np.concatenate([[0], np.cumsum(is_used.sum(axis=1))]), len(lists)
    times = None
    if _has_times(config, table):
        times = _lists(config, table, config["TIME_FIELD"])[0][is_used].astype(np.float64)
    listed = Rows(indptr, (lists[is_used] - 1).astype(np.int32), items)
    return SessionBatch(np.full(rows, -1, np.int32), csr_matrix((rows, items)), listed, times)


def sequential_log(config: Any, dataset: Any) -> tuple[Interactions, Events]:
    """The events from which RecBole made these rows, each one once."""
    table, item_field = dataset.inter_feat, dataset.iid_field
    order = np.argsort(np.asarray(table[dataset.uid_field]), kind="stable")
    table = table[order]
    users, targets = (np.asarray(table[field]) for field in (dataset.uid_field, item_field))
    lists, is_used = _lists(config, table, item_field)
    lengths, rows = is_used.sum(axis=1), np.arange(len(users))
    whole = np.pad(lists * is_used, ((0, 0), (0, 1)))
    is_whole = np.pad(is_used, ((0, 0), (0, 1)))
    starts = whole.copy()
    whole[rows, lengths], is_whole[rows, lengths] = targets, True
    # Benchmark files may give each prefix an id of its own, beside the next longer one.
    is_prefix, is_same_user = np.zeros(len(users), bool), users[1:] == users[:-1]
    may_continue = is_same_user | (config["benchmark_filename"] is not None)
    for shorter, longer in ((rows[:-1], rows[1:]), (rows[1:], rows[:-1])):
        is_prefix[shorter] |= may_continue & (whole[shorter] == starts[longer]).all(axis=1)
    # A full list has moved on by one event, which is the only new one.
    has_moved = np.append(False, is_same_user & (whole[:-1, 1:] == lists[1:]).all(axis=1))
    is_whole[has_moved, :-1] = False
    is_whole[is_prefix] = False
    owners = users[np.nonzero(is_whole)[0]] - 1
    times = pd.Series(owners).groupby(owners).cumcount().to_numpy(np.float64)
    if _has_times(config, table):
        moments = np.pad(_lists(config, table, config["TIME_FIELD"])[0], ((0, 0), (0, 1)))
        moments[rows, lengths] = np.asarray(table[config["TIME_FIELD"]])
        times = moments[is_whole].astype(np.float64)
    ids = [dataset.field2id_token[f][1:].astype(object) for f in (dataset.uid_field, item_field)]
    events = Events(owners, whole[is_whole] - 1, ids[0], ids[1], times)
    entries = np.ones(len(owners), np.float32), (owners, events.items)
    return Interactions(csr_matrix(entries, tuple(map(len, ids))), *ids), events


def _lists(config: Any, table: Any, field: str) -> tuple[NDArray, NDArray[np.bool_]]:
    """A field's lists, and which of their places hold an event."""
    lists = table[field + config["LIST_SUFFIX"]].cpu().numpy()
    items = table[config["ITEM_ID_FIELD"] + config["LIST_SUFFIX"]].cpu().numpy()
    return lists, items > 0


def _has_times(config: Any, table: Any) -> bool:
    return f"{config['TIME_FIELD']}{config['LIST_SUFFIX']}" in table.columns

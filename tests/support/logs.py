"""Small logs, and what was read from them."""

import io

import pandas as pd

from rir_plugin import Recommender


def log(text, columns="user item value time"):
    """From rows such as "ana,tea,2 bo,jam,1"."""
    rows = [row.split(",") for row in text.split()]
    return pd.DataFrame(rows, columns=columns.split()[: len(rows[0])])


def pairs(found):
    matrix = found.matrix.todok()
    return {(found.user_ids[u], found.item_ids[i]): value for (u, i), value in matrix.items()}


def reloaded(recommender):
    recommender.save(stream := io.BytesIO())
    return Recommender.load(io.BytesIO(stream.getvalue()))

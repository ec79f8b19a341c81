"""Brings a fitted model to one machine."""

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.data.interactions import Interactions
from rir_plugin.models.rir import RIR
from rir_plugin.recommender import Recommender
from rir_plugin.runtime.memory import require_memory
from rir_plugin.settings import plain_values

from .packing import lists, matrix
from .tables import Tables


def to_recommender(tables: Tables) -> Recommender:
    """Collects the tables into a Recommender, whose ids are text and sorted."""
    entries, rows = (
        tables.items.agg(sql.sum("count")).head()[0],
        tables.user_count + tables.item_count,
    )
    require_memory(40 * entries + rows * (12 * tables.settings.factors + 200), "to_local")
    users, items = _collected(tables.users), _collected(tables.items)
    (offsets, numbers), (_, values) = lists(users["seen"]), lists(users["values"])
    seen = csr_matrix((values, numbers, offsets), (len(users), len(items)))
    seen = checked_rows(seen, "the seen items").to_scipy()[:, items["number"].to_numpy()]
    arrays = {
        "user_factors": matrix(users["features"]),
        "item_factors": matrix(items["features"]),
        "user_terms": matrix(users["terms"]),
        "item_counts": items["count"].to_numpy(),
    }
    header = {"settings": plain_values(tables.settings), "objective": tables.objective.serialised()}
    model = RIR.from_state(header | arrays)
    ids = (table["id"].to_numpy() for table in (users, items))
    return Recommender.from_fitted(model, Interactions(seen.sorted_indices(), *ids))


def _collected(frame: DataFrame) -> pa.Table:
    return frame.withColumn("id", sql.col("id").cast("string")).orderBy("id").toArrow()

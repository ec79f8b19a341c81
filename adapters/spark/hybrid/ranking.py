"""Lists and scores, from the people's rows and a copy of the items' side in each worker."""

from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import to_arrow_type

from rir_plugin.arrays.rows import Rows
from rir_plugin.hybrid.shards.lists import Visitors
from rir_plugin.models.base import state_of
from rir_plugin.runtime.threads import even_blocks

from ..packing import list_column, matrix
from ..training import task_threads
from .blocks import Batches, Blocks
from .fitted import Fitted

_RESULTS_AT_ONCE = 1 << 21


def best_items(fitted: Fitted, users: DataFrame, count: int, include_seen: bool) -> DataFrame:
    """Each user's best items, as columns id and best, which lists (item, rating)."""
    shared, visitors = fitted.shared, _visitors(fitted, include_seen)
    item_type, at_once = to_arrow_type(fitted.item_type), _RESULTS_AT_ONCE // count + 1

    def search(people: pa.Table) -> Iterator[pa.Table]:
        for rows in even_blocks(len(people), at_once):
            places, scores = visitors(people[rows]).best(count)
            real = places >= 0
            fields = [shared.value[1].take(places[real]).cast(item_type), scores[real]]
            pairs = pa.StructArray.from_arrays(fields, ["item", "rating"])
            best = list_column(np.append(0, np.cumsum(real.sum(axis=1))), pairs)
            yield pa.table({"id": people["id"][rows], "best": best})

    user, item = (kind.simpleString() for kind in (users.schema["id"].dataType, fitted.item_type))
    schema = f"id {user}, best array<struct<item:{item},rating:float>>"
    return Blocks(users.drop("terms"), _tables).flat_map(search).to_frame(schema)


def scored(fitted: Fitted, users: DataFrame) -> DataFrame:
    """Columns id, item and score, for each known item among the texts in the column asked."""
    shared, visitors = fitted.shared, _visitors(fitted, True)

    def score(people: pa.Table) -> pa.Table:
        items = pc.list_flatten(people["asked"])
        numbers = pc.index_in(items, shared.value[1]).fill_null(-1).to_numpy()
        indptr = np.append(0, np.cumsum(pc.list_value_length(people["asked"]).to_numpy()))
        asked = Rows(indptr, numbers, 0).where(numbers >= 0)
        ids = people["id"].take(asked.owners()), items.filter(numbers >= 0)
        return pa.table([*ids, visitors(people).scores(asked)], ["id", "item", "score"])

    schema = f"id {users.schema['id'].dataType.simpleString()}, item string, score float"
    return Blocks(users.drop("terms"), _tables).map(score).to_frame(schema)


def _tables(batches: Batches) -> Iterator[pa.Table]:
    return (pa.Table.from_batches([batch]) for batch in batches if len(batch))


def _visitors(fitted: Fitted, include_seen: bool) -> Callable[[pa.Table], Visitors]:
    shared, vocabulary = fitted.shared, fitted.vocabulary

    def visitors(people: pa.Table) -> Visitors:
        model, users = shared.value[0], (vocabulary.merged(people), matrix(people["features"]))
        kind = model.horizon, include_seen
        return Visitors.from_merged(state_of(model), *users, *kind, task_threads())

    return visitors

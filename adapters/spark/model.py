"""The fitted model."""

import uuid
from typing import TYPE_CHECKING

from pyspark.ml import Model
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rir_plugin.arrays.rows import MOST_IDS
from rir_plugin.settings import FLAG, whole

from . import columns
from .files import Reader, Writer
from .params import ModelParams
from .ranking import best_items
from .tables import Tables

if TYPE_CHECKING:
    from rir_plugin.recommender import Recommender


class SparkRIRModel(Model, ModelParams, MLReadable, MLWritable):
    """A fitted SparkRIR, from `fit` or `load`. Only one user's scores compare.

    Args:
        tables: What a fit or a file gives; programs don't call this constructor.
        uid: That of its estimator, whose Params are then its own in a param map.
    """

    def __init__(self, tables: Tables, uid: str | None = None) -> None:
        ModelParams.__init__(self, uid)
        self._tables = tables

    @property
    def rank(self) -> int:
        """The length of the vectors."""
        return self._tables.settings.factors

    @property
    def userFactors(self) -> DataFrame:
        """Columns id and features."""
        return self._tables.users.select("id", "features")

    @property
    def itemFactors(self) -> DataFrame:
        """Columns id and features."""
        return self._tables.items.select("id", "features")

    def recommendForAllUsers(self, numItems: int, excludeSeen: bool = False) -> DataFrame:
        """Every user's best items.

        Args:
            numItems: How many for each.
            excludeSeen: Leave out the items that a user had in training.

        Returns:
            Columns userCol and recommendations, which lists (itemCol, rating), best first.

        Raises:
            ValueError: If numItems is below 1.
        """
        return self._recommend(self._tables.users, self._tables.user_count, numItems, excludeSeen)

    def recommendForUserSubset(
        self, dataset: DataFrame, numItems: int, excludeSeen: bool = False
    ) -> DataFrame:
        """The best items for some users.

        Args:
            dataset: A frame with userCol. Repeats count once, and unknown users are left out.
            numItems: How many for each.
            excludeSeen: Leave out the items that a user had in training.

        Returns:
            As `recommendForAllUsers`.

        Raises:
            ValueError: If numItems is below 1, or the column is missing or of another type.
        """
        users = self._tables.users
        asked = dataset.select(
            columns.matching(dataset, self.getUserCol(), users.schema[0].dataType).alias("id")
        )
        return self._recommend(
            users.join(asked, "id", "semi"), asked.count(), numItems, excludeSeen
        )

    def to_local(self) -> "Recommender":
        """Brings the model to the driver.

        Returns:
            A recommender with the same factors, ids and seen items. Its `model` is an `RIR`.

        Raises:
            MemoryError: If it would not fit in the driver's memory.
        """
        from .local import to_recommender  # executors import this module, and need no implicit

        return to_recommender(self._tables)

    def write(self) -> Writer:
        """Makes a writer, as for `write().overwrite().save(path)`.

        Returns:
            A writer that replaces an earlier model only once this one is whole.
        """
        return Writer(self)

    @classmethod
    def read(cls) -> Reader:
        """Makes the reader that `load` uses.

        Returns:
            A reader whose `load` raises ValueError for a damaged folder or a newer format.
        """
        return Reader(cls)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name = self._new_column(dataset)
        joined, added = dataset, []
        for column, table in (
            (self.getUserCol(), self.userFactors),
            (self.getItemCol(), self.itemFactors),
        ):
            key, vector = (f"rir_{uuid.uuid4().hex}" for _ in range(2))
            matches = columns.matching(dataset, column, table.schema[0].dataType) == sql.col(key)
            joined = joined.join(table.toDF(key, vector), matches, "left")
            added += [key, vector]
        products = sql.zip_with(added[1], added[3], lambda user, item: user * item)
        score = sql.aggregate(products, sql.lit(0.0), lambda total, product: total + product)
        if self.getColdStartStrategy() == "drop":
            joined = joined.dropna(subset=added[::2])
        score = sql.coalesce(score, sql.lit(float("nan"))).cast("float")
        return joined.select("*", score.alias(name)).drop(*added)

    def _recommend(self, users: DataFrame, most: int, count: int, unseen: bool) -> DataFrame:
        count = whole(1, MOST_IDS).validate("numItems", count)
        users = users.select("id", "features", *["seen"] * FLAG.validate("excludeSeen", unseen))
        lists = best_items(self._tables, users, min(most, self._tables.user_count), count)
        return self._named_lists(lists, self._tables.items.schema["id"].dataType)

"""The fitted hybrid."""

import uuid
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.ml import Model
from pyspark.ml.util import MLReadable, MLWritable
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql

from rir_plugin.arrays.rows import MOST_IDS
from rir_plugin.data.spelling import as_ids
from rir_plugin.recommender.recommender import Recommender, holding
from rir_plugin.settings import FLAG, whole

from .. import columns
from ..params import ModelParams
from .files import Reader, Writer
from .fitted import Fitted
from .ranking import best_items, scored


class SparkHybridRIRModel(Model, ModelParams, MLReadable, MLWritable):
    """A fitted SparkHybridRIR, from `fit` or `load`. Only one user's scores compare.

    Args:
        fitted: What a fit or a folder gives; programs don't call this constructor.
        uid: That of its estimator, whose Params are then its own in a param map.
    """

    def __init__(self, fitted: Fitted, uid: str | None = None) -> None:
        ModelParams.__init__(self, uid)
        self._trained = fitted

    @property
    def summary(self) -> dict[str, Any]:
        """The columns that the fit read, its target, and counts of what it kept and skipped."""
        origin = self._trained.vocabulary.origin
        names = origin["labels"] | origin.get("identities", {})
        return {"columns": names, "target": origin["target"]} | self._trained.summary

    def recommendForAllUsers(self, numItems: int, excludeSeen: bool = False) -> DataFrame:
        """Every user's best items.

        Args:
            numItems: How many for each.
            excludeSeen: Leave out what a user has had or has said no to.

        Returns:
            Columns userCol and recommendations, which lists (itemCol, rating), best first.

        Raises:
            ValueError: If numItems is below 1.
        """
        return self._recommend(self._trained.users, numItems, excludeSeen)

    def recommendForUserSubset(
        self, dataset: DataFrame, numItems: int, excludeSeen: bool = False
    ) -> DataFrame:
        """The best items for some users.

        Args:
            dataset: A frame with userCol. Repeats count once, and unknown users are left out.
            numItems: How many for each.
            excludeSeen: Leave out what a user has had or has said no to.

        Returns:
            As `recommendForAllUsers`.

        Raises:
            ValueError: If numItems is below 1, or the column is missing or of another type.
        """
        return self._recommend(self._among(self._trained.users, dataset), numItems, excludeSeen)

    def to_local(self, users: object = None) -> Recommender:
        """Brings the model to the driver, with all of its users, some or none.

        Args:
            users: Their ids, as a list or as a frame with userCol. None takes all. With [], it
                still answers sessions, carts and similar items.

        Returns:
            A recommender with ids as text. Its `model` is a `HybridRIR`.

        Raises:
            MemoryError: If it would not fit in the driver's memory.
            ValueError: If the frame's column is missing or of another type.
        """
        people = self._trained.people
        if isinstance(users, DataFrame):
            people = self._among(people, users)
        elif users is not None:
            ids = pa.table({"text": pa.array(as_ids(users), pa.string())})
            asked = people.sparkSession.createDataFrame(ids)
            people = people.join(asked, sql.col("id").cast("string") == asked["text"], "semi")
        snapshot = self._trained.snapshot_with(people, users is None)
        return holding(replace(snapshot, summary=self.summary | {"users": len(snapshot.users)}))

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
        name, users = self._new_column(dataset), self._trained.users
        user = columns.matching(dataset, self.getUserCol(), users.schema[0].dataType, True)
        item = columns.matching(dataset, self.getItemCol(), self._trained.item_type).cast("string")
        asked = dataset.groupBy(user.alias("asking")).agg(sql.collect_set(item).alias("asked"))
        added = [f"rir_{uuid.uuid4().hex}" for _ in range(3)]
        scores = scored(self._trained, users.join(asked, sql.col("id") == sql.col("asking")))
        matches = (user == sql.col(added[0])) & (item == sql.col(added[1]))
        how = "inner" if self.getColdStartStrategy() == "drop" else "left"
        joined = dataset.join(scores.toDF(*added), matches, how)
        score = sql.coalesce(added[2], sql.lit(float("nan")).cast("float"))
        return joined.select("*", score.alias(name)).drop(*added)

    def _among(self, people: DataFrame, dataset: DataFrame) -> DataFrame:
        ids = columns.matching(dataset, self.getUserCol(), people.schema[0].dataType, True)
        return people.join(dataset.select(ids.alias("id")), "id", "semi")

    def _recommend(self, users: DataFrame, count: int, unseen: bool) -> DataFrame:
        count = min(whole(1, MOST_IDS).validate("numItems", count), len(self._trained.bare.items))
        lists = best_items(self._trained, users, count, not FLAG.validate("excludeSeen", unseen))
        return self._named_lists(lists, self._trained.item_type)

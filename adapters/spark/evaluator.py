"""An evaluator for Spark's tuners. Spark's own compare scores across users, which mean nothing."""

from typing import Any

from pyspark.ml.evaluation import Evaluator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql

from . import columns
from .params import EvaluatorParams, documenting_params


@documenting_params
class UserAUCEvaluator(Evaluator, EvaluatorParams, DefaultParamsReadable, DefaultParamsWritable):
    """The mean, over users, of the share of pairs of a liked row and another that are in order.

    Ties count half. Rows with no prediction, and users with one kind of row, are left out.

    Args:
        **params: Any of those below. Each also has a getter and a setter.

    Keyword Args:
        {settings}

    Raises:
        ValueError: If a value is not valid.
        TypeError: If a name is unknown.
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._put(params)

    def _evaluate(self, dataset: DataFrame) -> float:
        rows = dataset.select(
            columns.ids(dataset, self.getUserCol()).or_error().alias("user"),
            (columns.values(dataset, self.getRatingCol()).or_error() > 0).alias("liked"),
            columns.values(dataset, self.getPredictionCol()).value.alias("score"),
        ).dropna(subset=["score"])
        in_order = Window.partitionBy("user").orderBy("score")
        # The mean of the first and the last place among equal scores.
        place = (sql.rank().over(in_order) + sql.count("*").over(in_order)) / 2
        liked, others = sql.count_if("liked"), sql.count_if(~sql.col("liked"))
        wins = sql.sum(sql.when(sql.col("liked"), sql.col("place"))) - liked * (liked + 1) / 2
        by_user = rows.withColumn("place", place).groupBy("user")
        shares = by_user.agg(sql.try_divide(wins, liked * others).alias("auc"))
        (mean,) = shares.agg(sql.avg("auc")).head()
        if mean is None:
            raise ValueError(
                f"no user has scored rows with {self.getRatingCol()!r} both above 0 and not; "
                "add sampled items with the value 0, as docs/spark.md shows"
            )
        return mean

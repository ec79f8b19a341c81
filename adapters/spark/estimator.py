"""The estimator."""

from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from . import columns
from .graph import ENTRY_BYTES, MOST_BLOCK_BYTES, Graph
from .model import SparkRIRModel
from .params import FitParams, documenting_params
from .storage import Storage, check_interval
from .tables import Tables
from .training import train


@documenting_params
class SparkRIR(Estimator, FitParams, DefaultParamsReadable, DefaultParamsWritable):
    """RIR with the square loss, as `pyspark.ml.recommendation.ALS` is used.

    Args:
        **params: Any of those below. Each also has a getter and a setter, such as `setRank`.

    Keyword Args:
        {settings}

    Raises:
        ValueError: If a value is not valid.
        TypeError: If a name is unknown.
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._put(params)

    def _fit(self, dataset: DataFrame) -> SparkRIRModel:
        context, settings = dataset.sparkSession.sparkContext, self._settings()
        blocks, interval = (
            (self.getNumUserBlocks(), self.getNumItemBlocks()),
            self.getCheckpointInterval(),
        )
        value = self.getRatingCol()
        if not self.isSet("ratingCol") and value not in map(str.lower, dataset.columns):
            value = ""
        frame, rows = columns.interactions(dataset, self.getUserCol(), self.getItemCol(), value)
        if (needed := int(rows * ENTRY_BYTES // MOST_BLOCK_BYTES) + 1) > min(blocks):
            raise ValueError(
                f"{rows:,} rows need numUserBlocks and numItemBlocks of at least {needed}"
            )
        check_interval(context, interval, settings.iterations)
        with Storage(context) as storage:
            graph = Graph.from_frame(frame, settings, blocks, storage)
            tables = Tables.from_fit(
                frame, graph, train(graph, settings, interval, storage), settings
            )
        return self._with_params(SparkRIRModel(tables, self.uid))

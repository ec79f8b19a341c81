"""The hybrid's estimator."""

from typing import Any

from pyspark.ml import Estimator
from pyspark.ml.util import DefaultParamsReadable, DefaultParamsWritable
from pyspark.sql import DataFrame

from ..params import HybridParams, documenting_params
from ..storage import check_interval
from .fitting import Plan, fit_on_spark
from .log import PARAMS, checked_log, chosen_columns
from .model import SparkHybridRIRModel

_USUAL_ROWS, _MOST_ROWS = 5_000_000, 20_000_000  # of a block


@documenting_params
class SparkHybridRIR(Estimator, HybridParams, DefaultParamsReadable, DefaultParamsWritable):
    """HybridRIR for a log that is too large for one machine.

    Args:
        **params: Any of those below. Each also has a getter and a setter, such as `setTimeCol`.

    Keyword Args:
        {settings}

    Raises:
        ValueError: If a value is not valid.
        TypeError: If a name is unknown.
    """

    def __init__(self, **params: Any) -> None:
        super().__init__()
        self._put(params)

    def _fit(self, dataset: DataFrame) -> SparkHybridRIRModel:
        settings, interval = self._settings(), self.getCheckpointInterval()
        names = chosen_columns(dataset, {role: self.getOrDefault(p) for role, p in PARAMS.items()})
        log = checked_log(dataset, names, settings.target, settings.random_state)
        rows = log.summary["rows"]
        # By the log alone, so that a cluster's size changes no bit.
        usual = max(-(-rows // _USUAL_ROWS), 2)
        blocks = self.getNumUserBlocks() or usual, self.getNumItemBlocks() or usual
        if (needed := -(-rows // _MOST_ROWS)) > min(blocks):
            raise ValueError(
                f"{rows:,} rows need numUserBlocks and numItemBlocks of at least {needed}"
            )
        check_interval(dataset.sparkSession.sparkContext, interval, settings.iterations)
        fitted = fit_on_spark(log, settings, Plan(blocks, self.getSampleEvents(), interval))
        return self._with_params(SparkHybridRIRModel(fitted, self.uid))

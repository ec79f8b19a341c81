"""RIR and the hybrid as `pyspark.ml` estimators, in place of MLlib's ALS (docs/spark.md)."""

import importlib.util

if importlib.util.find_spec("pyspark") is None:
    raise ImportError('the Spark adapter needs pyspark: pip install "rir-plugin[spark]"')

from .estimator import SparkRIR
from .evaluator import UserAUCEvaluator
from .hybrid.estimator import SparkHybridRIR
from .hybrid.model import SparkHybridRIRModel
from .model import SparkRIRModel

__all__ = ["SparkHybridRIR", "SparkHybridRIRModel", "SparkRIR", "SparkRIRModel", "UserAUCEvaluator"]

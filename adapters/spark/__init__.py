"""RIR and the hybrid as `pyspark.ml` estimators, in place of MLlib's ALS (docs/spark.md)."""

import importlib.util
from typing import Any

if importlib.util.find_spec("pyspark") is None:
    raise ImportError('the Spark adapter needs pyspark: pip install "rir-plugin[spark]"')

from .estimator import SparkRIR
from .evaluator import UserAUCEvaluator
from .model import SparkRIRModel

__all__ = ["SparkHybridRIR", "SparkHybridRIRModel", "SparkRIR", "SparkRIRModel", "UserAUCEvaluator"]
_HYBRID_HOMES = {"SparkHybridRIR": ".hybrid.estimator", "SparkHybridRIRModel": ".hybrid.model"}


def __getattr__(name: str) -> Any:
    """Imports the hybrid on first use, since every worker of a SparkRIR imports this package."""
    if name not in _HYBRID_HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HYBRID_HOMES[name], __name__), name)

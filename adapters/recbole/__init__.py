"""Importing this makes the models in `__all__` names that RecBole knows."""

import importlib.util

if importlib.util.find_spec("recbole") is None:
    raise ImportError(
        "RecBole is not installed. It comes with the extra rir-plugin[recbole]: in a checkout, "
        "run pip install -c constraints.txt '.[recbole]'"
    )

from . import compat

compat.apply()

from .models import DPR, RIR, WRMF, DiscreteRIR, HybridRIR, RankALS, SequentialHybridRIR
from .registration import register

__all__ = ["DPR", "RIR", "WRMF", "DiscreteRIR", "HybridRIR", "RankALS", "SequentialHybridRIR"]

register([RIR, HybridRIR, SequentialHybridRIR, DPR, DiscreteRIR, RankALS, WRMF])

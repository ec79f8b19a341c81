"""Fast pairwise ranking for implicit feedback.

The names in `__all__` are the public interface. They load on first use, so that the command line
starts without NumPy.
"""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from .persistence.old_paths import OldPaths

if TYPE_CHECKING:
    from .data.events import Events
    from .data.interactions import Interactions
    from .evaluation.metrics import evaluate
    from .evaluation.splits import leave_one_out_split, random_split
    from .experiments.tuner import tune
    from .hybrid.model import HybridRIR
    from .io.addresses import Database
    from .io.reading import read_events, read_interactions
    from .models.codes.models import DPR, DiscreteRIR
    from .models.rir import RIR
    from .recommender import Recommender
    from .search.hamming import HammingIndex

_HOMES = {
    "DPR": ".models.codes.models",
    "Database": ".io.addresses",
    "DiscreteRIR": ".models.codes.models",
    "Events": ".data.events",
    "HammingIndex": ".search.hamming",
    "HybridRIR": ".hybrid.model",
    "Interactions": ".data.interactions",
    "RIR": ".models.rir",
    "Recommender": ".recommender",
    "evaluate": ".evaluation.metrics",
    "leave_one_out_split": ".evaluation.splits",
    "random_split": ".evaluation.splits",
    "read_events": ".io.reading",
    "read_interactions": ".io.reading",
    "tune": ".experiments.tuner",
}
__all__ = [
    "DPR",
    "RIR",
    "Database",
    "DiscreteRIR",
    "Events",
    "HammingIndex",
    "HybridRIR",
    "Interactions",
    "Recommender",
    "evaluate",
    "leave_one_out_split",
    "random_split",
    "read_events",
    "read_interactions",
    "tune",
]

sys.meta_path.append(OldPaths())


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

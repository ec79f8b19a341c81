"""Fast pairwise ranking for implicit feedback.

The names in `__all__` are the public interface. They load on first use, so that the command line
starts without NumPy.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .adapters.implicit.codes import DPR, DiscreteRIR
    from .adapters.implicit.rir import RIR
    from .data.reading import read_interactions
    from .data.splits import leave_one_out_split, random_split
    from .experiments.metrics import evaluate
    from .recommender import Recommender
    from .search.hamming import HammingIndex

_HOMES = {
    "DPR": ".adapters.implicit.codes",
    "DiscreteRIR": ".adapters.implicit.codes",
    "HammingIndex": ".search.hamming",
    "RIR": ".adapters.implicit.rir",
    "Recommender": ".recommender",
    "read_interactions": ".data.reading",
    "evaluate": ".experiments.metrics",
    "leave_one_out_split": ".data.splits",
    "random_split": ".data.splits",
}
__all__ = [
    "DPR",
    "RIR",
    "DiscreteRIR",
    "HammingIndex",
    "Recommender",
    "evaluate",
    "leave_one_out_split",
    "random_split",
    "read_interactions",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

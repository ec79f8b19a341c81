"""Lets a pickle of an earlier release import its classes by the paths that they had then.

Users call plain `pickle.load`, so the import is the only hook. Only paths that such pickles name
are here.
"""

import importlib
import importlib.abc
import importlib.machinery
from types import ModuleType


def _moved(module: str, *names: str) -> dict[str, str]:
    return {name: f"{module}:{name}" for name in names}


# For each old module: each class that a pickle may name there, and where that is now.
_OLD_PATHS: dict[str, dict[str, str]] = {
    "adapters.implicit.rir": _moved("models.rir", "RIR"),
    "adapters.implicit.codes": _moved("models.codes", "DPR", "DiscreteRIR"),
    "kernels.locks": _moved("runtime.locks", "Lock"),
    "data.bits": _moved("arrays.bits", "Unpacking"),
    "data.patched": _moved("arrays.patched", "Entries", "Patched", "Ragged"),
    "data.rows": _moved("arrays.rows", "Rows"),
    "data.histories": _moved("history.histories", "Clock", "Histories"),
    "data.ledger": _moved("history.ledger", "Audiences", "Ledger", "Withheld"),
    "data.pasts": _moved("history.pasts", "Pasts"),
    "data.trend": _moved("history.trend", "Sales", "Trend"),
    "models.blend_space": _moved("hybrid.state", "HybridState"),
    "models.hybrid": _moved("hybrid.model", "HybridRIR"),
    "recommender.fitted": {"Fitted": "recommender.snapshot:Snapshot"},
    "solvers.content": _moved("hybrid.content.descriptions", "Content", "Described", "Mapping"),
}


class OldPaths(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """An import hook that makes each old module from the classes that stand for its own."""

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        package, _dot, path = name.partition(".")
        is_old = package == "rir_plugin" and path in _OLD_PATHS
        return importlib.machinery.ModuleSpec(name, self) if is_old else None

    def exec_module(self, module: ModuleType) -> None:
        for name, home in _OLD_PATHS[module.__name__.partition(".")[2]].items():
            path, _, present_name = home.partition(":")
            setattr(
                module, name, getattr(importlib.import_module(f"rir_plugin.{path}"), present_name)
            )

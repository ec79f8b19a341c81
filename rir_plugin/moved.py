"""Lets programs and pickles import a module by a path that it had in an earlier release."""

import importlib
import importlib.abc
import importlib.machinery
import sys
from types import ModuleType

_FILES = (
    "archive",
    "atomic",
    "cells",
    "columns",
    "layout",
    "matrices",
    "reading",
    "text_files",
    "writing",
)
_MOVES = {
    **{f"data.{name}": f"io.{name}" for name in _FILES},
    **{
        f"adapters.implicit.{name}": f"models.{name}"
        for name in ("arguments", "base", "code_model")
    },
    "adapters.implicit.files": "persistence.registry",
    "adapters.implicit.results": "models.queries",
    "experiments.factors": "models.factors",
    "experiments.metrics": "metrics.ranking",
    "experiments.training": "training.fitting",
    "experiments.validation": "training.validation",
    "solvers.declaration": "validation",
}
MOVED = {f"rir_plugin.{old}": f"rir_plugin.{new}" for old, new in _MOVES.items()}


class MovedModules(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        return importlib.machinery.ModuleSpec(name, self) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])

"""Compiled loops over arrays. They release the GIL, check nothing and decide nothing.

`kernels.square` and its siblings resolve to the build for the instruction set in use.
"""

import functools
import importlib
import os
from types import ModuleType
from typing import TYPE_CHECKING

from . import cpu
from .arguments import Method as Method
from .arguments import Plan as Plan

if TYPE_CHECKING:
    from . import (  # noqa: F401
        best,
        blend,
        carts,
        dense,
        discrete,
        hamming,
        lambdarank,
        logit,
        network,
        pruned,
        quantised,
        scaled,
        square,
    )

LEVEL_VARIABLE = "RIR_SIMD"
_PER_LEVEL = (
    "best",
    "blend",
    "carts",
    "quantised",
    "dense",
    "discrete",
    "hamming",
    "lambdarank",
    "logit",
    "network",
    "pruned",
    "scaled",
    "square",
)


@functools.cache
def level() -> str:
    """The instruction set in use: the best that the processor has, unless RIR_SIMD names one."""
    supported = cpu.supported_levels()
    chosen = os.environ.get(LEVEL_VARIABLE, "").lower() or supported[-1]
    if chosen not in supported:
        raise ValueError(
            f"{LEVEL_VARIABLE} is {chosen!r}, but this processor runs only {', '.join(supported)}"
        )
    return chosen


def __getattr__(name: str) -> ModuleType:
    if name not in _PER_LEVEL:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return _build_of(name, level())


@functools.cache
def _build_of(name: str, chosen: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{chosen}.{name}")

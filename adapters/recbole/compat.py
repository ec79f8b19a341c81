"""Lets RecBole 1.2 run on current NumPy, SciPy and torch. Each shim first checks that it is due."""

import functools
import importlib
import importlib.metadata
import importlib.util
import sys
import types
from typing import Any

import numpy as np
import scipy.sparse
import torch

_LOADS_CHECKPOINTS = ("recbole.trainer.trainer", "recbole.quick_start.quick_start")


def apply() -> None:
    restore_numpy_aliases()
    import_without_kmeans()
    import_without_ray()
    allow_pickled_checkpoints()
    restore_dok_update()
    collect_plain_values()


def restore_numpy_aliases() -> None:
    """Restores the names that NumPy 2 dropped, from which RecBole builds np.float.

    It does so only when a Config is made, which loading a checkpoint skips; so it is done here.
    """
    for name, kind in (("float_", np.float64), ("complex_", np.complex128), ("unicode_", np.str_)):
        if name not in vars(np):
            setattr(np, name, kind)
    from recbole.config import Config

    Config.compatibility_settings(None)


def _import_with_stand_in(module: str, absent: str, **attributes: Any) -> None:
    """Imports a module while a stand-in takes the place of an absent package.

    The stand-in is gone afterwards, so nobody else mistakes it for the real package.
    """
    stand_in = sys.modules[absent] = types.ModuleType(absent)
    vars(stand_in).update(attributes)
    try:
        importlib.import_module(module)
    finally:
        del sys.modules[absent]


def import_without_kmeans() -> None:
    """Imports RecBole's general models without kmeans_pytorch.

    In 1.2.0 every general model's import needs kmeans_pytorch, which only LDiffRec uses.
    """

    def kmeans(*arguments: Any, **options: Any) -> Any:
        return importlib.import_module("kmeans_pytorch").kmeans(*arguments, **options)

    if importlib.util.find_spec("kmeans_pytorch") is None:
        _import_with_stand_in("recbole.model.general_recommender", "kmeans_pytorch", kmeans=kmeans)


def import_without_ray() -> None:
    """Imports RecBole's quick_start without ray.

    quick_start imports ray only to report to it. 1.2.0 does not install ray, and the release
    that 1.2.1 pins needs np.bool8 and pkg_resources.
    """

    def report(**metrics: float) -> None:
        if "ray.tune" in sys.modules:  # the user runs Ray Tune
            sys.modules["ray.tune"].report(**metrics)

    usable = "bool8" in dir(np) and all(map(importlib.util.find_spec, ("ray", "pkg_resources")))
    if not usable and "ray" not in sys.modules:
        _import_with_stand_in(
            "recbole.quick_start", "ray", tune=types.SimpleNamespace(report=report)
        )


def allow_pickled_checkpoints() -> None:
    """Lets RecBole load its checkpoints.

    From 2.6 torch.load refuses the Config in a checkpoint. Only RecBole's calls are let off.

    load_data_and_model imports torch inside the function, so there is no name of its own to patch.
    """
    if torch.__version__ < "2.6":  # a TorchVersion, which compares as a version
        return
    original = torch.load

    @functools.wraps(original)
    def load(*arguments: Any, **options: Any) -> Any:
        if sys._getframe(1).f_globals.get("__name__") in _LOADS_CHECKPOINTS:
            options.setdefault("weights_only", False)
        return original(*arguments, **options)

    torch.load = load


def restore_dok_update() -> None:
    """Restores a method of SciPy's dok_matrix that RecBole calls.

    LightGCN, NGCF and their kin fill their graph through a method that SciPy 1.13 dropped.
    """
    if not hasattr(scipy.sparse.dok_matrix, "_update"):
        scipy.sparse.dok_matrix._update = lambda matrix, entries: matrix._dict.update(entries)


def collect_plain_values() -> None:
    """Lets RecBole's collector hold values that are no tensors.

    1.2.1 calls .cpu() on all that it collected, and the coverage metrics collect counts.
    """
    if importlib.metadata.version("recbole") != "1.2.1":
        return
    from recbole.evaluator import Collector

    original = Collector.get_data_struct

    @functools.wraps(original)
    def get_data_struct(collector: Any) -> Any:
        held = collector.data_struct._data_dict
        plain = {key: held.pop(key) for key in list(held) if not torch.is_tensor(held[key])}
        collected = original(collector)
        for struct in (collected, collector.data_struct):
            struct._data_dict.update(plain)
        return collected

    Collector.get_data_struct = get_data_struct

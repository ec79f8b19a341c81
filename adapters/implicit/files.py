"""Any model of ours, or implicit's ALS or BPR, to and from the contents of a model file."""

import inspect
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking

from rir_plugin.data.archive import Archive
from rir_plugin.kernels.threads import single_threaded_blas

from .base import Model
from .codes import DPR, DiscreteRIR
from .rir import RIR

_OURS: dict[str, type[Model]] = {"RIR": RIR, "DPR": DPR, "DiscreteRIR": DiscreteRIR}
_PEERS = {"implicit ALS": AlternatingLeastSquares, "implicit BPR": BayesianPersonalizedRanking}


def to_archive(model: Any) -> Archive:
    if isinstance(model, Model):
        return model._to_archive()
    name = next((name for name, kind in _PEERS.items() if isinstance(model, kind)), None)
    if name is None:
        raise ValueError(
            f"a {type(model).__name__} can't be saved; only {', '.join(_OURS | _PEERS)}"
        )
    given = {key: getattr(model, key) for key in inspect.signature(_PEERS[name]).parameters}
    given["dtype"] = np.dtype(model.dtype).name
    given = {key: v.item() if isinstance(v, np.generic) else v for key, v in given.items()}
    settings = {key: v for key, v in given.items() if isinstance(v, int | float | str)}
    arrays = {}
    if model.user_factors is not None:
        arrays = {"user_factors": model.user_factors, "item_factors": model.item_factors}
    return Archive(name, {"settings": settings}, arrays)


def from_archive(archive: Archive) -> Any:
    if archive.model_class in _OURS:
        return _OURS[archive.model_class]._from_archive(archive)
    if archive.model_class not in _PEERS:
        raise ValueError(f"the file holds a {archive.model_class} model, which this release lacks")
    try:
        with single_threaded_blas():  # or ALS warns about a fit that may never come
            model = _PEERS[archive.model_class](**archive.header["settings"])
        width = int(model.factors) + isinstance(model, BayesianPersonalizedRanking)  # its bias
    except (KeyError, TypeError) as error:
        raise ValueError(f"the model file's header is damaged: {error}") from None
    if "user_factors" in archive.arrays:
        model.user_factors = archive.array("user_factors", model.dtype, None, width)
        model.item_factors = archive.array("item_factors", model.dtype, None, width)
    return model


def untrained_copy(model: Any) -> Any:
    archive = to_archive(model)
    header = {"settings": archive.header["settings"], "objective": None}
    return from_archive(Archive(archive.model_class, header, {}))

"""The classes that a model file can name. Another library's are reached through its adapter."""

import functools
import pkgutil
from dataclasses import dataclass
from typing import Any, Protocol

from ..arrays.state import State
from ..hybrid.model import HybridRIR
from ..hybrid.ranker import HybridRanker
from ..io.archive import Archive
from ..models.base import Model, untrained_copy
from ..models.ranker import FactorRanker, Ranker

# By the name in the file. A class of ours, or a Saver; each is imported when it is first needed.
_HOMES = {
    "RIR": "rir_plugin.models.rir:RIR",
    "DPR": "rir_plugin.models.codes.models:DPR",
    "DiscreteRIR": "rir_plugin.models.codes.models:DiscreteRIR",
    "HybridRIR": "rir_plugin.hybrid.model:HybridRIR",
    "implicit ALS": "rir_plugin.adapters.implicit.peers:ALS",
    "implicit BPR": "rir_plugin.adapters.implicit.peers:BPR",
}


class Saver(Protocol):
    """What saves, loads and copies the models of one class."""

    @property
    def kind(self) -> type: ...
    def state_of(self, model: Any) -> State: ...
    def from_state(self, state: State) -> Any: ...
    def untrained_copy(self, model: Any) -> Any: ...


@dataclass(frozen=True)
class _Ours:
    """The Saver for a class of this package."""

    kind: type[Model]

    def state_of(self, model: Model) -> State:
        return model.state_dict()

    def from_state(self, state: State) -> Model:
        return self.kind.from_state(state)

    def untrained_copy(self, model: Model) -> Model:
        return untrained_copy(model)


@functools.cache
def _saver(name: str) -> Saver:
    home = pkgutil.resolve_name(_HOMES[name])
    return _Ours(home) if isinstance(home, type) else home


def _name_of(model: object) -> str:
    for name in _HOMES:
        if isinstance(model, _saver(name).kind):
            return name
    raise ValueError(f"a {type(model).__name__} can't be saved; only {', '.join(_HOMES)}")


def to_archive(model: object) -> Archive:
    name = _name_of(model)
    return Archive.from_state(name, _saver(name).state_of(model))


def from_archive(archive: Archive) -> Any:
    if archive.model_class not in _HOMES:
        raise ValueError(f"the file holds a {archive.model_class} model, which this release lacks")
    return _saver(archive.model_class).from_state(archive.state)


def ranker_for(model: object) -> Ranker:
    """The view through which a Recommender uses this model."""
    if isinstance(model, Model):
        return HybridRanker(model) if isinstance(model, HybridRIR) else FactorRanker(model)
    return pkgutil.resolve_name("rir_plugin.adapters.implicit.ranker:ImplicitRanker")(model)


def clone(model: object) -> Any:
    """An untrained model of the same class and settings."""
    return _saver(_name_of(model)).untrained_copy(model)

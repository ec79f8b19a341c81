"""A model's class and settings, from which training builds as many fresh models as it needs."""

from typing import Any, NamedTuple, Protocol

from ..data.events import Events
from ..hybrid.model import HybridRIR
from ..models.rir import RIR
from ..persistence.registry import clone, to_archive
from ..settings import plain_values, setting_names


class Recipe(Protocol):
    """What builds a model: the configuration that a command has, or a model from Python."""

    @property
    def model(self) -> str: ...
    @property
    def params(self) -> dict[str, Any]: ...
    def build(self) -> Any: ...
    def changed(self, params: dict[str, Any]) -> "Recipe": ...
    def allowing_epochs(self, most: int) -> "Recipe": ...


class ModelRecipe(NamedTuple):
    """A Recipe that copies the settings of a given model."""

    template: Any

    @property
    def model(self) -> str:
        return type(self.template).__name__

    @property
    def params(self) -> dict[str, Any]:
        return to_archive(self.build()).state["settings"]

    def build(self) -> Any:
        return clone(self.template)

    def changed(self, params: dict[str, Any]) -> "ModelRecipe":
        model = self.build()
        for name, value in params.items():
            setattr(model, name, value)
        return ModelRecipe(model)

    def allowing_epochs(self, most: int) -> "ModelRecipe":
        return self.changed({"iterations": max(most, self.template.iterations)})


def calls_for_hybrid(events: Events, has_item_features: bool) -> bool:
    """Whether there is more to learn from than a matrix."""
    return has_item_features or any(
        c is not None for c in (events.times, events.kinds, events.order_ids)
    )


def default_model(is_hybrid: bool, earlier: Any = None) -> Any:
    """A hybrid or an RIR, with the settings that a program has assigned to an earlier default."""
    kind, earlier = HybridRIR if is_hybrid else RIR, RIR() if earlier is None else earlier
    usual = plain_values(type(earlier)())
    assigned = {name: v for name, v in plain_values(earlier).items() if v != usual[name]}
    return kind(**{name: assigned[name] for name in assigned.keys() & setting_names(kind)})

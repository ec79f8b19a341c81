"""What a model declares that it can do."""

from typing import Any, NamedTuple


class Capabilities(NamedTuple):
    """What a model can do beyond listing items for its own users."""

    folds_in: bool = True  # it takes new events, and recommends from a history
    explains: bool = False
    has_signals: bool = False  # its explanations name signals as well as past items
    uses_events: bool = False  # it learns from times and kinds, which also make it go stale sooner
    uses_features: bool = False


def capabilities_of(model: object) -> Capabilities:
    """A model's capabilities. Another library's model is fitted on a bare matrix."""
    return getattr(model, "capabilities", Capabilities())


def fit_model(
    model: Any, matrix: object, events: object, *arguments: Any, features: object = None
) -> None:
    """Calls any model's `fit`, with the events and the item features if it can use them."""
    capabilities = capabilities_of(model)
    more = {"events": events} if capabilities.uses_events else {}
    if features is not None and capabilities.uses_features:
        more["item_features"] = features
    model.fit(matrix, *arguments, **more)

"""A log in both of the forms that a fit needs."""

from typing import Any, NamedTuple

from .events import Events
from .interactions import Interactions


class Dataset(NamedTuple):
    """A log's events, and the interactions that they merge into."""

    interactions: Interactions
    events: Events  # on ids of their own
    weighting: dict[str, Any]  # the options that merged them

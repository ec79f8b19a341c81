"""Chooses how a log is split, where the user has not."""

from typing import Any

from ..data.cuts import are_places
from ..data.dataset import Dataset
from ..data.events import Events
from ..data.options import CASE_SPLITS, NEXT_SPLITS, NO_TARGET, TIME_SPLITS
from .carts import Carts
from .sequences import Sequences, Sessions
from .timeline import Timeline, has_known_pairs_later


def usual_split(events: Events, repeats: int = 1) -> str:
    """The default split: by time where that can be done, as a random one trains on the future."""
    if events.times is None or events.times.min() == events.times.max():
        return "random"
    if not are_places(events.times, events.users) and has_known_pairs_later(events):
        return "global-time"
    return "time" if repeats == 1 else "random"  # a split of each user's events can't be repeated


def timeline_for(dataset: Dataset, split: str | None, seed: int = 0) -> Timeline | None:
    """What cuts the log for a split by time. Any other split has None."""
    if split not in TIME_SPLITS + CASE_SPLITS:
        return None
    if dataset.events.times is None:
        raise ValueError(
            "a split by time needs a time column, but the log has no times; see --time-column"
        )
    if split == "carts":
        return Carts(dataset.events, False, dataset.weighting, seed=seed)
    if split in NEXT_SPLITS:
        kind = Sessions if split == "sessions" else Sequences
        return kind(dataset.events, True, dataset.weighting)
    return Timeline(dataset.events, split != "global-time", dataset.weighting, split == "last")


def as_in_papers(weighting: dict[str, Any]) -> dict[str, Any]:
    """In the papers' protocols every interaction trains and is a hit, at any rating or kind."""
    return {"min_value": 0.0, "target": NO_TARGET} | weighting

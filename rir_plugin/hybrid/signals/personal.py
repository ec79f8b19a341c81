"""The signals that depend on the user: taste, likeness, neighbours and repeats."""

import numpy as np

from .base import Evidence, PersonalSignal, Prior, Sources


def _the_item_itself(evidence: Evidence) -> Sources:
    return Sources(np.array([evidence.item]), np.ones(1))


PERSONAL = (
    PersonalSignal("taste", "taste", Prior(0.08, 0.08), 0, lambda e: e.taste),
    PersonalSignal(
        "recent taste",
        "likeness",
        Prior(2.0, 1.8),
        1,
        lambda e: Sources(e.history, e.recent * e.cosines),
    ),
    PersonalSignal(
        "lasting taste",
        "likeness",
        Prior(1.0, 1.0),
        2,
        lambda e: Sources(e.history, e.lasting * e.cosines),
    ),
    PersonalSignal(
        "neighbours", "neighbours", Prior(0.35, 0.35), 3, lambda e: Sources(e.history, e.nearness)
    ),
    PersonalSignal(
        "recent neighbours",
        "neighbours",
        Prior(0.35, 0.35),
        4,
        lambda e: Sources(e.history, e.recent * e.nearness),
    ),
    PersonalSignal("had", "repeats", Prior(0, -0.3), 5, _the_item_itself),
    PersonalSignal("times had", "repeats", Prior(0, 0.7), 6, _the_item_itself),
    PersonalSignal("had lately", "repeats", Prior(0, 0.8), 7, _the_item_itself),
)


def had_lately_as(kind: str, place: int) -> PersonalSignal:
    """The signal for the kind of event that has this place among the model's kinds."""
    column = len(PERSONAL) + place
    return PersonalSignal(f"had lately as {kind}", "kinds", Prior(0, 0), column, _the_item_itself)

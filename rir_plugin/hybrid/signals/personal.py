"""The signals that depend on the user: taste, likeness, neighbours, transitions and repeats."""

from collections.abc import Callable

import numpy as np

from .base import Evidence, PersonalSignal, Prior, Sources


def _the_item_itself(evidence: Evidence) -> Sources:
    return Sources(np.array([evidence.item]), np.ones(1))


def _the_last_item(evidence: Evidence) -> Sources:
    return Sources(evidence.history[:1], np.ones(len(evidence.history[:1])))


def _by_transitions(kind: int) -> Callable[[Evidence], Sources]:
    return lambda e: Sources(e.history, e.recent * e.transitions[:, kind])


_TRANSITIONS = ("right after", "soon after", "before")

# In the order of the kernel's columns, which kernels/profile.pxd names.
PERSONAL = (
    PersonalSignal("taste", "taste", Prior(0.08, 0.08, 0), lambda e: e.taste),
    PersonalSignal(
        "recent taste",
        "likeness",
        Prior(2.0, 1.8, 2.5),
        lambda e: Sources(e.history, e.recent * e.cosines),
    ),
    PersonalSignal(
        "lasting taste",
        "likeness",
        Prior(1.0, 1.0, 1.0),
        lambda e: Sources(e.history, e.lasting * e.cosines),
    ),
    PersonalSignal("like the last item", "likeness", Prior(None, None, 0.5), _the_last_item),
    PersonalSignal(
        "neighbours", "neighbours", Prior(0.35, 0.35, 0.1), lambda e: Sources(e.history, e.nearness)
    ),
    PersonalSignal(
        "recent neighbours",
        "neighbours",
        Prior(0.35, 0.35, 0.3),
        lambda e: Sources(e.history, e.recent * e.nearness),
    ),
    *(
        PersonalSignal(f"{name} the last item", "transitions", Prior(None, None, w), _the_last_item)
        for name, w in zip(_TRANSITIONS, (0.3, 0.15, 0.1), strict=True)
    ),
    *(
        PersonalSignal(
            f"{name} recent items", "transitions", Prior(None, None, 0.1), _by_transitions(kind)
        )
        for kind, name in enumerate(_TRANSITIONS)
    ),
    PersonalSignal("had last", "repeats", Prior(None, None, 0), _the_item_itself),
    PersonalSignal("had few items ago", "repeats", Prior(None, None, 2.0), _the_item_itself),
    PersonalSignal("had a moment ago", "repeats", Prior(None, None, 0), _the_item_itself),
    PersonalSignal("had", "repeats", Prior(0, -0.3, -0.5), _the_item_itself),
    PersonalSignal("times had", "repeats", Prior(0, 0.7, 0.7), _the_item_itself),
    PersonalSignal("had lately", "repeats", Prior(0, 0.8, 0.7), _the_item_itself),
)


def had_lately_as(kind: str) -> PersonalSignal:
    """The signal for one of the model's kinds of event."""
    return PersonalSignal(f"had lately as {kind}", "kinds", Prior(0, 0, 0), _the_item_itself)

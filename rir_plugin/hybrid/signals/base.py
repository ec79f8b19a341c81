"""What a signal is: one named term of the hybrid's score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Sources(NamedTuple):
    """The past items that a signal's value comes from, and how much of it each accounts for."""

    items: NDArray
    sizes: NDArray  # only their proportions matter


NO_SOURCE = Sources(np.array([-1]), np.ones(1))


class Evidence(NamedTuple):
    """What links one user's past to one item, for an explanation."""

    item: int
    taste: Sources  # what each item of the user's row adds to the taste's score
    history: NDArray  # the user's latest items, the latest first; the rest has one for each
    recent: NDArray  # its weight by its place, which falls quickly
    lasting: NDArray  # and slowly
    cosines: NDArray  # with the item
    nearness: NDArray  # the item's entry in its row of the table of neighbours
    transitions: NDArray  # and that entry's three shares, which only the latest few have


class ItemStatistics(NamedTuple):
    """What is counted of every item."""

    users: NDArray
    recent_users: NDArray  # each decayed from their last event, with a half-life of 0.15
    very_recent_users: NDArray  # and of 0.02, in the events' median age
    age: NDArray  # since its first event, in the same unit
    habits: dict[str, NDArray]  # as hybrid/habits.py counted them at the fit
    has_times: bool  # without them nothing decays, so a signal of time should be 0


class Prior(NamedTuple):
    """A signal's weights before any is fitted.

    None is a weight of 0 that only the second stage's training may change.
    """

    unseen: float | None  # for the coming days, in lists that leave out what the user has had
    with_repeats: float | None
    next_event: float


@dataclass(frozen=True)
class Signal:
    """A term of the score. Files, `explain` and the setting `blend` know it by its name."""

    name: str
    group: str  # by which the setting `without` leaves it out
    prior: Prior

    def sources(self, evidence: Evidence) -> Sources:
        return NO_SOURCE


@dataclass(frozen=True)
class ItemSignal(Signal):
    """A signal that is the same for every user."""

    values: Callable[[ItemStatistics], NDArray]


@dataclass(frozen=True)
class PersonalSignal(Signal):
    """A signal that kernels/profile.pxd works out for each user."""

    split: Callable[[Evidence], Sources]

    def sources(self, evidence: Evidence) -> Sources:
        return self.split(evidence)

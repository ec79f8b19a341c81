"""What the order of events says of each item. It is counted at a fit, and not by an update."""

import numpy as np
from numpy.typing import NDArray

from ..kernels import neighbours
from ..kernels.arguments import Sequences

HABITS = ("first time", "events", "users", "follows itself", "starts", "ends")


def habits_of(sequences: Sequences, times: NDArray) -> NDArray[np.float64]:
    """A row of HABITS for each item. `times` are those of the sequences' events."""
    habits = np.zeros((len(sequences.item_starts) - 1, len(HABITS)))
    neighbours.count_habits(sequences, times, habits)
    return habits

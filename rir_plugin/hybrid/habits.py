"""What the order of events says of each item. It is counted at a fit, and not by an update."""

import numpy as np
from numpy.typing import NDArray

from ..history.histories import UserLog
from ..kernels import neighbours

HABITS = ("first time", "events", "users", "follows itself", "starts", "ends")


def habits_of(log: UserLog, items: int) -> NDArray[np.float64]:
    """A row of HABITS for each item."""
    habits = np.zeros((items, len(HABITS)))
    neighbours.count_habits(log, habits)
    return habits

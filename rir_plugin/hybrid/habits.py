"""What the order of events says of each item. It is counted at a fit, and not by an update."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.arguments import Sequences

HABITS = ("first time", "events", "users", "follows itself", "starts", "ends")


def habits_of(sequences: Sequences, times: NDArray) -> NDArray[np.float64]:
    """A row of HABITS for each item. `times` are those of the sequences' events."""
    indptr, items, owners, starts, places, _ = sequences
    count, events = len(starts) - 1, np.diff(starts)
    first_times = np.zeros(count)
    first_times[events > 0] = np.minimum.reduceat(times[places], starts[:-1][events > 0])
    # An item's events are listed user by user.
    is_first_of_pair = (np.diff(owners[places], prepend=-1) != 0) | (
        np.diff(items[places], prepend=-1) != 0
    )
    is_repeat = (items[1:] == items[:-1]) & (owners[1:] == owners[:-1])
    has_events = np.diff(indptr) > 0
    counted = (
        items[places[is_first_of_pair]],
        items[1:][is_repeat],
        items[indptr[:-1][has_events]],
        items[indptr[1:][has_events] - 1],
    )
    return np.column_stack([first_times, events, *(np.bincount(c, None, count) for c in counted)])

"""Small random logs, and a user's history as docs/method.md defines it."""

import numpy as np

from rir_plugin.history.histories import Clock, Log

USERS, ITEMS, CLOCK = 6, 150, Clock(present=50.0, unit=20.0)


def random_log(generator, count):
    users = generator.integers(USERS - 1, size=count, dtype=np.int32)  # the last has no event
    items = (generator.random(count) ** 3 * ITEMS).astype(np.int32)
    times = np.sort(generator.integers(51, size=count)).astype(float)
    return Log(users, items, times, generator.integers(-1, 2, count, dtype=np.int8))


def literal_history(log, user):
    """For each item, the latest first: its last time, and its counts."""
    history = {}
    for _, item, time, kind in zip(*log.take(log.users == user), strict=True):
        weight = 0.5 ** ((CLOCK.present - time) / (0.5 * CLOCK.unit))
        counts = np.array([1, weight, *weight * (kind == np.arange(2))])
        history[item] = time, history.pop(item, (0, 0))[1] + counts
    return dict(reversed(history.items()))

"""The rule for equal scores where popularity is known: more interactions, then the lower id."""

import numpy as np
from numpy.typing import NDArray


def most_popular_first(counts: NDArray) -> NDArray[np.int32]:
    return np.argsort(-counts, kind="stable").astype(np.int32)


def tie_bonus(counts: NDArray) -> NDArray[np.float32]:
    """A bonus for the scores of codes, which are two apart, so that a sort orders the ties."""
    bonus = np.empty(len(counts), np.float32)
    bonus[most_popular_first(counts)] = np.linspace(0.9, -0.9, len(counts))
    return bonus

"""The rule for equal scores where popularity is known: more interactions, then the lower id."""

import numpy as np
from numpy.typing import NDArray


def most_popular_first(counts: NDArray) -> NDArray[np.int32]:
    return np.argsort(-counts, kind="stable").astype(np.int32)


def tie_bonus(counts: NDArray) -> NDArray[np.float32]:
    """Added to the scores of codes, which are two apart, it makes a plain sort follow the rule."""
    bonus = np.empty(len(counts), np.float32)
    bonus[most_popular_first(counts)] = np.linspace(0.9, -0.9, len(counts))
    return bonus

"""Groups a large catalogue, so that a search's time does not follow its size (docs/method.md)."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.arguments import Shelves

FEWEST_ITEMS = 8000  # below which bounding every item is as quick
_SHELF = 32  # items, as in kernels/blend.pyx
_ROUGHLY_OPENED = 32  # shelves
_BIAS_LEVELS, _LENGTH_LEVELS = 256, 256


def shelves_of(
    biases: NDArray[np.float32], lengths: NDArray[np.float32], is_exact: bool = True
) -> Shelves:
    """The highest biases come first, which is the order in which a rough search gives up."""
    keys = _levels(-biases, _BIAS_LEVELS) * _LENGTH_LEVELS + _levels(-lengths, _LENGTH_LEVELS)
    items = keys.argsort(kind="stable").astype(np.int32)  # which is a radix sort for 16 bits
    biases, lengths, starts = biases[items], lengths[items], np.arange(0, len(items), _SHELF)
    highest, longest = (np.maximum.reduceat(part, starts) for part in (biases, lengths))
    return Shelves(items, biases, lengths, highest, longest, 0 if is_exact else _ROUGHLY_OPENED)


def _levels(values: NDArray[np.float32], count: int) -> NDArray[np.uint16]:
    lowest = values.min()
    return ((values - lowest) * ((count - 1) / max(values.max() - lowest, 1e-20))).astype(np.uint16)

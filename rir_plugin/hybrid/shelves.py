"""Groups the catalogue, so that a search's time does not follow its size (docs/method.md)."""

import numpy as np
from numpy.typing import NDArray

from ..kernels.arguments import BlendItems, Shelves
from ..search.pruned import sketch_of

_SHELF = 64  # items: a block of the sketch
_BIAS_LEVELS, _LENGTH_LEVELS = 256, 256


def shelves_of(biases: NDArray[np.float32], items: BlendItems, threads: int) -> Shelves:
    """The highest biases come first, since they raise the score that the others must reach."""
    keys = _levels(-biases, _BIAS_LEVELS) * _LENGTH_LEVELS + _levels(-items.lengths, _LENGTH_LEVELS)
    order = keys.argsort(kind="stable").astype(np.int32)  # which is a radix sort for 16 bits
    shelved = np.zeros((2, len(order) + -len(order) % _SHELF), np.float32)
    shelved[0, len(order) :] = -np.inf
    shelved[:, : len(order)] = biases[order], items.lengths[order]
    highest, longest = shelved.reshape(2, -1, _SHELF).max(axis=2)
    sketch = sketch_of(items.directions, None, order, threads)
    return Shelves(order, shelved[0], shelved[1], highest, longest, sketch)


def _levels(values: NDArray[np.float32], count: int) -> NDArray[np.uint16]:
    lowest = values.min()
    return ((values - lowest) * ((count - 1) / max(values.max() - lowest, 1e-20))).astype(np.uint16)

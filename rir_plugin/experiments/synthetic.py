"""Generated interactions, for measuring scale where real data can't be had."""

import numpy as np
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows
from ..runtime.threads import even_blocks


def power_law_matrix(users: int, items: int, interactions: int, seed: int = 0) -> csr_matrix:
    """A matrix of about so many ones, with long tails and 50 groups of like taste."""
    generator = np.random.default_rng(seed)
    activity = generator.lognormal(0, 1, users)
    counts = np.clip(np.rint(activity * interactions / activity.sum()), 1, max(items // 2, 1))
    counts = counts.astype(np.int64)
    shifts = (generator.integers(50, size=users) * items) // 50
    names = generator.permutation(items).astype(np.int32)
    indices = np.empty(counts.sum(), np.int32)
    indptr = np.concatenate([[0], np.cumsum(counts)])
    for block in even_blocks(users, max(1, (1 << 20) * users // len(indices))):
        owners = np.repeat(np.arange(block.start, block.stop), counts[block])
        # Sorted draws plus their place in the row are distinct, so no pair repeats.
        room = items - counts[owners] + 1
        draws = (generator.random(len(owners)) ** 3 * room).astype(np.int64)
        draws = (draws + (generator.random(len(owners)) < 0.5) * shifts[owners]) % room
        places = np.arange(indptr[block.start], indptr[block.stop]) - indptr[owners]
        ranks = np.sort(owners << 32 | draws) % (1 << 32) + places
        named = np.sort(owners << 32 | names[ranks]) % (1 << 32)
        indices[indptr[block.start] : indptr[block.stop]] = named
    return Rows(indptr, indices, items).to_scipy()

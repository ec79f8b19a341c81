"""Generated interactions, for measuring scale where real data can't be had."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows
from ..runtime.threads import even_blocks

_YEAR = 365 * 86_400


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


def short_histories(events: int, seed: int = 0) -> pd.DataFrame:
    """A year's log with ten events a user on average, and 25 an item, up to a million items.

    Items have a long tail and 50 groups of like taste. A fifth of the events repeat the user's last
    item, and a fifth follow it closely in the catalogue.
    """
    generator = np.random.default_rng(seed)
    users, items = max(events // 10, 1), min(max(events // 25, 2), 1_000_000)
    activity = generator.lognormal(0, 1.3, users)
    counts = 1 + generator.multinomial(events - users, activity / activity.sum())
    owners = np.repeat(np.arange(users, dtype=np.int32), counts)
    ranks = (items * generator.random(events, np.float32) ** 4).astype(np.int32)
    ranks += (generator.random(events, np.float32) < 0.5) * (owners % 50 * (items // 50))
    luck = generator.random(events - 1, np.float32)
    follows = np.flatnonzero((luck < 0.4) & (owners[1:] == owners[:-1]))
    ranks[follows + 1] = ranks[follows] + (luck[follows] > 0.2) * generator.integers(
        1, 6, len(follows)
    )
    # Three gaps in four are of a minute or so, and the rest of some days.
    gaps = generator.exponential(60, events) * (1 + 5000 * (generator.random(events) < 0.25))
    starts = generator.random(users) * _YEAR
    times = 1_700_000_000 + ((np.cumsum(gaps) + starts[owners]) % _YEAR).astype(np.int64)
    order, names = np.argsort(times, kind="stable"), generator.permutation(items).astype(np.int32)
    return pd.DataFrame(
        {"user": owners[order], "item": names[ranks[order] % items], "time": times[order]}
    )

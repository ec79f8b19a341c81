"""Splits a hybrid's score by signal and by past item."""

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..models.ranker import Contribution
from .scoring import OF_ITEMS, declared
from .state import CONTENT_PARTS, BlendSpace


def contributions_of(space: BlendSpace, user: int, row: Rows, item: int) -> list[Contribution]:
    """They add up to the score. `row` is the user's, with its values."""
    signals, state, users = space.signals(), space.state, space.stored("user", np.array([user]))
    totals = space.parts(users, np.array([[item]], np.int32))[0, 0].astype(np.float64)
    history = state.pasts.rows.row(user)[0][: len(signals.memory.recent)]
    recent, lasting = (weights[: len(history)] for weights in signals.memory[:2])
    cosines = signals.items.sources[history] @ signals.items.directions[item]
    nearness = state.table.take(history).to_scipy()[:, [item]].toarray()[:, 0]
    target = space.taste.factors("item")[item] - signals.centre
    parts: list[tuple[NDArray, NDArray]] = [
        (row.indices, space.taste.user_fold_in().shares(row) @ target),
        *(
            (history, part)
            for part in (recent * cosines, lasting * cosines, nearness, recent * nearness)
        ),
    ]
    names, nobody = list(declared(state.kinds)), (np.array([-1]), np.ones(1))
    parts += [(np.array([item]), np.ones(1))] * (len(names) - len(parts) - len(OF_ITEMS))
    parts += [nobody] * len(OF_ITEMS)
    if (content := state.content) and item < len(content):
        described, words = history[history < len(content)], content.items.words
        shared = (words[described] @ words[item].T).toarray()[:, 0]
        alike = signals.items.sources[history] @ content.for_kernel.mapped[item]
        names += CONTENT_PARTS
        parts += [(described, shared), (history, lasting * np.maximum(alike, 0)), nobody]
    found = []
    for name, total, (items, sizes) in zip(names, totals[: len(names)], parts, strict=True):
        if (
            abs(sizes.sum()) <= 1e-4 * np.abs(sizes).sum()
        ):  # they cancel, and proportions would be noise
            items, sizes = np.array([-1]), np.ones(1)
        shares = zip(items.tolist(), (total * sizes / sizes.sum()).tolist(), strict=True)
        found += [Contribution(name, source, share) for source, share in shares if share]
    return sorted(found, key=lambda share: -share.contribution)

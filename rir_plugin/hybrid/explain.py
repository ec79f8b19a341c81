"""Splits a hybrid's score by signal and by past item."""

import numpy as np

from ..arrays.rows import Rows
from ..models.ranker import Contribution
from .signals import declared
from .signals.base import NO_SOURCE, Evidence, Sources
from .state import CONTENT_PARTS, BlendSpace


def contributions_of(space: BlendSpace, user: int, row: Rows, item: int) -> list[Contribution]:
    """The parts of an item's score, the largest first. `row` is the user's, with its values."""
    query, evidence = space.stored("user", np.array([user])), _evidence(space, user, row, item)
    totals = space.parts(query, np.array([[item]], np.int32))[0, 0].astype(np.float64)
    sources = {signal.name: signal.sources(evidence) for signal in declared(space.state.kinds)}
    sources |= _sources_of_content(space, evidence)
    contributions = []
    for (name, (items, sizes)), total in zip(sources.items(), totals, strict=False):
        if abs(sizes.sum()) <= 1e-4 * np.abs(sizes).sum():  # the proportions would be noise
            items, sizes = NO_SOURCE
        parts = zip(items.tolist(), (total * sizes / sizes.sum()).tolist(), strict=True)
        contributions += [Contribution(name, source, part) for source, part in parts if part]
    return sorted(contributions, key=lambda part: -part.contribution)


def _evidence(space: BlendSpace, user: int, row: Rows, item: int) -> Evidence:
    scorer, state = space.scorer(), space.state
    history = state.pasts.rows.row(user)[0][: len(scorer.memory.recent)]
    centred = space.taste.factors("item")[item] - scorer.centre
    return Evidence(
        item,
        Sources(row.indices, space.taste.user_fold_in().shares(row) @ centred),
        history,
        scorer.memory.recent[: len(history)],
        scorer.memory.lasting[: len(history)],
        scorer.items.sources[history] @ scorer.items.directions[item],
        state.table.take(history).to_scipy()[:, [item]].toarray()[:, 0],
    )


def _sources_of_content(space: BlendSpace, evidence: Evidence) -> dict[str, Sources]:
    content, item, history = space.state.content, evidence.item, evidence.history
    if not content or item >= len(content):
        return {}
    described, words = history[history < len(content)], content.items.words
    shared = (words[described] @ words[item].T).toarray()[:, 0]
    alike = space.scorer().items.sources[history] @ content.for_kernel.mapped[item]
    predicted = Sources(history, evidence.lasting * np.maximum(alike, 0))
    return dict(zip(CONTENT_PARTS, (Sources(described, shared), predicted, NO_SOURCE), strict=True))

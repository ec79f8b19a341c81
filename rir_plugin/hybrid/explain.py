"""Splits a hybrid's score by signal and by past item."""

import numpy as np

from ..models.ranker import Contribution, Session
from .signals import declared
from .signals.base import NO_SOURCE, Evidence, Sources
from .space import CONTENT_PARTS, BlendSpace


def contributions_of(space: BlendSpace, session: Session, item: int) -> list[Contribution]:
    """The parts of an item's score after a session, which may be empty. The largest come first."""
    evidence = _evidence(space, session, item)
    totals = space.parts(space.after(session), np.array([[item]], np.int32))[0, 0]
    sources = {signal.name: signal.sources(evidence) for signal in declared(space.state.kinds)}
    sources |= _sources_of_content(space, evidence)
    contributions = []
    for name, total in zip(space.part_names(), totals.astype(np.float64), strict=True):
        items, sizes = sources.get(name, NO_SOURCE)
        if abs(sizes.sum()) <= 1e-4 * np.abs(sizes).sum():  # the proportions would be noise
            items, sizes = NO_SOURCE
        parts = zip(items.tolist(), (total * sizes / sizes.sum()).tolist(), strict=True)
        contributions += [Contribution(name, source, part) for source, part in parts if part]
    return sorted(contributions, key=lambda part: -part.contribution)


def _evidence(space: BlendSpace, session: Session, item: int) -> Evidence:
    scorer, (table, transitions, _) = space.scorer(), space.state.neighbours
    history = space.history_after(session)[: len(scorer.memory.recent)]
    centred = space.taste.factors("item")[item] - scorer.centre
    row = session.rows(with_session=space.folds_in_sessions)
    table_rows = table.take(history)
    starts = np.repeat(table.indptr[history] - table_rows.indptr[:-1], table_rows.counts)
    is_item = table_rows.indices == item
    places, entries = table_rows.owners()[is_item], (starts + np.arange(len(starts)))[is_item]
    nearness, shares = np.zeros(len(history)), np.zeros((len(history), 3))
    nearness[places] = np.asarray(table_rows.values)[is_item]
    if transitions is not None:
        shares[places] = transitions[entries] * (places < scorer.memory.linked)[:, None]
    return Evidence(
        item,
        Sources(row.indices, space.taste.user_fold_in().shares(row) @ centred),
        history,
        scorer.memory.recent[: len(history)],
        scorer.memory.lasting[: len(history)],
        scorer.items.sources[history] @ scorer.items.directions[item],
        nearness,
        shares,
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

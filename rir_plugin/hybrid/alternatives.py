"""An item's alternatives, by its description and by the taste of its users (docs/method.md)."""

import numpy as np
from numpy.typing import NDArray

from ..search.index import FILTERED, Filter, Ranking, best_among
from .content.descriptions import Content
from .scoring import Scorer

# The weights of three cosines, which add up to 1. An item that has no tokens has only the others.
_WORDS, _PREDICTED, _TASTE = 0.6, 0.15, 0.25


def alternatives(
    scorer: Scorer, content: Content, items: NDArray, count: int, among: Filter
) -> Ranking:
    """A row for each of these items, which may hold that item itself."""
    allowed = among.allowed_among(len(scorer.counts))
    allowed = np.arange(len(scorer.counts), dtype=np.int32) if allowed is None else allowed
    ids, scores = np.full((len(items), count), -1, np.int32), np.full((len(items), count), FILTERED)
    for row, item in enumerate(items.tolist() if len(allowed) else ()):
        by_words = _WORDS * _shared_words(content, item, len(scorer.counts))[allowed]
        # The vectors are read only for the items that their words leave a chance.
        first = np.argpartition(-by_words, min(4 * count, len(allowed)) - 1)[: 4 * count]
        least = np.sort(by_words[first] + _by_vectors(scorer, content, item, allowed[first]))[
            -count:
        ][0]
        kept = np.flatnonzero(by_words >= least - (_PREDICTED + _TASTE + 1e-4))
        totals = by_words[kept] + _by_vectors(scorer, content, item, allowed[kept])
        ids[row], scores[row] = best_among(allowed[kept], totals, count)
    return ids, scores


def _shared_words(content: Content, item: int, items: int) -> NDArray[np.float32]:
    cosines = np.zeros(items, np.float32)
    (indptr, tokens, weights), (starts, holders, values), *_ = content.for_kernel
    assert weights is not None and values is not None
    for entry in range(indptr[item], indptr[item + 1]) if item < len(content) else ():
        of_token = slice(starts[tokens[entry]], starts[tokens[entry] + 1])
        cosines[holders[of_token]] += weights[entry] * values[of_token]
    return cosines


def _by_vectors(scorer: Scorer, content: Content, item: int, others: NDArray) -> NDArray:
    # A cold-start item's direction is short, so that it does not win by a taste that is a guess.
    directions, mapped = scorer.items.directions, content.items.mapped
    scores = _TASTE * np.einsum("if,f->i", directions[others], scorer.items.sources[item])
    if item < len(content):
        is_described = others < len(content)
        scores[is_described] += _PREDICTED * np.einsum(
            "if,f->i", mapped[others[is_described]], mapped[item]
        )
    return scores

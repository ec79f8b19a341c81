"""Ranking metrics as the papers define them, for any model with implicit's `recommend`."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import MOST_IDS, Rows, SparseMatrix, checked_rows
from ..models.factors import quick_to_score
from ..runtime.threads import even_blocks
from ..search.index import FILTERED, Ranking
from ..settings import whole

_NAMES = ("ndcg", "recall", "precision", "map", "mrr", "hit_rate", "coverage")
_SCORES_AT_ONCE = 1 << 22

Figures = dict[str, NDArray]  # a value for each user who is judged; for coverage, just one


class Ranker(Protocol):
    """Anything with implicit's `recommend`."""

    def recommend(self, userid: Any, user_items: Any, N: int = ...) -> tuple[NDArray, NDArray]: ...


def parse_metric(text: str) -> tuple[str, int]:
    """The name and cutoff in one of `evaluate`'s keys."""
    match = re.fullmatch(rf"({'|'.join(_NAMES)})@([1-9][0-9]*)|auc", str(text))
    if not match:
        raise ValueError(f"{text!r} is not auc or NAME@CUTOFF, with one of {', '.join(_NAMES)}")
    return match[1] or "auc", int(match[2] or 1)


def evaluate(
    model: Ranker,
    train: SparseMatrix,
    test: SparseMatrix,
    cutoffs: Sequence[int] = (10,),
    auc: bool = False,
    include_seen: bool = False,
) -> dict[str, float]:
    """Means over the users who have a test item, with training items left out of the rankings.

    Args:
        model: A fitted model with implicit's `recommend`. For AUC its `score` is used, if it has
            one.
        train: The sparse matrix of users by items that it was fitted on.
        test: A matrix of the same shape. Pairs that are also in `train` are left out,
            with a warning that counts them.
        cutoffs: The lengths of the lists to judge.
        auc: Also give the full AUC, which is slow on large catalogues.
        include_seen: Judge repeats too: rankings may have training items, and all test pairs count.

    Returns:
        ndcg, recall, precision, map, mrr, hit_rate and coverage, each as `name@cutoff`, and `auc`
            on request. docs/choosing.md defines them.

    Raises:
        ValueError: If the shapes differ, a cutoff is below 1, or nothing in `test` is new.

    Examples:
        >>> from rir_plugin import RIR
        >>> train = csr_matrix([[1, 1, 1, 0, 0], [1, 1, 0, 0, 0], [0, 0, 0, 1, 1]])
        >>> test = csr_matrix(([1], ([1], [2])), shape=(3, 5))
        >>> model = RIR(factors=2, random_state=0)
        >>> model.fit(train, show_progress=False)
        >>> evaluate(model, train, test, cutoffs=[1])["recall@1"]
        1.0
    """
    figures = figures_of(model, train, test, cutoffs, auc, include_seen)
    return {name: float(values.mean()) for name, values in figures.items()}


def figures_of(
    model: Any,
    train: SparseMatrix,
    test: SparseMatrix,
    cutoffs: Sequence[int],
    auc: bool = False,
    include_seen: bool = False,
) -> Figures:
    """Each user's figure for each metric, of which `evaluate` gives the means."""
    cutoffs = [whole(1, MOST_IDS).validate("a cutoff", cutoff) for cutoff in np.atleast_1d(cutoffs)]
    if not cutoffs:
        raise ValueError("cutoffs is empty")
    seen, held_out = checked_rows(train, "train"), checked_rows(test, "test")
    if train.shape != test.shape:
        raise ValueError(f"train has shape {train.shape}, but test has {test.shape}")
    repeated = seen.holds(held_out.owners(), held_out.indices) & (not include_seen)
    held_out = held_out.where(~repeated)
    users = np.flatnonzero(held_out.counts)
    if not len(users):
        raise ValueError("test has no interaction that is not in train")
    if repeated.any():
        message = (
            f"{repeated.sum():,} of {len(repeated):,} test pairs are also in train, and left out"
        )
        warnings.warn(message, stacklevel=3)

    results = _top_metrics(model, seen, held_out, users, cutoffs, include_seen)
    if auc:
        seen = seen.where(np.full(len(seen.indices), not include_seen))
        results["auc"] = _aucs(model, seen, held_out, users)
    return results


def _top_metrics(
    model: Ranker,
    seen: Rows,
    held_out: Rows,
    users: NDArray,
    cutoffs: list[int],
    include_seen: bool,
) -> Figures:
    options: dict[str, Any] = {"filter_already_liked_items": False} if include_seen else {}
    depth = min(max(cutoffs), seen.columns)

    def judged_lists() -> Iterator[tuple[Ranking, Rows]]:
        for block in even_blocks(len(users), max(1, min(4096, _SCORES_AT_ONCE // depth))):
            rows = seen.take(users[block]).to_scipy()
            lists = model.recommend(users[block], rows, N=depth, **options)
            yield lists, held_out.take(users[block])

    return figures_of_lists(judged_lists(), seen.columns, cutoffs)


def figures_of_lists(
    judged: Iterable[tuple[Ranking, Rows]], items: int, cutoffs: Sequence[int]
) -> Figures:
    """Each list's figures. Each block of lists comes with the items that they should have."""
    ranks = np.arange(1, min(max(cutoffs), items) + 1)
    discounts = 1 / np.log2(ranks + 1)
    parts: dict[str, list[NDArray]] = defaultdict(list)
    offered = {cutoff: np.zeros(items, bool) for cutoff in cutoffs}
    for (ids, scores), wanted in judged:
        real = (ids >= 0) & (ids < items) & (scores > FILTERED)
        all_hits = real & wanted.holds(np.arange(len(ids))[:, None], ids)
        for cutoff in offered:
            hits, best = all_hits[:, :cutoff], np.minimum(wanted.counts, cutoff)
            figures = hits.sum(axis=1)
            per_user = {
                "ndcg": (hits * discounts[:cutoff]).sum(axis=1) / np.cumsum(discounts)[best - 1],
                "recall": figures / wanted.counts,
                "precision": figures / cutoff,
                "map": (hits * hits.cumsum(axis=1) / ranks[:cutoff]).sum(axis=1) / best,
                "mrr": (hits / ranks[:cutoff]).max(axis=1),
                "hit_rate": figures > 0,
            }
            for name, values in per_user.items():
                parts[f"{name}@{cutoff}"].append(values)
            offered[cutoff][ids[:, :cutoff][real[:, :cutoff]]] = True
    figures = {name: np.concatenate(values, dtype=np.float64) for name, values in parts.items()}
    return figures | {
        f"coverage@{cutoff}": used.mean(keepdims=True) for cutoff, used in offered.items()
    }


def _aucs(model: Ranker, seen: Rows, held_out: Rows, users: NDArray) -> NDArray:
    score = getattr(quick_to_score(model), "score", None)
    aucs = []
    for block in even_blocks(len(users), max(1, _SCORES_AT_ONCE // seen.columns)):
        batch = users[block]
        if score:
            scores = score(batch)[:, : seen.columns]
        else:
            scores = _scores_by_recommend(model, batch, seen.take(batch).to_scipy())
        for user, row in zip(batch, scores, strict=True):
            liked = held_out.row(user)
            negatives = np.sort(np.delete(row, np.concatenate([seen.row(user), liked])))
            if len(negatives):
                below = negatives.searchsorted(row[liked]) + negatives.searchsorted(
                    row[liked], "right"
                )
                aucs.append(below.mean() / (2 * len(negatives)))
    if not aucs:
        raise ValueError("AUC needs a user with both a test item and an unseen item")
    return np.array(aucs)


def _scores_by_recommend(model: Ranker, users: NDArray, seen: csr_matrix) -> NDArray:
    """Scores from a model's `recommend`. Items that it does not return tie for last."""
    ids, row_scores = model.recommend(users, seen, N=seen.shape[1])
    scores = np.full(seen.shape, FILTERED, np.float64)
    returned = (ids >= 0) & (ids < seen.shape[1])
    scores[np.nonzero(returned)[0], ids[returned]] = row_scores[returned]
    return scores

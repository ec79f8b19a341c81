"""SQL-Rank (Wu, Hsieh and Sharpnack, 2018): the likelihood of whole ranked lists."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ...arrays.rows import Rows
from ...settings import Range, number, setting, whole
from .base import Baseline, Report, entry_scores, factor_gradients, with_negatives


def queue(rows: Rows, negatives: int, generator: np.random.Generator) -> Rows:
    """A list for each user: its items, which are tied, in a random order, and then sampled ones."""
    keys = rows.owners().astype(np.int64) << 32 | generator.integers(2**32, size=len(rows.indices))
    lists = with_negatives(rows, negatives, generator)
    assert lists.values is not None
    lists.indices[lists.values > 0] = rows.indices[np.argsort(keys)]
    return replace(lists, values=None)


def list_loss(lists: Rows, scores: NDArray) -> tuple[float, NDArray]:
    """Minus the log-likelihood, and its derivative in each score.

    Each place goes to one of the items left, with odds of exp(sigmoid(score)).
    """
    merits = expit(scores)
    odds, counts = np.exp(merits), lists.counts
    before = np.concatenate([[0], np.cumsum(odds, dtype=np.float64)])
    left = np.repeat(before[lists.indptr[1:]], counts) - before[:-1]
    chances = np.concatenate([[0], np.cumsum(1 / left)])
    so_far = chances[1:] - np.repeat(chances[lists.indptr[:-1]], counts)
    loss = np.log(left).sum() - merits.sum(dtype=np.float64)
    return float(loss), (odds * so_far - 1) * (merits * (1 - merits))


@dataclass(eq=False, kw_only=True)
class SQLRank(Baseline):
    """SQL-Rank: factors under a listwise loss, with ties shuffled each epoch."""

    factors: int = setting(64, whole(1, 65_536), "Length of the vectors.")
    iterations: int = setting(64, whole(1), "Gradient steps, each on new lists.")
    learning_rate: float = setting(
        0.2, number(0, 1e3), "The first step's size.", Range(0.02, 1, 0.2, log=True)
    )
    regularization: float = setting(
        0.1, number(0, 1e15), "Weight of the L2 penalty.", Range(0.003, 3, 0.1, log=True)
    )
    decay: float = setting(0.97, number(0, 1), "Each step's size over the last one's.")
    negatives: int = setting(3, whole(1, 100), "Sampled items for each of a user's own.")

    def _train(self, rows: Rows, generator: np.random.Generator, report: Report) -> None:
        self.user_factors, self.item_factors = sides = tuple(
            0.1 * generator.standard_normal((count, self.factors), np.float32)
            for count in (len(rows), rows.columns)
        )
        users, items = sides
        for epoch in range(self.iterations):
            lists, rate = queue(rows, self.negatives, generator), self.learning_rate
            rate *= self.decay**epoch
            loss, slopes = list_loss(lists, entry_scores(lists, users, items, self.num_threads))
            for side, gradient in zip(sides, factor_gradients(lists, slopes, *sides), strict=True):
                loss += self.regularization / 2 * float(np.vdot(side, side))
                side -= rate * gradient
                side /= 1 + rate * self.regularization  # the penalty's step, stable at any rate
            report(loss)

"""The objective written out pair by pair, as in docs/method.md, without the package's code."""

import itertools

import numpy as np

NORMALISE = {
    "none": lambda x: 1.0,
    "avg": lambda x: 1 / x,
    "sqrt": lambda x: 1 / np.sqrt(x),
    "log": lambda x: 1 / np.log(max(x, 2)),
}


def small_matrix(seed=0, users=9, items=11):
    """Dense counts, with an empty user, a user who has everything, and a single-item user."""
    generator = np.random.default_rng(seed)
    values = generator.integers(1, 9, (users, items)) * (generator.random((users, items)) < 0.35)
    values[0], values[1], values[2] = 0, 3, 0
    values[2, 4] = 2
    return values.astype(float)


class Reference:
    def __init__(
        self,
        values,
        rir_weight,
        regularization,
        normalization="sqrt",
        regularization_exponent=0.5,
        confidence="binary",
        positive_exponent=0.0,
        negative_exponent=0.0,
        margin=1.0,
    ):
        self.liked = values > 0
        degrees = self.liked.sum(axis=0) + 1.0
        raw = {"binary": self.liked, "log": np.log1p(values), "linear": values}[confidence]
        raw = raw * degrees**-positive_exponent
        self.h = raw / raw[self.liked].mean() if self.liked.any() else raw
        self.v = degrees**negative_exponent / np.mean(degrees**negative_exponent)
        shares = degrees**regularization_exponent
        self.item_l2 = regularization * shares / shares.mean()
        self.user_l2, self.alpha, self.margin = regularization, rir_weight, margin
        self.f = NORMALISE[normalization]

    def terms(self, negatives=None):
        """(user, i, j, weight, kind) for each term in s_ui - s_uj; logit takes `negatives`."""
        for user, row in enumerate(self.liked):
            liked, others = np.flatnonzero(row), np.flatnonzero(~row)
            if not len(liked) or not len(others):
                continue
            n, c = self.h[user, liked].sum(), self.v[others].sum()
            if negatives is None:
                compared, z, kind = others, self.f(n * c), "square"
            else:
                compared, kind = negatives[user], "logit"
                z = self.f(n * len(liked)) * len(liked) / len(compared)
            for i, j in itertools.product(liked, compared):
                yield user, i, j, z * self.h[user, i] * self.v[j], kind
            for j, k in itertools.product(others, others):
                yield user, j, k, self.alpha * self.f(c * c) * self.v[j] * self.v[k] / 2, "spread"

    def objective(self, users, items, negatives=None):
        scores = users @ items.T
        total = (self.user_l2 * np.sum(users**2) + self.item_l2 @ np.sum(items**2, axis=1)) / 2
        for user, i, j, weight, kind in self.terms(negatives):
            gap = scores[user, i] - scores[user, j]
            if kind == "logit":
                total += weight * np.logaddexp(0, -gap)
            else:
                total += weight * (self.margin * (kind == "square") - gap) ** 2 / 2
        return total

    def quadratic(self, kind, gap):
        """(curvature, pull) of curvature * x^2 / 2 - pull * x: a term, or its bound at `gap`."""
        if kind == "logit":
            return (np.tanh(gap / 2) / (2 * gap) if gap else 0.25), 0.5
        return 1.0, self.margin * (kind == "square")

    def user_systems(self, users, items, negatives=None):
        """Each user's A and b."""
        matrices = np.tile(self.user_l2 * np.eye(items.shape[1]), (len(users), 1, 1))
        sides = np.zeros_like(users)
        for user, i, j, weight, kind in self.terms(negatives):
            difference = items[i] - items[j]
            curvature, pull = self.quadratic(kind, users[user] @ difference)
            matrices[user] += weight * curvature * np.outer(difference, difference)
            sides[user] += weight * pull * difference
        return matrices, sides

    def item_systems(self, users, items, negatives=None):
        """Each item's A and b, with the other item of every pair held where it is."""
        matrices = self.item_l2[:, None, None] * np.eye(items.shape[1])
        sides = np.zeros_like(items)
        for user, i, j, weight, kind in self.terms(negatives):
            p = users[user]
            curvature, pull = self.quadratic(kind, p @ (items[i] - items[j]))
            for own, other, sign in ((i, j, 1), (j, i, -1)):
                matrices[own] += weight * curvature * np.outer(p, p)
                sides[own] += weight * (curvature * (p @ items[other]) + sign * pull) * p
        return matrices, sides


def solved(matrices, sides):
    return np.linalg.solve(matrices, sides[..., None])[..., 0]


def swept(matrices, sides, starts):
    """One sweep over the coordinates of each row, then a line search along the whole move."""
    results = starts.copy()
    for matrix, side, start, x in zip(matrices, sides, starts, results, strict=True):
        for k in range(len(x)):
            x[k] += (side[k] - matrix[k] @ x) / matrix[k, k]
        move = x - start
        if move.any():
            x[:] = start + move * (move @ (side - matrix @ start)) / (move @ matrix @ move)
    return results

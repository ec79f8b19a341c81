"""The weights in the objective (docs/method.md), fixed at a fit and kept for fold-in."""

import sys
from dataclasses import asdict, dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.rows import Rows
from ..kernels import sampling, sparse
from ..kernels.arguments import USER_WEIGHTS
from ..runtime.threads import even_blocks
from ..settings import number, whole
from .settings import RIRSettings

# Confidences have mean 1. Holding them within this factor of it keeps float32 in range.
_CONFIDENCE_RANGE = 1e9
_PAIR_BLOCK = 64


class Users(NamedTuple):
    """Users' histories, with confidences for values (None if all are 1), and their weights."""

    rows: Rows
    weights: NDArray[np.void]  # USER_WEIGHTS


@dataclass(frozen=True)
class Objective:
    """The objective's weights: the settings of the same names, with "auto" worked out."""

    loss: str = "square"
    normalization: str = "sqrt"
    confidence: str = "binary"
    rir_weight: float = 0.0
    user_regularization: float = 0.0
    item_regularization: float = 0.0
    regularization_exponent: float = 0.0
    positive_exponent: float = 0.0
    negative_exponent: float = 0.0
    margin: float = 1.0
    # DPR's weights on tr(B'X) and tr(D'Y): its alpha and beta times the number of users.
    user_balance: float = 0.0
    item_balance: float = 0.0
    # Divisors that give each kind of weight a mean of 1 on the training data.
    confidence_scale: float = 1.0
    negative_scale: float = 1.0
    regularization_scale: float = 1.0
    # The logit loss pairs items within blocks of so many. A file that names none has this default.
    pair_block: int = sampling.BLOCK

    @classmethod
    def checked(cls, values: dict[str, Any]) -> "Objective":
        """Makes an objective from a file's values, which it checks."""
        checks = {field.name: field.metadata["check"] for field in fields(RIRSettings)}
        checks["pair_block"] = whole(16, sampling.BLOCK)
        strength = number(0, sys.float_info.max)
        objective = cls(**{k: checks.get(k, strength).validate(k, v) for k, v in values.items()})
        if "auto" in values.values() or 0 in (v for k, v in values.items() if k.endswith("scale")):
            raise ValueError("the objective's weights are not usable")
        return objective

    def serialised(self) -> dict[str, Any]:
        """The fields as a file's header holds them."""
        return asdict(self)

    @classmethod
    def shaped_by(cls, settings: RIRSettings) -> "Objective":
        """The settings' objective, without the strengths and scales that depend on the data."""
        return cls(
            loss=settings.loss,
            normalization=settings.normalization,
            confidence=settings.confidence,
            regularization_exponent=settings.regularization_exponent,
            positive_exponent=settings.positive_exponent,
            negative_exponent=settings.negative_exponent,
            pair_block=_PAIR_BLOCK if settings.loss == "logit" else cls.pair_block,
        )

    def scaled_to(self, rows: Rows, item_counts: NDArray[np.int64]) -> "Objective":
        degrees = item_counts + 1.0
        mean_confidence = 0.0
        if self.has_confidences:
            for block in even_blocks(len(rows.indices), 1 << 20):
                counts = item_counts[rows.indices[block]]
                shares = self._raw_confidences(rows, block, counts) / len(rows.indices)
                mean_confidence += float(shares.sum())
        return replace(
            self,
            confidence_scale=mean_confidence or 1.0,
            negative_scale=float(np.mean(degrees**self.negative_exponent)),
            regularization_scale=float(np.mean(degrees**self.regularization_exponent)),
        )

    def negative_weights(self, item_counts: NDArray[np.int64], dtype: DTypeLike) -> NDArray | None:
        if not self.negative_exponent:
            return None
        return ((item_counts + 1.0) ** self.negative_exponent / self.negative_scale).astype(dtype)

    def item_regularizations(self, item_counts: NDArray[np.int64]) -> NDArray[np.float64]:
        shares = (item_counts + 1.0) ** self.regularization_exponent / self.regularization_scale
        return self.item_regularization * shares

    def with_confidences(
        self, rows: Rows, items: NDArray, item_counts: NDArray[np.int64], dtype: DTypeLike
    ) -> Rows:
        """The rows with confidences for values. `items` names each entry's item."""
        if not self.has_confidences:
            return replace(rows, values=None)
        confidences = np.empty(len(items), dtype)
        for block in even_blocks(len(items), 1 << 20):
            with np.errstate(over="ignore"):
                raw = self._raw_confidences(rows, block, item_counts[items[block]])
                scaled = raw / self.confidence_scale
            confidences[block] = scaled.clip(1 / _CONFIDENCE_RANGE, _CONFIDENCE_RANGE)
        return replace(rows, values=confidences)

    def users(
        self, rows: Rows, item_counts: NDArray[np.int64], negatives: "Negatives", dtype: DTypeLike
    ) -> Users:
        rows = self.with_confidences(rows, rows.indices, item_counts, dtype)
        counts = rows.counts
        positives, seen = counts.astype(np.float64), counts.astype(np.float64)
        if rows.values is not None:
            sparse.sum_rows(rows.values, rows.indptr, None, positives)
        if negatives.weights is not None:
            sparse.sum_rows(negatives.weights, rows.indptr, rows.indices, seen)
        unseen = np.maximum(negatives.total - seen, negatives.least)
        return Users(rows, self.user_weights(counts, negatives.items, positives, unseen))

    def user_weights(
        self, counts: NDArray, item_count: int, positives: NDArray, negatives: NDArray
    ) -> NDArray[np.void]:
        """Each user's weights, from its count and the weights of its items and the others."""
        paired = (counts > 0) & (counts < item_count)
        positives, negatives, counts = (
            np.where(paired, v, np.float64(1)) for v in (positives, negatives, counts)
        )
        compared = counts if self.loss == "logit" else negatives
        weights = np.empty(len(counts), USER_WEIGHTS)
        weights["positives"], weights["negatives"] = positives, negatives
        weights["pair"] = self.normalise(positives * compared)
        weights["negative_pair"] = self.normalise(negatives * negatives)
        weights[~paired] = 0
        return weights

    def normalise(self, pairs: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.normalization == "log":
            return 1 / np.log(np.maximum(pairs, 2))  # 1 / log has a pole at one pair
        return 1 / pairs ** {"none": 0.0, "sqrt": 0.5, "avg": 1.0}[self.normalization]

    @property
    def has_confidences(self) -> bool:
        return self.confidence != "binary" or self.positive_exponent != 0

    def _raw_confidences(self, rows: Rows, block: slice, counts: NDArray) -> NDArray[np.float64]:
        confidences = (counts + 1.0) ** -self.positive_exponent
        if self.confidence != "binary" and rows.values is not None:
            values = rows.values[block].astype(np.float64)
            confidences *= np.log1p(values) if self.confidence == "log" else values
        return confidences


class Negatives(NamedTuple):
    """Each item's weight as a negative (None if all are 1), with the sum, minimum and count."""

    weights: NDArray | None
    total: float
    least: float
    items: int

    @classmethod
    def from_counts(
        cls, objective: Objective, item_counts: NDArray[np.int64], dtype: DTypeLike
    ) -> "Negatives":
        weights = objective.negative_weights(item_counts, dtype)
        if weights is None:
            return cls(None, float(len(item_counts)), 1.0, len(item_counts))
        return cls(
            weights, float(weights.sum(dtype=np.float64)), float(weights.min()), len(weights)
        )

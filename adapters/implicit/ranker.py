"""implicit's ALS and BPR as a Recommender uses them."""

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from rir_plugin.history.history import Change, History
from rir_plugin.models.capabilities import Capabilities
from rir_plugin.models.ranker import FactorRanker, fold_in
from rir_plugin.persistence.registry import from_archive, to_archive
from rir_plugin.search.index import Filter, Ranking


@dataclass(frozen=True)
class ImplicitRanker(FactorRanker):
    """A Ranker for a model of implicit's, which changes its arguments and its arrays in place."""

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(
            hasattr(self.model, "partial_fit_users"), hasattr(self.model, "explain")
        )

    def top_items(
        self, users: Any, seen: csr_matrix, count: int, include_seen: bool, among: Filter
    ) -> Ranking:
        seen = seen if among.allowed is None else seen.copy()
        return super().top_items(users, seen, count, include_seen, among)

    def quick_top_items(self, user: int, seen: NDArray | None, count: int) -> Ranking | None:
        return None

    def nearest_items(self, items: NDArray, count: int, among: Filter) -> Ranking:
        # implicit would list denied items too, after the others.
        if (allowed := among.allowed_among(self.count("item"))) is not None:
            among, count = Filter(allowed), min(count, len(allowed))
        if not count:
            return np.full((len(items), 1), -1, np.int32), np.zeros((len(items), 1), np.float32)
        return super().nearest_items(items, count, among)

    def scores(self, users: NDArray, items: NDArray, include_seen: bool) -> NDArray:
        return self.model.user_factors[users] @ self.model.item_factors[items].T

    def updated(self, change: Change, changed_items: NDArray, fitted_counts: NDArray) -> Any:
        model = copy.deepcopy(self.model)
        fold_in(model, change, changed_items, fitted_counts)
        return model

    def with_users(self, kept: NDArray, history: History) -> Any:
        """Copies the model through its file's contents, which lack its cached sums."""
        archive = to_archive(self.model)
        archive.arrays["user_factors"] = archive.arrays["user_factors"][kept]
        return from_archive(archive)

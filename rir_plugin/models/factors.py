"""Rankings and scores from any pair of factor matrices, through our search."""

from typing import Any

from numpy.typing import NDArray

from ..arrays.rows import SparseMatrix, checked_rows
from ..runtime.threads import thread_count
from ..search.floats import DotIndex
from ..search.index import Filter, Ranking
from .implicit_base import MatrixFactorizationBase


class FactorModel:
    """Two factor matrices, with the part of a model's interface that the evaluator uses."""

    user_factors: NDArray
    item_factors: NDArray
    num_threads: int = 0

    def recommend(
        self,
        userid: NDArray,
        user_items: SparseMatrix,
        N: int = 10,
        filter_already_liked_items: bool = True,
    ) -> Ranking:
        seen, threads = checked_rows(user_items, "user_items"), thread_count(self.num_threads)
        index = DotIndex(self.item_factors)
        among = Filter(excluded=seen if filter_already_liked_items else None)
        return index.search(self.user_factors[userid], N, among, threads)

    def score(self, users: NDArray, items: NDArray | None = None) -> NDArray:
        if items is None:
            return self.user_factors[users] @ self.item_factors.T
        return (self.item_factors[items] @ self.user_factors[users][:, :, None])[..., 0]


def quick_to_score(model: Any) -> Any:
    """A model with the same rankings. implicit's search can take longer than its fit.

    Only a model that still has implicit's `recommend` is known to rank by dot products.
    """
    if getattr(model.recommend, "__func__", None) is not MatrixFactorizationBase.recommend:
        return model
    view = FactorModel()
    view.user_factors, view.item_factors = model.user_factors, model.item_factors
    view.num_threads = model.num_threads
    return view

"""A model with its ids and what each user has seen. Data frames go in and come out."""

import copy
import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .adapters.implicit.files import from_archive, to_archive, untrained_copy
from .adapters.implicit.rir import RIR
from .data.archive import Archive
from .data.interactions import Ids, Interactions, on_ids
from .data.reading import read_interactions
from .data.rows import checked_rows
from .kernels.threads import even_blocks, single_threaded_blas
from .solvers.declaration import one_of, whole

_FILTERED = np.finfo(np.float32).min
_ROWS_AT_ONCE = 1 << 17


class Recommender:
    """`model` is RIR (the default), DPR, DiscreteRIR, or implicit's ALS or BPR.

    Ids are text; other values are turned to text with `str`. Wherever interactions are asked for,
    give what `read_interactions` takes, with its options, or what it returns.
    """

    def __init__(self, model: Any = None) -> None:
        self.model = RIR() if model is None else model
        self._seen: Any = None

    @property
    def user_ids(self) -> Ids:
        """The id of each of the model's rows."""
        return self._index("user").to_numpy()

    @property
    def item_ids(self) -> Ids:
        return self._index("item").to_numpy()

    def fit(self, interactions: Any, show_progress: bool = True, **options: Any) -> "Recommender":
        """Trains a fresh copy of the model, which then is `self.model`."""
        found, model = _as_interactions(interactions, options), untrained_copy(self.model)
        with single_threaded_blas():
            model.fit(found.matrix, show_progress)
        self._hold(model, found)
        return self

    def update(self, interactions: Any, **options: Any) -> "Recommender":
        """Adds interactions without a refit: folds in their users, and the items that are new."""
        self._require("partial_fit_users", "take new interactions")
        found = _as_interactions(interactions, options)
        user_ids, item_ids = (
            self._index(side).append(pd.Index(ids).difference(self._index(side))).to_numpy()
            for side, ids in (("user", found.user_ids), ("item", found.item_ids))
        )
        added, before = on_ids(found, user_ids, item_ids), self._seen.copy()
        before.resize(added.shape)
        seen, model = before + added, copy.deepcopy(self.model)
        users = np.union1d(added.nonzero()[0], np.arange(len(self.user_ids), len(user_ids)))
        fresh = (before.getnnz(axis=0) == 0) & (added.getnnz(axis=0) > 0)
        fresh[len(self.item_ids) :] = True
        # New items are placed by their users, who must first be placed by the items known.
        model.partial_fit_users(users, seen[users][:, : len(self.item_ids)])
        if fresh.any():
            model.partial_fit_items(np.flatnonzero(fresh), seen[:, fresh].T.tocsr())
            model.partial_fit_users(users, seen[users])
        self._hold(model, Interactions(seen, user_ids, item_ids))
        return self

    def recommend(self, users: Any, n: int = 10, unknown: str = "error") -> pd.DataFrame:
        """Columns user, rank, item and score, without seen items, for one user or many.

        With `unknown="popular"` an unknown user gets the most popular items, and no score.
        """
        names, count = _texts(users), self._count(n)
        lenient = one_of("error", "popular").check("unknown", unknown) == "popular"
        rows = self._index("user").get_indexer(names) if lenient else self._places("user", names)
        known = rows >= 0
        ids, scores = np.zeros((len(rows), count), np.int32), np.full((len(rows), count), np.nan)
        if known.any():
            found = self.model.recommend(rows[known], self._seen[rows[known]], N=count)
            scores = scores.astype(found[1].dtype)
            ids[known], scores[known] = found
        if not known.all():
            ids[~known] = np.argsort(-self._seen.getnnz(axis=0), kind="stable")[:count]
        return self._ranked("user", names, "item", ids, scores)

    def recommend_all(self, n: int = 10) -> Iterator[pd.DataFrame]:
        """`recommend` for every user, in frames of bounded size."""
        blocks = even_blocks(len(self.user_ids), max(1, _ROWS_AT_ONCE // self._count(n)))
        return (self.recommend(self.user_ids[block], n) for block in blocks)

    def recommend_new(self, history: Any, n: int = 10) -> pd.DataFrame:
        """Columns rank, item and score, for someone who is not in the model but has these items."""
        self._require("partial_fit_users", "recommend from a history")
        items = self._places("item", _texts(history))
        if not len(items):
            raise ValueError("the history is empty")
        values = np.full(len(items), np.median(self._seen.data[:100_000]))  # a typical one
        row = csr_matrix((values, (np.zeros_like(items), items)), (1, len(self.item_ids)))
        ids, scores = self.model.recommend([0], row, N=self._count(n), recalculate_user=True)
        return self._ranked("user", _texts(""), "item", ids, scores).drop(columns="user")

    def similar(self, items: Any, n: int = 10) -> pd.DataFrame:
        """Columns item, rank, similar_item and score; an item is not listed beside itself."""
        names, count = _texts(items), self._count(n)
        asked = self._places("item", names)
        ids, scores = self.model.similar_items(asked, N=self._count(count + 1))
        ids[ids == asked[:, None]] = -1
        frame = self._ranked("item", names, "similar_item", ids, scores)
        return frame[frame["rank"] <= count].reset_index(drop=True)

    def explain(self, user: Any, item: Any, n: int = 10) -> pd.DataFrame:
        """Columns item and contribution: the user's items that add most to this item's score.

        `attrs["score"]` is the sum over all of them.
        """
        self._require("explain", "explain a score")
        row, target = self._places("user", _texts(user)), self._places("item", _texts(item))
        total, best, _ = self.model.explain(0, self._seen[row], target.item(), N=self._count(n))
        items, shares = [item for item, _ in best], [share for _, share in best]
        frame = pd.DataFrame(
            {"item": self.item_ids[items], "contribution": np.array(shares, float)}
        )
        frame.attrs["score"] = float(total)
        return frame

    def embeddings(self, side: str = "items", codes: bool | None = None) -> pd.DataFrame:
        """Each item's or user's id, with factors f0, f1, ... or with its packed `code` in hex.

        Codes are the default for the models that have them.
        """
        kind = one_of("items", "users").check("side", side)[:-1]
        ids, packed = self._index(kind).to_numpy(), getattr(self.model, f"{kind}_codes", None)
        if codes or (codes is None and packed is not None):
            if packed is None:
                raise ValueError(f"{type(self.model).__name__} has no codes")
            return pd.DataFrame({kind: ids, "code": [code.tobytes().hex() for code in packed]})
        frame = pd.DataFrame(getattr(self.model, f"{kind}_factors"), copy=True).add_prefix("f")
        frame.insert(0, kind, ids)
        return frame

    def save(self, path: str | os.PathLike[str]) -> None:
        """Under exactly this name. The model's own class can load the file too."""
        archive = to_archive(self.model)
        for name, ids in (("user_ids", self.user_ids), ("item_ids", self.item_ids)):
            archive.arrays[name] = np.frombuffer(json.dumps(ids.tolist()).encode(), np.uint8)
        archive.arrays["seen_indptr"] = self._seen.indptr.astype(np.int64)
        archive.arrays["seen_indices"] = self._seen.indices.astype(np.int32, copy=False)
        archive.arrays["seen_values"] = self._seen.data.astype(np.float64, copy=False)
        archive.write(path, exact_name=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Recommender":
        with open(path, "rb") as stream:
            archive = Archive.read(stream)
        if "user_ids" not in archive.arrays:
            raise ValueError(f"{path} is a model without ids; load it with its own class")
        model = from_archive(archive)
        user_ids, item_ids = (_read_ids(archive, side) for side in ("user", "item"))
        seen = csr_matrix((len(user_ids), len(item_ids)))
        seen.indptr = archive.array("seen_indptr", np.int64, len(user_ids) + 1)
        seen.indices = archive.array("seen_indices", np.int32, None)
        seen.data = archive.array("seen_values", np.float64, len(seen.indices))
        seen = checked_rows(seen, f"the seen items in {path}").to_scipy()
        return cls._of(model, Interactions(seen, user_ids, item_ids))

    @classmethod
    def _of(cls, model: Any, interactions: Interactions) -> "Recommender":
        """For a model that is already trained on these interactions."""
        recommender = cls(model)
        recommender._hold(model, interactions)
        return recommender

    def _hold(self, model: Any, interactions: Interactions) -> None:
        ids = {"user": interactions.user_ids, "item": interactions.item_ids}
        self._indexes = {side: pd.Index(names, dtype=object) for side, names in ids.items()}
        self.model, self._seen = model, interactions.matrix

    def _index(self, side: str) -> pd.Index:
        if self._seen is None:
            raise ValueError("the recommender is not fitted; call fit first")
        return self._indexes[side]

    def _places(self, side: str, names: Ids) -> NDArray[np.intp]:
        places = self._index(side).get_indexer(names)
        if (places < 0).any():
            raise KeyError(f"the model does not know the {side} {names[places < 0][0]!r}")
        return places

    def _count(self, n: int) -> int:
        return min(whole(1).check("n", n), len(self.item_ids))

    def _require(self, method: str, purpose: str) -> None:
        if not hasattr(self.model, method):
            raise ValueError(f"{type(self.model).__name__} can't {purpose}; RIR can")

    def _ranked(
        self, asked: str, names: Ids, found: str, ids: NDArray, scores: NDArray
    ) -> pd.DataFrame:
        real = (ids >= 0) & ~(scores <= _FILTERED)
        return pd.DataFrame(
            {
                asked: np.repeat(names, real.sum(axis=1)),
                "rank": real.cumsum(axis=1)[real],
                found: self.item_ids[ids[real]],
                "score": scores[real],
            }
        )


def _texts(ids: Any) -> Ids:
    many = isinstance(ids, Iterable) and not isinstance(ids, str | bytes)
    return np.array([_text(name) for name in (ids if many else [ids])], object)


def _text(name: Any) -> str:
    """As the reader spells it: a column of whole numbers often arrives as floats."""
    return str(int(name) if isinstance(name, float | np.floating) and name % 1 == 0 else name)


def _as_interactions(given: Any, options: dict[str, Any]) -> Interactions:
    if isinstance(given, Interactions) and not options:
        return given
    return read_interactions(given, **options)


def _read_ids(archive: Archive, side: str) -> Ids:
    ids = json.loads(archive.array(f"{side}_ids", np.uint8, None).tobytes())
    rows = archive.arrays.get(f"{side}_codes", archive.arrays.get(f"{side}_factors", ()))
    texts = isinstance(ids, list) and all(isinstance(name, str) for name in ids)
    if not texts or not len(ids) == len(set(ids)) == len(rows):
        raise ValueError(f"the model file is damaged: its {side} ids don't match its {side}s")
    return np.array(ids, object)

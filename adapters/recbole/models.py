"""The models that RecBole can name. Checkpoints name these classes, so they must stay here."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares, calculate_loss
from numpy.typing import NDArray
from recbole.utils import ModelType
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows
from rir_plugin.hybrid import model as hybrid
from rir_plugin.hybrid.ranker import HybridRanker
from rir_plugin.models import rir
from rir_plugin.models.codes import models as codes
from rir_plugin.models.trainer import Trainer
from rir_plugin.runtime.threads import single_threaded_blas
from rir_plugin.search.ties import tie_bonus
from rir_plugin.settings import Check, number, plain_values, whole
from rir_plugin.solvers.settings import RANK_ALS

from .base import CONFIDENCE_KEYS, CONFIDENCE_MEANINGS, KEY_OF, HeldModel, documenting_keys
from .interactions import item_features
from .sequences import sequential_log, sessions_in

_NEVER_AGAIN = 100  # more than the range of a hybrid's scores
_RANKED = 200  # items after each list, which is far quicker than all


def _keys(kind: Any, **defaults: Any) -> dict[str, tuple[Any, Check]]:
    """RecBole's keys for a model's declared settings. RecBole runs the epochs and wants a loss."""
    values = plain_values(kind(**defaults))
    keys = {
        KEY_OF.get(field.name, field.name): (values[field.name], field.metadata["check"])
        for field in dataclasses.fields(kind)
        if field.name not in ("iterations", "calculate_training_loss")
    }
    return keys | CONFIDENCE_KEYS if "confidence" in keys else keys


def _meanings(kind: Any) -> dict[str, str]:
    fields = dataclasses.fields(kind)
    return {KEY_OF.get(f.name, f.name): f.metadata["meaning"] for f in fields} | CONFIDENCE_MEANINGS


class SolverModel(HeldModel):
    """A RecBole model that holds one of this package's, and trains it epoch by epoch."""

    kind: ClassVar[Any]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self._trainer: Trainer | None = None
        self._progress: dict[str, Any] | None = None
        self._behind = False  # whether the solver has moved on from the held model

    def build(self) -> Any:
        names = {KEY_OF.get(f.name, f.name): f.name for f in dataclasses.fields(self.kind)}
        return self.kind(**{names[key]: value for key, value in self.settings.items()})

    def advance(self) -> float:
        if self._trainer is None:
            rows = checked_rows(self.interactions.matrix, "the data set")
            self._trainer = Trainer(self._held, rows, self._progress)
        loss = self._trainer.epoch()
        self._progress, self._behind = self._trainer.progress(), True
        return loss

    def held(self) -> Any:
        if self._trainer and self._behind:
            self._trainer.publish(copy=False)
            self._behind = False
        return self._held

    def progress(self) -> dict[str, Any] | None:
        return self._progress

    def restored(self, progress: dict[str, Any] | None) -> None:
        self._trainer, self._progress, self._behind = None, progress, False
        self._held.num_threads = self.settings["num_threads"]


@documenting_keys
class RIR(SolverModel):
    """Pairwise ranking with the ranking-based implicit regulariser."""

    kind = rir.RIR
    keys, meanings = _keys(kind), _meanings(kind)


@documenting_keys
class RankALS(SolverModel):
    """Takács and Tikk's model: RIR's square loss without its regulariser or normalisation."""

    kind = rir.RIR
    keys: ClassVar = {
        key: declared
        for key, declared in _keys(kind, **RANK_ALS).items()
        if key not in ("rir_weight", "loss")
    }
    meanings = _meanings(kind)

    def build(self) -> Any:
        return dataclasses.replace(super().build(), rir_weight=RANK_ALS["rir_weight"])


@documenting_keys
class HybridRIR(SolverModel):
    """Taste, recent items, neighbours, trend, repeats and the .item file. One epoch fits it."""

    kind = hybrid.HybridRIR
    keys: ClassVar = {
        key: declared for key, declared in _keys(kind, horizon="next").items() if key != "target"
    }
    meanings = _meanings(kind)

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self._is_repeatable = bool(config["repeatable"])  # so RecBole hides no seen item
        self._has_repeats = len(self._events) > self.interactions.matrix.nnz
        self._features = item_features(dataset) or None

    def advance(self) -> float:
        if self._progress is None:
            self._held.fit(
                self.interactions.matrix, events=self._events, item_features=self._features
            )
        self._progress = {"epochs": 1}
        return 0.0

    def _scores(self, users: NDArray, items: NDArray | None) -> NDArray:
        if not self.is_trained:
            return super()._scores(users, items)
        scores = self._held.score(users, items, self._is_repeatable and self._has_repeats)
        if self._has_repeats or not self._is_repeatable:
            return scores
        seen = self.interactions.matrix[users].toarray() > 0  # which nobody here takes again
        seen = seen if items is None else np.take_along_axis(seen, items, 1)
        return scores - np.float32(_NEVER_AGAIN) * seen


@documenting_keys
class SequentialHybridRIR(HybridRIR):
    """The hybrid on the split and the candidates of SASRec. It ranks by each row's list alone."""

    type = ModelType.SEQUENTIAL
    keys: ClassVar = {
        key: declared
        for key, declared in HybridRIR.keys.items()
        if key not in ("horizon", *CONFIDENCE_KEYS)
    }
    _read_log = staticmethod(sequential_log)

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self._config, self._held.horizon = config, "next"
        ranks_all = "gauc" in map(str.lower, config["metrics"])
        self._depth = self.n_items if ranks_all else max(_RANKED, *config["topk"])

    def predict(self, interaction: Any) -> torch.Tensor:
        """Scores one item after each list.

        Args:
            interaction: RecBole's batch, with a list and an item in each row.

        Returns:
            A score for each row.
        """
        items = self._rows(interaction[self.ITEM_ID])
        if not self.is_trained:
            return self._tensor(np.zeros(len(items)))
        sessions = sessions_in(self._config, interaction, self.n_items - 1)
        listed = items.clip(0).astype(np.int32)[:, None]
        return self._tensor(HybridRanker(self._held).scores_after_each(sessions, listed)[:, 0])

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        """Scores the best 200 items after each list, or more if `topk` or GAUC needs them.

        Args:
            interaction: RecBole's batch of lists.

        Returns:
            A row of scores for each list. The other items tie below those.
        """
        sessions = sessions_in(self._config, interaction, self.n_items - 1)
        scores = np.zeros((len(sessions.users), self.n_items), np.float32)
        if self.is_trained:
            count = min(self._depth, self.n_items - 1)
            ids, best = HybridRanker(self._held).top_items_after_each(sessions, count, True)
            scores[:] = best[:, -1:] - 1
            np.put_along_axis(scores, ids + 1, best, 1)
        return self._tensor(scores)


class CodesModel(SolverModel):
    """A RecBole model that holds binary codes.

    RecBole sorts scores itself, so they must carry the order of ties and the shortlist.
    """

    _bonus: NDArray | None = None

    def _scores(self, users: NDArray, items: NDArray | None) -> NDArray:
        scores = super()._scores(users, items)
        if not self.is_trained or getattr(self._held, "float_users", False):
            return scores
        if not getattr(self._held, "rerank", 0):
            if self._bonus is None:
                self._bonus = tie_bonus(self.held().state_dict()["item_counts"])
            return scores + (self._bonus if items is None else self._bonus[items])
        return self._below_the_shortlist(scores, users) if items is None else scores

    def restored(self, progress: dict[str, Any] | None) -> None:
        super().restored(progress)
        self._bonus = None

    def advance(self) -> float:
        self._bonus = None
        return super().advance()

    def _below_the_shortlist(self, scores: NDArray, users: NDArray) -> NDArray:
        held, seen = self.held(), self.interactions.matrix[users]
        if self.masked is not None:  # in the test, validation items must not take places either
            rows, items = (np.asarray(places) for places in self.masked)
            seen = csr_matrix((np.ones(len(rows)), (rows, items - 1)), seen.shape)
        shortlist = held.recommend(users, seen, N=min(held.rerank, self.n_items - 1))[0]
        span = scores.max(axis=1, initial=0) - scores.min(axis=1, initial=0)
        drop = np.repeat(span[:, None] + 1, scores.shape[1], axis=1)
        np.put_along_axis(drop, shortlist, 0, axis=1)
        return scores - drop


@documenting_keys
class DPR(CodesModel):
    """Discrete Personalized Ranking: balanced, uncorrelated codes that optimise AUC."""

    kind = codes.DPR
    keys, meanings = _keys(kind), _meanings(kind)


@documenting_keys
class DiscreteRIR(CodesModel):
    """Codes trained with RIR's regulariser, and optionally re-ranked by a float RIR."""

    kind = codes.DiscreteRIR
    keys, meanings = _keys(kind), _meanings(kind)


@documenting_keys
class WRMF(HeldModel):
    """implicit's ALS, since RecBole has no WRMF."""

    meanings = _meanings(rir.RIR) | {"alpha": "Multiplies each interaction's confidence."}
    keys: ClassVar = {
        "embedding_size": (64, whole(1)),
        "alpha": (5.0, number(1e-6, 1e9)),
        "regularization": (30.0, number(0, 1e15)),
        "num_threads": (0, whole(0)),
        "seed": (0, whole(0)),
        **CONFIDENCE_KEYS,
    }

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        matrix = self.interactions.matrix.astype(np.float32)
        weigh: dict[str, Any] = {"binary": np.ones_like, "log": np.log1p, "linear": np.asarray}
        matrix.data = weigh[self.settings["confidence"]](matrix.data)
        # As its fold-in will want them.
        self.interactions = dataclasses.replace(self.interactions, matrix=matrix)
        self._weigh()
        self._epochs = 0

    def build(self) -> Any:
        keys = ("embedding_size", "regularization", "alpha", "num_threads", "seed")
        factors, regularization, alpha, threads, seed = (self.settings[key] for key in keys)
        with single_threaded_blas():
            return AlternatingLeastSquares(
                factors, regularization, alpha, num_threads=threads, random_state=seed
            )

    def advance(self) -> float:
        als = self._held
        with single_threaded_blas():
            if not self._epochs:
                usual, als.iterations = als.iterations, 0
                als.fit(self.interactions.matrix, show_progress=False)  # only draws the start
                als.iterations = usual
            # Its solver directly, since fit would transpose the matrix again each epoch.
            users, items = als.user_factors, als.item_factors
            rest = {"regularization": als.regularization, "num_threads": als.num_threads}
            als.solver(self._by_user, users, items, **rest)
            als.solver(self._by_item, items, users, **rest)
            self._epochs += 1
            return float(calculate_loss(self._by_user, users, items, **rest))

    def progress(self) -> dict[str, Any] | None:
        return {"epochs": self._epochs} if self._epochs else None

    def restored(self, progress: dict[str, Any] | None) -> None:
        self._epochs = progress["epochs"] if progress else 0
        self._held.num_threads = self.settings["num_threads"]
        self._weigh()

    def _weigh(self) -> None:
        self._by_user = self.interactions.matrix * np.float32(self._held.alpha)
        self._by_item = self._by_user.T.tocsr()

"""The models that RecBole can name. Checkpoints name these classes, so they must stay here."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import torch
from implicit.cpu import _als
from implicit.cpu.als import AlternatingLeastSquares
from rir_plugin.adapters.implicit import codes, rir
from scipy.sparse import csr_matrix

from rir_plugin.data.rows import checked_rows
from rir_plugin.kernels.threads import single_threaded_blas
from rir_plugin.solvers.declaration import Rule, number, plain_values, whole

from .base import CONFIDENCE_KEYS, HeldModel

_KEY_OF = {"factors": "embedding_size", "bits": "embedding_size", "random_state": "seed"}


def _keys(kind: Any, **defaults: Any) -> dict[str, tuple[Any, Rule]]:
    """RecBole's keys for a model's declared settings. RecBole runs the epochs and wants a loss."""
    values = plain_values(kind(**defaults))
    keys = {
        _KEY_OF.get(field.name, field.name): (values[field.name], field.metadata["rule"])
        for field in dataclasses.fields(kind)
        if field.name not in ("iterations", "calculate_training_loss")
    }
    return keys | CONFIDENCE_KEYS if "confidence" in keys else keys


class SolverModel(HeldModel):
    kind: ClassVar[Any]

    def __init__(self, config: Any, dataset: Any) -> None:
        super().__init__(config, dataset)
        self._solver: Any = None
        self._progress: dict[str, Any] | None = None
        self._behind = False  # whether the solver has moved on from the held model

    def build(self) -> Any:
        names = {_KEY_OF.get(f.name, f.name): f.name for f in dataclasses.fields(self.kind)}
        return self.kind(**{names[key]: value for key, value in self.settings.items()})

    def advance(self) -> float:
        if self._solver is None:
            self._solver = self._held._start_fit(
                checked_rows(self.interactions.matrix, "the data set")
            )
            if self._progress:
                self._solver.resume(self._progress)
        loss = self._solver.epoch(with_loss=True)
        self._progress, self._behind = self._solver.progress(), True
        return loss

    def held(self) -> Any:
        if self._behind:
            self._held._adopt(self._solver, copy=False)
            self._behind = False
        return self._held

    def progress(self) -> dict[str, Any] | None:
        return self._progress

    def restored(self, progress: dict[str, Any] | None) -> None:
        self._solver, self._progress, self._behind = None, progress, False
        self._held.num_threads = self.settings["num_threads"]


class RIR(SolverModel):
    kind = rir.RIR
    keys = _keys(kind)


class RankALS(SolverModel):
    """Takács and Tikk's model: RIR's square loss without its regulariser or normalisation."""

    kind = rir.RIR
    keys: ClassVar = {
        key: declared
        for key, declared in _keys(kind, normalization="none", regularization_exponent=0).items()
        if key not in ("rir_weight", "loss")
    }

    def build(self) -> Any:
        return dataclasses.replace(super().build(), rir_weight=0)


class CodesModel(SolverModel):
    """Scores from codes are two apart, so a bonus below two carries the tie rule into top-k."""

    _bonus: torch.Tensor

    def embeddings(self) -> tuple[torch.Tensor, torch.Tensor]:
        if self._embeddings is None:
            bonus = np.zeros(self.n_items, np.float32)
            if self.is_trained and not self._reranks:
                order = np.argsort(-self.held()._counts["items"], kind="stable")
                bonus[1 + order] = np.linspace(0.9, -0.9, len(order))
            self._bonus = torch.from_numpy(bonus).to(self.device)
        return super().embeddings()

    def predict(self, interaction: Any) -> torch.Tensor:
        return super().predict(interaction) + self._bonus[interaction[self.ITEM_ID]]

    def full_sort_predict(self, interaction: Any) -> torch.Tensor:
        scores = super().full_sort_predict(interaction).view(-1, self.n_items) + self._bonus
        if self.is_trained and self._reranks:
            self._sink_all_but_shortlist(scores, interaction[self.USER_ID].cpu().numpy() - 1)
        return scores.view(-1)

    @property
    def _reranks(self) -> bool:
        return getattr(self._held, "rerank", 0) > 0

    def _sink_all_but_shortlist(self, scores: torch.Tensor, users: np.ndarray) -> None:
        held, users = self.held(), np.maximum(users, 0)
        count = min(held.rerank, self.n_items - 1)
        seen = self.interactions.matrix[users]
        if self.masked is not None:  # in the test, validation items must not take places either
            rows, items = (np.asarray(places) for places in self.masked)
            seen = csr_matrix((np.ones(len(rows)), (rows, items - 1)), seen.shape)
        shortlist = held.recommend(users, seen, N=count)[0]
        drop = (scores.amax(1, keepdim=True) - scores.amin(1, keepdim=True) + 1).expand_as(scores)
        scores -= drop.scatter(1, torch.from_numpy(shortlist + 1).to(self.device, torch.long), 0)


class DPR(CodesModel):
    kind = codes.DPR
    keys = _keys(kind)


class DiscreteRIR(CodesModel):
    kind = codes.DiscreteRIR
    keys = _keys(kind)


class WRMF(HeldModel):
    """implicit's ALS, since RecBole has no WRMF."""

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
        self.interactions = dataclasses.replace(
            self.interactions, matrix=matrix
        )  # as its fold-in will want them
        self._by_user = matrix * np.float32(self.settings["alpha"])
        self._by_item = self._by_user.T.tocsr()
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
            return float(_als.calculate_loss(self._by_user, users, items, **rest))

    def progress(self) -> dict[str, Any] | None:
        return {"epochs": self._epochs} if self._epochs else None

    def restored(self, progress: dict[str, Any] | None) -> None:
        self._epochs = progress["epochs"] if progress else 0

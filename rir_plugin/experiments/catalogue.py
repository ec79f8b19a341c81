"""The models that experiments can name, and the ranges in which each is tuned."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking

from ..arrays.rows import Rows
from ..data.dataset import Dataset
from ..hybrid.model import HybridRIR
from ..models.base import Model
from ..models.codes.models import DPR, DiscreteRIR
from ..models.rir import RIR
from ..settings import FLOAT_TYPE, SEED, Range, Settings, from_values, number, whole
from ..solvers.codes.start import discrete_rir_problem, dpr_problem, float_settings
from ..solvers.problem import Problem
from ..solvers.settings import RANK_ALS
from ..training.recipe import calls_for_hybrid
from .baselines.best_sellers import BestSellers
from .baselines.dcf import DCF
from .baselines.likeness import Likeness
from .baselines.orders import CoOccurrence
from .baselines.popularity import Popularity
from .baselines.pph import PPH
from .baselines.sessions import SequentialRules, SessionNeighbours
from .baselines.shop import BuyAgain, ItemNeighbours
from .baselines.sql_rank import SQLRank

Params = dict[str, Any]
_PEER_RULES = {
    "factors": whole(1, 65_536),
    "iterations": whole(1),
    "dtype": FLOAT_TYPE,
    "num_threads": whole(0, 1024),
    "random_state": SEED,
}


@dataclass(frozen=True)
class Family:
    """A model that a command can name: its class, its fixed settings, and how it is tuned."""

    label: str
    kind: type
    fixed: Params = field(default_factory=dict)
    ranges: dict[str, Range] = field(default_factory=dict)  # for a class that declares none
    most_epochs: int = 0  # in a tuning trial
    # The values of its "auto" settings on given data, which their ranges multiply.
    units: Callable[[Rows, Any], Params] = lambda rows, model: {}
    includes_seen: bool = False  # so it is tuned on lists that may have them

    @property
    def is_baseline(self) -> bool:
        return not issubclass(self.kind, Model)

    def takes(self, setting: str) -> bool:
        return setting in inspect.signature(self.kind).parameters

    def build(self, params: Params) -> Any:
        params = self.fixed | params
        if issubclass(self.kind, Settings):
            return from_values(self.kind, params)
        for name, value in params.items():
            if not self.takes(name):
                raise ValueError(f"{self.label} has no setting {name!r}")
            # implicit checks none of its own.
            if name in _PEER_RULES:
                _PEER_RULES[name].validate(name, value)
            elif name in self.ranges:
                number(0, 1e15).validate(name, value)
        return self.kind(**params)

    def tuning_ranges(self) -> dict[str, Range]:
        if not issubclass(self.kind, Settings):
            return self.ranges
        return {f.name: f.metadata["tuned"] for f in fields(self.kind) if f.metadata["tuned"]}


def _rir_units(rows: Rows, model: RIR) -> Params:
    objective = Problem.from_settings(rows, model).objective
    return {"rir_weight": objective.rir_weight, "regularization": objective.user_regularization}


def _dpr_units(rows: Rows, model: DPR) -> Params:
    objective = dpr_problem(rows, model).objective
    return {name: getattr(objective, name) / len(rows) for name in ("user_balance", "item_balance")}


def _discrete_rir_units(rows: Rows, model: DiscreteRIR) -> Params:
    if model.float_users:
        return {
            "rir_weight": Problem.from_settings(rows, float_settings(model)).objective.rir_weight
        }
    objective = discrete_rir_problem(rows, model).objective
    return {"rir_weight": objective.rir_weight, "margin": objective.margin}


FAMILIES = {
    "rir": Family("RIR", RIR, most_epochs=16, units=_rir_units),
    "rir-logit": Family("RIR logit", RIR, {"loss": "logit"}, most_epochs=50, units=_rir_units),
    "rir-weighted": Family(
        "RIR weighted", RIR, {"confidence": "log"}, most_epochs=16, units=_rir_units
    ),
    "hybrid": Family("HybridRIR", HybridRIR, most_epochs=6, units=_rir_units),
    "dpr": Family("DPR", DPR, most_epochs=6, units=_dpr_units),
    "discrete-rir": Family("DiscreteRIR", DiscreteRIR, most_epochs=4, units=_discrete_rir_units),
    "discrete-rir-rerank": Family(
        "DiscreteRIR re-ranked",
        DiscreteRIR,
        {"rerank": 200},
        most_epochs=4,
        units=_discrete_rir_units,
    ),
    "discrete-rir-float-users": Family(
        "DiscreteRIR float users",
        DiscreteRIR,
        {"float_users": True},
        most_epochs=4,
        units=_discrete_rir_units,
    ),
    "als": Family(
        "implicit ALS (WRMF)",
        AlternatingLeastSquares,
        ranges={
            "alpha": Range(0.5, 200, 10, log=True),
            "regularization": Range(0.1, 500, 30, log=True),
        },
        most_epochs=16,
    ),
    "bpr": Family(
        "implicit BPR",
        BayesianPersonalizedRanking,
        ranges={
            "learning_rate": Range(0.003, 0.2, 0.05, log=True),
            "regularization": Range(1e-4, 0.05, 0.005, log=True),
        },
        most_epochs=256,
    ),
    "rankals": Family("RankALS", RIR, RANK_ALS, most_epochs=16, units=_rir_units),
    "sql-rank": Family("SQL-Rank", SQLRank, most_epochs=64),
    "dcf": Family("DCF", DCF, most_epochs=4),
    "pph": Family("PPH", PPH, most_epochs=48),
    "best-sellers": Family("best-sellers", BestSellers, most_epochs=1),
    "buy-again": Family("buy again", BuyAgain, most_epochs=1, includes_seen=True),
    "neighbours": Family("item neighbours", ItemNeighbours, most_epochs=1),
    "co-occurrence": Family("co-occurrence", CoOccurrence, most_epochs=1),
    "sequential-rules": Family("sequential rules", SequentialRules, most_epochs=1),
    "session-knn": Family("session kNN", SessionNeighbours, most_epochs=1),
    "tf-idf": Family("TF-IDF likeness", Likeness),
    "popularity": Family("popularity", Popularity),
}


def family(name: str) -> Family:
    if name not in FAMILIES:
        raise ValueError(f"there is no model {name!r}; choose from {', '.join(FAMILIES)}")
    return FAMILIES[name]


def usual_model(dataset: Dataset, split: str | None) -> str:
    """The name of the default model. A split of the pairs leaves a hybrid no events to use."""
    has_events = split not in ("random", "leave-one-out")
    return "hybrid" if has_events and calls_for_hybrid(dataset.events, False) else "rir"


def family_of(kind: type, params: Params) -> str:
    """The name of the family of that class which fixes most of these settings, and no others."""
    names = [
        name
        for name, candidate in FAMILIES.items()
        if candidate.kind is kind and candidate.fixed.items() <= params.items()
    ]
    if not names:
        raise ValueError(f"a {kind.__name__} can't be tuned; give a model, such as RIR()")
    return max(names, key=lambda name: len(FAMILIES[name].fixed))

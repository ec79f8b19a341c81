"""What a fit leaves behind, and its plain form (docs/reference/files.md)."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays.bits import Unpacking, pack
from ..arrays.patched import Matrix, Patched
from ..arrays.state import State, checked_array
from ..kernels.arguments import Statistic
from ..settings import plain_values
from ..solvers.codes.discrete import DiscreteSolver
from ..solvers.codes.scaled import ScaledSolver
from ..solvers.objective import Objective
from ..solvers.settings import MOST_BITS, RIRSettings
from ..solvers.square import SquareSolver
from .implicit_base import ModelFitError
from .space import NOT_FITTED, SIDES, Cache, Side

_FLOATS = "floats_"  # before the names of the float arrays of a model that re-ranks


class FoldInFacts(NamedTuple):
    """What fold-in needs from training, besides the factors."""

    objective: Objective
    user_statistics: Matrix  # [users, 4]: the item step's view of each user
    item_counts: NDArray[np.int64]

    def with_users(self, kept: NDArray, item_counts: NDArray) -> "FoldInFacts":
        statistics = np.asarray(self.user_statistics)[kept]
        return FoldInFacts(self.objective, statistics, item_counts.astype(np.int64))


@dataclass(frozen=True, eq=False)
class FloatState:
    """The factors of a float model, with what fold-in needs.

    Users may assign the factors, as in implicit, so they are checked on first use.
    """

    user_factors: Matrix | None = None
    item_factors: Matrix | None = None
    facts: FoldInFacts | None = None
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def from_solver(cls, solver: SquareSolver, copy: bool) -> "FloatState":
        # A user's statistics come from its scores, and the items' Gram matrix was finite.
        if np.isnan(solver.statistics).any():
            raise ModelFitError("NaN encountered in factors")
        take = np.array if copy else np.ascontiguousarray
        sides = solver.user_factors, solver.item_factors
        users, items = (take(factors[:, : solver.factors]) for factors in sides)
        problem = solver.problem
        facts = FoldInFacts(problem.objective, take(solver.statistics), problem.item_counts.copy())
        return cls(users, items, facts)

    def assigned(self, side: Side) -> NDArray | None:
        held = self.user_factors if side == "user" else self.item_factors
        return np.asarray(held) if isinstance(held, Patched) else held

    def rows(self, side: Side, dtype: DTypeLike = np.float32) -> Matrix:
        """One side's factors, in a form that is only for reading some of them."""
        held = self.user_factors if side == "user" else self.item_factors
        return held if isinstance(held, Patched) else self.factors(side, dtype)

    def assigning(self, side: Side, factors: Matrix | None) -> "FloatState":
        if side == "user":
            return replace(self, user_factors=factors, cache=self.cache.without(side))
        return replace(self, item_factors=factors, cache=self.cache.without(side))

    def factors(self, side: Side, dtype: DTypeLike = np.float32) -> NDArray:
        """One side's factors, safe for a kernel: in the fit's type or else in `dtype`."""

        def check() -> NDArray:
            if self.assigned(side) is None:
                dropped = f"{side}_factors has been set to None, but this needs them"
                raise ValueError(NOT_FITTED if self.facts is None else dropped)
            factors = np.asarray(self.assigned(side))
            has_no_users = side == "user" and self.facts and not len(self.facts.user_statistics)
            if (
                factors.ndim != 2
                or not (factors.size or has_no_users)
                or not np.isfinite(factors).all()
            ):
                raise ValueError(f"{side}_factors must be a matrix of finite numbers")
            fitted = dtype if self.facts is None else self.facts.user_statistics.dtype
            return np.ascontiguousarray(factors, fitted)

        return self.cache.get("factors", (side,), check)

    def facts_for(self, side: Side) -> FoldInFacts:
        """What fold-in needs, which must still match that side's factors."""
        if self.facts is None:
            raise ValueError(NOT_FITTED)
        fitted = self.facts.user_statistics if side == "user" else self.facts.item_counts
        if len(fitted) != len(self.rows(side)):
            raise ValueError(f"{side}_factors no longer has the rows that were fitted; fit again")
        return self.facts

    def with_users(self, kept: NDArray, item_counts: NDArray) -> "FloatState":
        users, facts = np.asarray(self.assigned("user"))[kept], self.facts
        return FloatState(
            users, self.assigned("item"), facts and facts.with_users(kept, item_counts)
        )

    def serialised(self, dtype: DTypeLike) -> State:
        state: State = {"objective": self.facts and self.facts.objective.serialised()}
        if self.user_factors is not None or self.item_factors is not None:
            state |= {f"{side}_factors": self.factors(side, dtype) for side in SIDES}
        if self.facts:
            state["user_terms"] = np.asarray(self.facts_for("user").user_statistics)
            state["item_counts"] = self.facts_for("item").item_counts
        return state

    @classmethod
    def from_serialised(cls, state: State) -> "FloatState | None":
        objective = _objective_in(state)
        if objective is None and "user_factors" not in state:
            return None
        is_double = getattr(state.get("user_factors"), "dtype", None) == np.float64
        dtype = np.float64 if is_double else np.float32
        # A hybrid from Spark may have none of its users.
        has_no_users = objective and np.shape(state.get("user_factors", ()))[:1] == (0,)
        users = checked_array(state, "user_factors", dtype, 0 if has_no_users else None, None)
        items = checked_array(state, "item_factors", dtype, None, users.shape[1])
        if objective is None:
            return cls(users, items)
        statistics = checked_array(state, "user_terms", dtype, len(users), len(Statistic))
        counts = checked_array(state, "item_counts", np.int64, len(items))
        return cls(users, items, FoldInFacts(objective, statistics, counts))


@dataclass(frozen=True, eq=False)
class CodeState:
    """The packed codes of a fitted model, with any floats for re-ranking."""

    objective: Objective
    bits: int
    codes: dict[Side, NDArray[np.uint8]]
    counts: dict[Side, NDArray[np.int32]]  # of interactions, which settle ties
    score_sums: NDArray[np.float32]  # of each user over its items, to fold in items with
    floats: FloatState | None = None  # to re-rank with
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def from_solver(cls, solver: DiscreteSolver, copy: bool) -> "CodeState":
        problem, bits = solver.problem, solver.bits
        return cls(
            problem.objective,
            bits,
            {"user": pack(solver.user_codes, bits), "item": pack(solver.item_codes, bits)},
            {
                "user": problem.users.rows.counts.astype(np.int32),
                "item": problem.item_counts.astype(np.int32),
            },
            solver.score_sums.astype(np.float32),
            FloatState.from_solver(solver.floats, copy) if solver.floats else None,
        )

    def with_users(self, kept: NDArray, item_counts: NDArray) -> "CodeState":
        return CodeState(
            self.objective,
            self.bits,
            {"user": self.codes["user"][kept], "item": self.codes["item"]},
            {"user": self.counts["user"][kept], "item": item_counts.astype(np.int32)},
            self.score_sums[kept],
            self.floats and self.floats.with_users(kept, item_counts),
        )

    def serialised(self) -> State:
        state: State = {
            "objective": self.objective.serialised(),
            "bits": np.array(self.bits, np.int32),
        }
        state |= {f"{side}_codes": self.codes[side] for side in SIDES}
        state |= {f"{side}_counts": self.counts[side] for side in SIDES}
        state["score_sums"] = self.score_sums
        if self.floats:
            arrays = self.floats.serialised(np.float32)
            settings = plain_values(RIRSettings(self.bits))
            state["floats"] = {"settings": settings, "objective": arrays.pop("objective")}
            state |= {_FLOATS + name: array for name, array in arrays.items()}
        return state

    @classmethod
    def from_serialised(cls, state: State) -> "CodeState | None":
        if (objective := _objective_in(state)) is None:
            return None
        bits = int(checked_array(state, "bits", np.int32).item())
        if not 1 <= bits <= MOST_BITS:
            raise ValueError(f"the model file is damaged: it claims {bits} bits")
        codes = {
            s: checked_array(state, f"{s}_codes", np.uint8, None, -(-bits // 8)) for s in SIDES
        }
        counts = {s: checked_array(state, f"{s}_counts", np.int32, len(codes[s])) for s in SIDES}
        score_sums = checked_array(state, "score_sums", np.float32, len(codes["user"]))
        floats = None
        if "floats" in state:
            arrays = {k.removeprefix(_FLOATS): a for k, a in state.items() if k.startswith(_FLOATS)}
            header = state["floats"] if isinstance(state["floats"], dict) else {}
            floats = FloatState.from_serialised(arrays | header)
            if not floats or any(len(floats.factors(s)) != len(codes[s]) for s in SIDES):
                raise ValueError("the model file is damaged: its floats and codes differ in number")
        return cls(objective, bits, codes, counts, score_sums, floats)


@dataclass(frozen=True, eq=False)
class ScaledState:
    """The float users and the scaled item codes of a fitted model."""

    users: NDArray[np.float32]
    items: Unpacking  # with scales
    facts: FoldInFacts
    cache: Cache = field(default_factory=Cache)

    @classmethod
    def from_solver(cls, solver: ScaledSolver) -> "ScaledState":
        (users, statistics), problem = solver.users(), solver.problem
        facts = FoldInFacts(problem.objective, statistics, problem.item_counts.copy())
        return cls(users, solver.items(), facts)

    def with_users(self, kept: NDArray, item_counts: NDArray) -> "ScaledState":
        users = np.asarray(self.users)[kept]
        return ScaledState(users, self.items, self.facts.with_users(kept, item_counts))

    def serialised(self) -> State:
        return {
            "objective": self.facts.objective.serialised(),
            "user_factors": self.users,
            "user_terms": np.asarray(self.facts.user_statistics),
            "item_codes": self.items.codes,
            "item_scales": self.items.scales,
            "item_counts": self.facts.item_counts,
        }

    @classmethod
    def from_serialised(cls, state: State) -> "ScaledState | None":
        if (objective := _objective_in(state)) is None:
            return None
        users = checked_array(state, "user_factors", np.float32, None, None)
        bits = users.shape[1]
        codes = checked_array(state, "item_codes", np.uint8, None, -(-bits // 8))
        scales = checked_array(state, "item_scales", np.float32, len(codes))
        if bits > MOST_BITS or (scales < 0).any():
            raise ValueError("the model file is damaged: a scale is negative, or bits too many")
        statistics = checked_array(state, "user_terms", np.float32, len(users), len(Statistic))
        counts = checked_array(state, "item_counts", np.int64, len(codes))
        return cls(
            users, Unpacking(codes, bits, scales), FoldInFacts(objective, statistics, counts)
        )


def _objective_in(state: State) -> Objective | None:
    try:
        return None if state["objective"] is None else Objective.checked(state["objective"])
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the model file's header is damaged: {error}") from None

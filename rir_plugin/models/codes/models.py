"""The two models that learn binary codes."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays.rows import Rows
from ...settings import documenting, whole
from ...solvers.codes.discrete import DiscreteSolver
from ...solvers.codes.scaled import ScaledSolver
from ...solvers.codes.start import start_discrete_rir, start_dpr
from ...solvers.settings import DiscreteRIRSettings, DPRSettings
from ..float_space import FloatSpace
from ..space import Space, read_only
from ..states import ScaledState
from .base import CodeModel
from .binary_space import RerankedSpace

_DEPTH = whole(0)
_FEW = 100  # rows, of which a share says little


@documenting(DPRSettings)
@dataclass(eq=False)
class DPR(CodeModel, DPRSettings):
    """Discrete Personalized Ranking: balanced, uncorrelated codes that optimise AUC.

    Args:
        {settings}

    Raises:
        ValueError: If a setting is not valid.

    Examples:
        >>> import scipy.sparse
        >>> model = DPR(bits=16, random_state=0)
        >>> model.fit(scipy.sparse.random(50, 30, 0.2, "csr"), show_progress=False)
        >>> model.item_codes.shape
        (30, 2)
    """

    saved_as = "DPR"

    def _solver(self, rows: Rows) -> DiscreteSolver:
        _warn_if_thin(rows)
        return start_dpr(rows, self, self._warm_start())


def _warn_if_thin(rows: Rows) -> None:
    """Warns of thin data, where a rare item's code copies its users' and outranks a hit."""
    for side, counts in (("users", rows.counts), ("items", rows.column_counts())):
        active = counts[counts > 0]
        if len(active) >= _FEW and (share := np.mean(active <= 2)) > 0.5:
            warnings.warn(
                f"{share:.0%} of the {side} have only one or two interactions. On such data DPR "
                "recommends rare items, and can lose to popularity; DiscreteRIR does far better",
                stacklevel=5,
            )
            return


@documenting(DiscreteRIRSettings)
@dataclass(eq=False)
class DiscreteRIR(CodeModel, DiscreteRIRSettings):
    """Codes trained with RIR's regulariser, and optionally re-ranked by a float RIR.

    With `float_users`, a score is an item's scale times the dot product of the user's floats and
    the item's signs. After a fit with `rerank` above 0 it can be set to any other value, 0
    included.

    Args:
        {settings}

    Raises:
        ValueError: If a setting is not valid.

    Examples:
        >>> import scipy.sparse
        >>> user_items = scipy.sparse.random(50, 30, 0.2, "csr")
        >>> model = DiscreteRIR(bits=16, rerank=20, random_state=0)
        >>> model.fit(user_items, show_progress=False)
        >>> model.recommend([0, 1], user_items[:2], N=3)[0].shape
        (2, 3)
    """

    saved_as = "DiscreteRIR"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_together()

    @property
    def item_scales(self) -> NDArray[np.float32] | None:
        """Read-only, one for each item, after a fit with `float_users`; else None."""
        return read_only(self._state.items.scales if isinstance(self._state, ScaledState) else None)

    def _check_together(self) -> None:
        if self.float_users and (self.rerank or self.margin != "auto"):
            raise ValueError("rerank and margin are for binary users; drop them, or float_users")

    def _solver(self, rows: Rows) -> DiscreteSolver | ScaledSolver:
        self._check_together()
        if self.float_users:
            state = self._state
            if isinstance(state, ScaledState) and state.items.bits == self.bits:
                return ScaledSolver(rows, self, (state.users, state.items[:]))
            return ScaledSolver(rows, self)
        return start_discrete_rir(rows, self, self._warm_start())

    def _space(self) -> Space[Any]:
        if isinstance(self._state, ScaledState):
            self._check_together()
            return super()._space()
        codes, depth = self._code_space(), _DEPTH.validate("rerank", self.rerank)
        if not depth:
            return codes
        if codes.state.floats is None:
            raise ValueError("the model was fitted with rerank=0, so has no floats; fit it again")
        return RerankedSpace(
            codes, FloatSpace(codes.state.floats, np.float32, codes.threads), depth
        )

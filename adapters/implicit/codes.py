"""The two models that learn binary codes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rir_plugin.data.archive import Archive
from rir_plugin.data.rows import Rows
from rir_plugin.search.floats import rerank
from rir_plugin.solvers.code_start import start_discrete_rir, start_dpr
from rir_plugin.solvers.declaration import whole
from rir_plugin.solvers.discrete import DiscreteSolver
from rir_plugin.solvers.settings import DiscreteRIRSettings, DPRSettings

from .base import Side
from .code_model import Coded, CodeModel
from .results import Ranking
from .rir import RIR

_FLOATS = "floats_"  # before the names of the float model's arrays in a file


@dataclass(eq=False)
class DPR(CodeModel, DPRSettings):
    """Discrete Personalized Ranking: balanced, uncorrelated codes that optimise AUC.

    The arguments are listed in docs/settings.md.
    """

    _saved_as = "DPR"

    def _start(self, rows: Rows) -> DiscreteSolver:
        return start_dpr(rows, self, self._warm_start())


@dataclass(eq=False)
class DiscreteRIR(CodeModel, DiscreteRIRSettings):
    """Codes trained with RIR's regulariser, and optionally re-ranked by a float RIR.

    The arguments are listed in docs/settings.md. After a fit with `rerank` above 0 it can be set
    to any other value, 0 included.
    """

    _saved_as = "DiscreteRIR"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._floats: RIR | None = None

    def _start(self, rows: Rows) -> DiscreteSolver:
        return start_discrete_rir(rows, self, self._warm_start())

    def _adopt(self, solver: DiscreteSolver, copy: bool) -> None:
        self._floats = None
        if solver.floats is not None:
            self._floats = RIR(solver.bits)
            self._floats._adopt(solver.floats, copy)
        super()._adopt(solver, copy)

    @property
    def _reranker(self) -> RIR | None:
        if not whole(0).check("rerank", self.rerank):
            return None
        if self._floats is None:
            raise ValueError("the model was fitted with rerank=0, so has no floats; fit it again")
        self._floats.num_threads = self.num_threads
        return self._floats

    def _stored(self, side: Side, ids: Any) -> Coded:
        floats = self._reranker
        return Coded(self._codes[side][ids], floats and floats._stored(side, ids))

    def _fold_in(self, side: Side, rows: Rows) -> Coded:
        floats = self._reranker
        return Coded(super()._fold_in(side, rows).codes, floats and floats._fold_in(side, rows))

    def _as_factors(self, vectors: Coded) -> NDArray:
        return super()._as_factors(vectors) if vectors.floats is None else vectors.floats

    def _store_users(self, ids: NDArray[np.int32], rows: Rows) -> None:
        if self._floats is not None:
            self._floats._store_users(ids, rows)
        super()._store_users(ids, rows)

    def _store_items(self, ids: NDArray[np.int32], rows: Rows) -> None:
        if self._floats is not None:
            self._floats._store_items(ids, rows)
        super()._store_items(ids, rows)

    def _shortlist(self, side: Side, count: int) -> int:
        return min(max(count, self.rerank), self._count(side))

    def _best_items(
        self, queries: Coded, count: int, seen: Rows | None, candidates: NDArray[np.int32] | None
    ) -> Ranking:
        ids, scores = super()._best_items(
            queries, self._shortlist("items", count), seen, candidates
        )
        if (floats := self._reranker) is None:
            return ids, scores
        return rerank(queries.floats, floats._factors("items"), ids, count, self._threads)

    def _nearest(
        self, side: Side, queries: Coded, count: int, candidates: NDArray[np.int32] | None
    ) -> Ranking:
        ids, scores = super()._nearest(side, queries, self._shortlist(side, count), candidates)
        if (floats := self._reranker) is None:
            return ids, scores
        cosines = floats._cosines(side)
        directions = cosines.direction(queries.floats)
        return rerank(directions, cosines.directions, ids, count, self._threads)

    def _item_similarities(self, first: Coded, second: Coded) -> NDArray:
        if (floats := self._reranker) is None:
            return super()._item_similarities(first, second)
        return floats._item_similarities(first.floats, second.floats)

    def _to_archive(self) -> Archive:
        archive = super()._to_archive()
        if self._floats is not None:
            floats = self._floats._to_archive()
            archive.header["floats"] = floats.header
            archive.arrays |= {_FLOATS + name: array for name, array in floats.arrays.items()}
        return archive

    def _restore(self, archive: Archive) -> None:
        super()._restore(archive)
        if "floats" not in archive.header:
            return
        arrays = {k.removeprefix(_FLOATS): a for k, a in archive.arrays.items() if _FLOATS in k}
        inner = replace(archive, model_class="RIR", header=archive.header["floats"], arrays=arrays)
        self._floats = RIR._from_archive(inner)
        if any(self._floats._count(side) != self._count(side) for side in self._codes):
            raise ValueError("the model file is damaged: its floats and codes differ in number")

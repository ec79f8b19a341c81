"""Float users against items that are a scale times signs (docs/method.md)."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ... import kernels
from ...arrays.bits import Unpacking, pack
from ...arrays.rows import Rows, checked_rows
from ...runtime.threads import row_blocks, run
from ...search.floats import DotIndex
from ...search.index import Filter
from .. import steps
from ..basis import moments, padded_copy
from ..fold_in import UserFoldIn
from ..settings import DiscreteRIRSettings
from ..square import SquareSolver
from ..start import start_solver
from .balance import rotate_onto, rotate_to_corners
from .start import FLOAT_EPOCHS, float_settings

_LIST = 30  # the items at the top of a user's list, whose scores must be right for that user
_MOST_SAMPLED = 30_000  # users whose lists are made
_SWEEPS = 16
_RIDGE = 0.1  # of the Gram matrix's mean diagonal, for directions that no user has


class SampledUsers:
    """A sample of users, by whose scores an error in an item's code is weighed."""

    def __init__(self, user_factors: NDArray, item_count: int, threads: int) -> None:
        self.bits, self.factors = user_factors.shape[1], padded_copy(user_factors, np.float32)
        lengths = np.linalg.norm(self.factors, axis=1, keepdims=True)
        self.factors /= np.where(lengths > 0, lengths, 1)
        # All of them together weigh as much as those who list an average item.
        share = min(_LIST / item_count, 1) * min(_MOST_SAMPLED / len(lengths), 1)
        gram = moments(self.factors, None, None, threads).gram * share
        gram[np.diag_indices(self.bits)] += _RIDGE * np.trace(gram) / self.bits
        self.gram = gram.astype(np.float32)

    def fit(self, signs: NDArray, floats: NDArray, audiences: Rows, threads: int) -> NDArray:
        """Flips the padded signs in place, and returns their scales."""
        scales = np.empty(len(signs), np.float32)

        def flip(block: slice) -> None:
            rows = signs[block], scales[block], floats[block], audiences.block(block)
            kernels.scaled.flip_items(*rows, self.factors, self.gram, self.bits, _SWEEPS)

        run(flip, row_blocks(audiences.indptr, threads), threads)
        return scales


def signs_of(floats: NDArray, bits: int) -> NDArray[np.float32]:
    return padded_copy(np.where(floats[:, :bits] < 0, np.float32(-1), np.float32(1)), np.float32)


class ScaledSolver:
    """The solver for float users and scaled item codes."""

    def __init__(
        self, rows: Rows, settings: DiscreteRIRSettings, warm: Sequence[NDArray] = ()
    ) -> None:
        """`warm` has the users' and the items' factors of an earlier fit."""
        self._rows, self._settings, self._warm = rows, copy.copy(settings), warm
        self.epochs = 0

    def _start(self) -> None:
        rows, settings = self._rows, self._settings
        floats = replace(float_settings(settings), rir_weight=settings.rir_weight)
        warm, self._warm = self._warm, ()
        start = start_solver(rows, floats, *warm)
        for _ in range(FLOAT_EPOCHS):
            start.epoch()
        self.problem, self.bits, self.threads = start.problem, settings.bits, start.threads
        self.floats, self.user_factors = start.item_factors, start.user_factors
        self.floats -= self.floats.mean(axis=0, dtype=np.float64).astype(np.float32)
        generator = np.random.default_rng(settings.random_state)
        earlier_items = warm[1][: rows.columns] if warm and warm[1][: rows.columns].any() else None
        if earlier_items is None:
            rotate_to_corners([self.user_factors, self.floats], self.bits, generator, self.threads)
        else:  # the earlier codes were fitted in a good rotation, which a random one would lose
            rotate_onto([self.floats, self.user_factors], earlier_items, self.threads)

        chosen = np.sort(generator.permutation(len(rows))[:_MOST_SAMPLED])
        self._seen = rows.take(chosen)
        self._sampled = SampledUsers(
            self.user_factors[chosen, : self.bits], rows.columns, self.threads
        )
        self._listed = csr_matrix((len(chosen), rows.columns), dtype=bool)
        self.signs, self.scales = (
            signs_of(self.floats, self.bits),
            np.ones(rows.columns, np.float32),
        )

    def run(self, iterations: int, with_loss: bool) -> Iterator[float | None]:
        while self.epochs < iterations:
            yield self.epoch(with_loss=with_loss)

    def epoch(self, with_loss: bool = False) -> float | None:
        """Refits the codes to the users' lists: first the floats', then the codes' too."""
        if not self.epochs:
            self._start()
        items = self.signs * self.scales[:, None] if self.epochs else self.floats
        count, seen = min(_LIST, len(items)), Filter(excluded=self._seen)
        ids, _ = DotIndex(items).search(self._sampled.factors, count, seen, self.threads)
        users, places = np.nonzero(ids >= 0)
        entries = np.ones(len(users), bool), (users, ids[users, places])
        self._listed += csr_matrix(entries, self._listed.shape)
        audiences = checked_rows(self._listed.T, "the lists")
        self.scales = self._sampled.fit(self.signs, self.floats, audiences, self.threads)
        self.epochs += 1
        return self.objective() if with_loss else None

    def progress(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def resume(self, progress: dict[str, Any]) -> None:
        """Runs those epochs again, since a model does not keep the float items."""
        self._warm = ()
        while self.epochs < progress["epochs"]:
            self.epoch()

    def items(self) -> Unpacking:
        return Unpacking(pack(self.signs, self.bits), self.bits, self.scales)

    def users(self) -> tuple[NDArray, NDArray]:
        """The users' factors and statistics, solved against the codes as in fold-in."""
        objective, counts = self.problem.objective, self.problem.item_counts
        return UserFoldIn(objective, self.items(), counts, self.threads).solve(
            self._rows, self.threads
        )

    def objective(self) -> float:
        """RIR's objective, for the codes and their users."""
        sides = (padded_copy(f, np.float32) for f in (self.users()[0], self.items()[:]))
        floats = SquareSolver(
            self.problem, next(sides), next(sides), self.bits, steps.STAY, self.threads
        )
        return floats.user_step(steps.STAY, with_loss=True) or 0.0

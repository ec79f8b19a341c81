"""What models with binary codes share."""

import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rir_plugin.data.archive import Archive
from rir_plugin.data.bits import Unpacking, pack, unpack
from rir_plugin.data.rows import Rows
from rir_plugin.search.hamming import Scanner
from rir_plugin.solvers.code_fold_in import ItemCoder, UserCoder
from rir_plugin.solvers.code_start import Signs
from rir_plugin.solvers.discrete import DiscreteSolver
from rir_plugin.solvers.start import memory_to_fit

from . import arguments
from .base import Model, Side
from .results import Ranking, grown


class Coded(NamedTuple):
    """Some users or items."""

    codes: NDArray[np.uint8]
    floats: Any = None  # their factors, in a model that re-ranks


class CodeModel(Model):
    """A score is the number of equal bits less the number of different ones."""

    bits: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fitted_bits = 0
        self._codes: dict[Side, NDArray[np.uint8]] = {}
        self._counts: dict[Side, NDArray[np.int32]] = {}  # of interactions, which settle ties
        self._score_sums: Any = None  # of each user over its items, to fold in items with

    @property
    def user_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each user; None before a fit."""
        return self._read_only("users")

    @property
    def item_codes(self) -> NDArray[np.uint8] | None:
        """Packed and read-only, a row for each item; None before a fit."""
        return self._read_only("items")

    @property
    def user_factors(self) -> NDArray | None:
        """Floats whose dot products with `item_factors` are the scores, made on each access."""
        return self._as_factors(self._stored("users", slice(None))) if self._codes else None

    @property
    def item_factors(self) -> NDArray | None:
        return self._as_factors(self._stored("items", slice(None))) if self._codes else None

    def encode_users(self, user_items: Any) -> NDArray[np.uint8]:
        """Packed codes for these histories, to search another index of `item_codes` with."""
        rows = arguments.converted_rows(user_items, "user_items")
        rows = arguments.fitted_to(rows, "user_items", len(rows), self._count("items"))
        return self._user_coder().solve(rows, self._threads)[0]

    def _with_random_ties(self, seed: int) -> "CodeModel":
        """For measuring what the codes alone know, without the popularity in the tie rule."""
        model, codes = copy.copy(self), self._codes["items"]
        priority = np.random.default_rng(seed).permutation(len(codes))
        model._cache = {"index of items": Scanner(codes, priority)}
        return model

    def _read_only(self, side: Side) -> NDArray[np.uint8] | None:
        if not self._codes:
            return None
        view = self._codes[side].view()
        view.flags.writeable = False  # the search index would not notice a change
        return view

    def _memory_to_fit(self, rows: Rows) -> float:
        return memory_to_fit(rows, self.bits, 4, copies=4)

    def _warm_start(self) -> Signs | None:
        if self._fitted_bits != self.bits:
            return None
        return Signs(
            unpack(self._codes["users"], self.bits), unpack(self._codes["items"], self.bits)
        )

    def _adopt(self, solver: DiscreteSolver, copy: bool) -> None:
        problem, bits = solver.problem, solver.bits
        self._codes = {
            "users": pack(solver.user_codes, bits),
            "items": pack(solver.item_codes, bits),
        }
        self._counts = {
            "users": problem.users.rows.counts.astype(np.int32),
            "items": problem.item_counts.astype(np.int32),
        }
        self._score_sums = solver.score_sums.astype(np.float32)
        self._objective, self._fitted_bits, self._cache = problem.objective, bits, {}

    def _count(self, side: Side) -> int:
        self._fitted_objective()
        return len(self._codes[side])

    def _active(self, side: Side) -> NDArray[np.bool_]:
        return self._counts[side] > 0

    def _stored(self, side: Side, ids: Any) -> Coded:
        return Coded(self._codes[side][ids])

    def _as_factors(self, vectors: Coded) -> NDArray:
        return unpack(vectors.codes, self._fitted_bits)

    def _signs(self, side: Side) -> Unpacking:
        return Unpacking(self._codes[side], self._fitted_bits)

    def _user_coder(self) -> UserCoder:
        return self._cached(
            "fold-in against items",
            lambda: UserCoder(self._fitted_objective(), self._signs("items"), self._threads),
        )

    def _fold_in(self, side: Side, rows: Rows) -> Coded:
        if side == "users":
            return Coded(self._user_coder().solve(rows, self._threads)[0])
        return Coded(self._item_coder().solve(rows, self._threads))

    def _item_coder(self) -> ItemCoder:
        users = (self._signs("users"), self._counts["users"], self._score_sums)
        return self._cached(
            "fold-in against users and items",
            lambda: ItemCoder(self._user_coder(), *users, self._threads),
        )

    def _store_users(self, ids: NDArray[np.int32], rows: Rows) -> None:
        codes, score_sums = self._user_coder().solve(rows, self._threads)
        self._score_sums = grown(self._score_sums, ids, score_sums)
        self._store("users", ids, codes, rows)

    def _store_items(self, ids: NDArray[np.int32], rows: Rows) -> None:
        # Ids skipped get the code of an item that nobody has; all zeros is a code like any other.
        nobody = Rows(np.zeros(2, np.int64), np.empty(0, np.int32), rows.columns)
        codes, filler = (self._item_coder().solve(some, self._threads) for some in (rows, nobody))
        self._store("items", ids, codes, rows, filler)

    def _store(
        self, side: Side, ids: NDArray[np.int32], codes: NDArray, rows: Rows, filler: Any = 0
    ) -> None:
        self._codes[side] = grown(self._codes[side], ids, codes, filler)
        self._counts[side] = grown(self._counts[side], ids, rows.counts)
        self._forget(side)

    def _scan(
        self,
        side: Side,
        queries: Coded,
        count: int,
        seen: Rows | None,
        candidates: NDArray[np.int32] | None,
    ) -> Ranking:
        scanner = self._cached(
            f"index of {side}", lambda: Scanner(self._codes[side], self._counts[side])
        )
        ids, distances = scanner.search(queries.codes, count, self._threads, seen, candidates)
        return ids, self._fitted_bits - 2 * distances.astype(np.float32)

    def _best_items(
        self, queries: Coded, count: int, seen: Rows | None, candidates: NDArray[np.int32] | None
    ) -> Ranking:
        return self._scan("items", queries, count, seen, candidates)

    def _nearest(
        self, side: Side, queries: Coded, count: int, candidates: NDArray[np.int32] | None
    ) -> Ranking:
        ids, scores = self._scan(side, queries, count, None, candidates)
        return ids, scores / self._fitted_bits

    def _item_similarities(self, first: Coded, second: Coded) -> NDArray:
        bits = self._fitted_bits
        return np.mean(unpack(first.codes, bits) * unpack(second.codes, bits), axis=1)

    def _arrays(self) -> dict[str, NDArray]:
        if not self._codes:
            return {}
        return {
            "bits": np.array(self._fitted_bits, np.int32),
            "user_codes": self._codes["users"],
            "item_codes": self._codes["items"],
            "user_counts": self._counts["users"],
            "item_counts": self._counts["items"],
            "score_sums": self._score_sums,
        }

    def _restore(self, archive: Archive) -> None:
        if self._objective is None:
            return
        self._fitted_bits = int(archive.array("bits", np.int32).item())
        side: Side
        for side in ("users", "items"):
            codes = archive.array(
                f"{side[:4]}_codes", np.uint8, None, -(-self._fitted_bits // 8) or 1
            )
            self._codes[side] = codes
            self._counts[side] = archive.array(f"{side[:4]}_counts", np.int32, len(codes))
        self._score_sums = archive.array("score_sums", np.float32, len(self._codes["users"]))
        if not 1 <= self._fitted_bits <= 1024:
            raise ValueError(f"the model file is damaged: it claims {self._fitted_bits} bits")

"""A model with its ids and what each user has seen. Data frames go in and come out."""

import copy
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.events import Events, events_on
from ..data.id_map import Ids
from ..data.interactions import Interactions
from ..data.options import Weighting
from ..data.spelling import as_ids
from ..data.updating import typical_value, with_events
from ..io.archive import File
from ..io.reading import events_to_merge, merged_events, name_of
from ..io.source import NoEvents
from ..kernels.locks import Lock
from ..kernels.threads import even_blocks, single_threaded_blas
from ..models.hybrid import HybridRIR, fit_model, uses_events
from ..models.rir import RIR
from ..persistence.registry import clone
from ..persistence.with_ids import WithIds, load_with_ids, save_with_ids
from ..validation import one_of, whole
from . import frames
from .fitted import Fitted

_ROWS_AT_ONCE = 1 << 17
_COUNT = whole(1)


class Recommender:
    """A model that works on your own ids, and remembers what each user has had.

    Ids are text; a whole number stands for its digits, in any type. Threads may share it: each call
    sees the state before an update or after it, and updates take turns.

    Args:
        model: Any of this package's, or implicit's ALS or BPR. The default is an `RIR`.

    Examples:
        >>> log = pd.DataFrame(
        ...     {
        ...         "user": ["ana", "ana", "ana", "bo", "bo", "cy", "cy"],
        ...         "item": ["tea", "jam", "bun", "tea", "jam", "saw", "axe"],
        ...     }
        ... )
        >>> recommender = Recommender(RIR(factors=2, random_state=0)).fit(log, show_progress=False)
        >>> recommender.recommend("bo", n=1)[["user", "rank", "item"]]
          user  rank item
        0   bo     1  bun
    """

    def __init__(self, model: Any = None) -> None:
        self._given = RIR() if model is None else model
        self._fitted: Fitted | None = None
        self._writing = Lock()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_seen" in attributes:  # a pickle with no Fitted
            attributes = dict(attributes)
            model, seen, ids = (attributes.pop(n, None) for n in ("model", "_seen", "_indexes"))
            found = ids and Interactions(seen, ids["user"].to_numpy(), ids["item"].to_numpy())
            attributes |= {"_given": model, "_fitted": found and Fitted.of(model, found)}
        self.__dict__.update(attributes, _writing=Lock())

    @property
    def model(self) -> Any:
        """The model on matrices: as it was given or, after a fit, the trained copy."""
        given, fitted = self._given, self._fitted  # in this order, since a fit may end between
        return fitted.model if fitted else given

    @model.setter
    def model(self, model: Any) -> None:
        with self._writing:
            if self._fitted:
                self._fitted = replace(self._fitted, model=model)
            else:
                self._given = model

    @property
    def user_ids(self) -> Ids:
        """The id of each of the model's users."""
        return self._now().users.ids

    @property
    def item_ids(self) -> Ids:
        """The id of each of the model's items."""
        return self._now().items.ids

    @property
    def interactions(self) -> Interactions:
        """What it was fitted on and updated with, in the model's rows and columns."""
        return self._now().interactions

    @classmethod
    def from_fitted(cls, model: Any, interactions: object, **options: Any) -> "Recommender":
        """Puts ids around a model that is already trained.

        Args:
            model: It is used as it is, and not copied.
            interactions: What it was trained on, as for `fit`.
            **options: Those of `read_interactions`.

        Returns:
            A fitted recommender.

        Raises:
            ValueError: If the model is not fitted, or has other numbers of users or items.
        """
        found, _ = _read(interactions, options, False)
        shape = _row_count(model, "user"), _row_count(model, "item")
        if shape != found.matrix.shape:
            raise ValueError(
                f"the model is fitted on a matrix of shape {shape}, not {found.matrix.shape}"
            )
        recommender = cls(model)
        recommender._hold(Fitted.of(model, found))
        return recommender

    def fit(
        self, interactions: object, show_progress: bool = True, **options: Any
    ) -> "Recommender":
        """Trains a fresh copy of the model, which then is `self.model`.

        Args:
            interactions: A file, table or matrix that `read_interactions` takes, or `Events` or
                `Interactions`.
            show_progress: Whether to show a progress bar.
            **options: Those of `read_interactions` and, for a `HybridRIR`, `kind_column`.

        Returns:
            This recommender.

        Raises:
            ValueError: If the interactions can't be read, or the model is of no class above.
            OSError: If the file can't be read.
            MemoryError: If the fit would not fit in memory.
        """
        found, events = _read(interactions, options, uses_events(self.model))
        with self._writing, single_threaded_blas():
            model = clone(self.model)
            fit_model(model, found.matrix, events, show_progress)
            self._hold(Fitted.of(model, found))
        return self

    def update(self, interactions: object, **options: Any) -> "Recommender":
        """Adds interactions without a refit.

        They merge with the earlier ones as if all had come at once. Their users are folded in, and
        those of their items that have at least twice as many users as they had at the fit.

        Args:
            interactions: As for `fit`. If it is empty, nothing changes.
            **options: Those of `read_interactions`. The fit's still hold, but for `min_count`.

        Returns:
            This recommender.

        Raises:
            ValueError: If it is not fitted, the model has no fold-in, or the interactions can't be
                read.
        """
        _require(self.model, "partial_fit_users", "take new interactions")
        with self._writing:
            now = self._now()
            events, weighting = interactions, options
            if not isinstance(events, Events | Interactions):
                try:
                    events, weighting = events_to_merge(
                        events, options, False, now.interactions.origin, uses_events(now.model)
                    )
                except NoEvents:
                    return self
            added = with_events(now.interactions, events, Weighting(**weighting))
            self._hold(now.updated(added, events if isinstance(events, Events) else None))
        return self

    def recommend(
        self, users: object, n: int = 10, unknown: str = "error", include_seen: bool = False
    ) -> pd.DataFrame:
        """The best items that each user has not had.

        Args:
            users: One id or many.
            n: How many items for each.
            unknown: "error", or "popular" to give an unknown user the most popular items, with
                no score.
            include_seen: Allow the items that they have had, for things that people buy again.

        Returns:
            Columns user, rank, item and score.

        Raises:
            KeyError: If a user is unknown.
            ValueError: If it is not fitted, or n is below 1.
        """
        return _recommend(self._now(), as_ids(users), n, unknown, include_seen)

    def recommend_one(
        self, user: object, n: int = 10, include_seen: bool = False
    ) -> tuple[list[str], list[float]]:
        """`recommend` for one user, with no data frame, for a server's requests.

        Args:
            user: The user's id.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.

        Returns:
            The items' ids and their scores, best first. There are fewer than n if items run out.

        Raises:
            KeyError: If the user is unknown.
            ValueError: If it is not fitted, or n is below 1.
        """
        now = self._now()
        row = now.users.row_of(user, "user")
        found = now.model.recommend(row, now.history.seen_by(row), _count(now, n), not include_seen)
        return frames.plain(now.items.ids, found)

    def recommend_all(self, n: int = 10, include_seen: bool = False) -> Iterator[pd.DataFrame]:
        """`recommend` for every user.

        Args:
            n: How many items for each.
            include_seen: Allow the items that they have had, for things that people buy again.

        Returns:
            Frames of bounded size, each made when it is asked for.

        Raises:
            ValueError: If it is not fitted, or n is below 1.
        """
        frozen = copy.copy(self)  # so that an update on the way changes no frame
        ids = frozen.user_ids
        blocks = even_blocks(len(ids), max(1, _ROWS_AT_ONCE // _count(frozen._now(), n)))
        return (frozen.recommend(ids[block], n, include_seen=include_seen) for block in blocks)

    def recommend_new(
        self, history: object, n: int = 10, include_seen: bool = False
    ) -> pd.DataFrame:
        """The best items for someone who is not in the model.

        Args:
            history: The ids of the items that they have had, the latest last. Each counts with a
                typical value.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.

        Returns:
            Columns rank, item and score.

        Raises:
            KeyError: If an item is unknown.
            ValueError: If the history is empty, it is not fitted, or the model has no fold-in.
        """
        _require(self.model, "partial_fit_users", "recommend from a history")
        now = self._now()
        items = now.items.rows_of(as_ids(history), "item")
        if not len(items):
            raise ValueError("the history is empty")
        if isinstance(now.model, HybridRIR):
            value = typical_value(now.interactions)
            ids, scores = now.model.recommend_after(items, _count(now, n), include_seen, value)
            found = ids[None], scores[None]
        else:
            row = now.history.row_with(items)
            found = now.model.recommend(
                [0], row, _count(now, n), not include_seen, recalculate_user=True
            )
        return frames.ranked("user", as_ids(""), "item", now.items.ids, found).drop(columns="user")

    def similar(self, items: object, n: int = 10) -> pd.DataFrame:
        """The nearest other items.

        Args:
            items: One id or many.
            n: How many for each.

        Returns:
            Columns item, rank, similar_item and score.

        Raises:
            KeyError: If an item is unknown.
            ValueError: If it is not fitted, or n is below 1.
        """
        now = self._now()
        names, count = as_ids(items), _count(now, n)
        asked = now.items.rows_of(names, "item")
        ids, scores = now.model.similar_items(asked, N=_count(now, count + 1))
        ids[ids == asked[:, None]] = -1
        frame = frames.ranked("item", names, "similar_item", now.items.ids, (ids, scores))
        return frame[frame["rank"] <= count].reset_index(drop=True)

    def explain(
        self, user: object, item: object, n: int = 10, include_seen: bool = False
    ) -> pd.DataFrame:
        """The user's items that add most to an item's score.

        Args:
            user: The user's id.
            item: The id of the item whose score it is.
            n: How many rows to list.
            include_seen: For a list that may have repeats, which a `HybridRIR` scores otherwise.

        Returns:
            Columns item and contribution. `attrs["score"]` is the sum over all the user's items.
                For a `HybridRIR` there is a column signal too, the item is "" where no past item is
                behind a row, and `attrs["signals"]` has each signal's total.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If it is not fitted, or the model can't explain, as those with codes can't.
        """
        _require(self.model, "explain", "explain a score")
        now = self._now()
        place, matrix = now.users.rows_of(as_ids(user), "user").item(), now.interactions.matrix
        target = now.items.rows_of(as_ids(item), "item").item()
        if isinstance(now.model, HybridRIR):
            shares = now.model.explain(place, matrix, target, include_seen=include_seen)[2]
            return frames.by_signal(shares, now.items.ids, _COUNT.check("n", n))
        total, best, _ = now.model.explain(0, matrix[place], target, N=_count(now, n))
        items, parts = [item for item, _ in best], np.array([share for _, share in best], float)
        frame = pd.DataFrame({"item": now.items.ids[items], "contribution": parts})
        frame.attrs["score"] = float(total)
        return frame

    def embeddings(self, side: str = "items", codes: bool | None = None) -> pd.DataFrame:
        """The model's factors or codes, with their ids.

        Args:
            side: "items" or "users".
            codes: Whether to give codes. The default is to, if the model has them.

        Returns:
            The column item or user, and then f0, f1 and so on, or the packed `code` in hex
                and any `scale`.

        Raises:
            ValueError: If it is not fitted, or the model has no codes to give.
        """
        kind, now = one_of("items", "users").check("side", side).removesuffix("s"), self._now()
        ids = now.items.ids if kind == "item" else now.users.ids
        return frames.embeddings(now.model, kind, ids, codes)

    def save(self, path: File) -> None:
        """Writes one file, whole or not at all. `RIR.load` and its like open their model in it.

        Args:
            path: A binary stream, or a path, which is used exactly as given.

        Raises:
            ValueError: If it is not fitted.
            OSError: If the file can't be written.
        """
        now = self._now()
        save_with_ids(WithIds(now.model, now.interactions, now.fitted_counts), path)

    @classmethod
    def load(cls, path: File) -> "Recommender":
        """Reads what `save` or `rir fit` wrote. It runs no code in the file.

        Args:
            path: A binary stream, or a path.

        Returns:
            A fitted recommender.

        Raises:
            ValueError: If the file is damaged, has no ids, or is of a newer format.
            OSError: If it can't be read.
        """
        held = load_with_ids(path)
        recommender = cls(held.model)
        recommender._hold(Fitted.of(*held))
        return recommender

    def _hold(self, fitted: Fitted) -> None:
        self._fitted, self._given = fitted, None

    def _now(self) -> Fitted:
        if self._fitted is None:
            raise ValueError("the recommender is not fitted; call fit first")
        return self._fitted


def _recommend(now: Fitted, names: Ids, n: int, unknown: str, include_seen: bool) -> pd.DataFrame:
    count = _count(now, n)
    lenient = one_of("error", "popular").check("unknown", unknown) == "popular"
    rows = now.users.find(names) if lenient else now.users.rows_of(names, "user")
    known = rows >= 0
    ids, scores = np.zeros((len(rows), count), np.int32), np.full((len(rows), count), np.nan)
    if known.any():
        found = now.model.recommend(
            rows[known], now.history.seen[rows[known]], count, not include_seen
        )
        scores = scores.astype(found[1].dtype)
        ids[known], scores[known] = found
    if not known.all():
        ids[~known] = now.history.most_popular(names[~known], count, include_seen)
    return frames.ranked("user", names, "item", now.items.ids, (ids, scores))


def _count(now: Fitted, n: int) -> int:
    return min(_COUNT.check("n", n), len(now.items))


def _row_count(model: Any, side: str) -> int:
    rows = getattr(model, f"{side}_codes", None)
    rows = getattr(model, f"{side}_factors") if rows is None else rows
    return 0 if rows is None else len(rows)


def _require(model: object, method: str, purpose: str) -> None:
    if not hasattr(model, method):
        raise ValueError(f"{type(model).__name__} can't {purpose}; RIR can")


def _read(
    given: object, options: dict[str, Any], whole: bool
) -> tuple[Interactions, Events | None]:
    """If `whole`, with the events in the matrix's rows and columns."""
    if isinstance(given, Interactions):
        if options:
            raise TypeError(f"{min(options)} does not apply to interactions that are read already")
        found, pairs = replace(given, matrix=given.matrix.tocsr()), given.matrix.tocoo()
        ids, timed = (given.user_ids, given.item_ids), whole and given.times is not None
        return found, Events(pairs.row, pairs.col, *ids, given.times) if timed else None
    if isinstance(given, Events):
        events, found = given, given.to_interactions(**options)
    else:
        with_times = options.pop("with_times", False)
        events, weighting = events_to_merge(given, options, with_times, whole=whole)
        found = merged_events(events, weighting, with_times, name_of(given))
    return found, events_on(events, found.user_ids, found.item_ids) if whole else None

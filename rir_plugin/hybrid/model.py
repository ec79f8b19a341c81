"""RIR's taste, blended with what is recent, near, trending and repeated."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, SparseMatrix
from ..arrays.state import State
from ..data.events import Events
from ..io.item_tables import read_columns
from ..models import queries
from ..models.arguments import RESULT_COUNT, checked_filter, checked_ids, converted_rows, fitted_to
from ..models.base import Model
from ..models.capabilities import Capabilities
from ..models.float_space import FloatSpace
from ..models.ranker import Contribution, Session
from ..models.space import NOT_FITTED, Side, read_only
from ..models.trainer import Callback
from ..runtime.memory import require_memory
from ..runtime.threads import even_blocks, interruptible
from ..search.index import Ranking
from ..settings import check_settings, documenting, one_of
from .explain import contributions_of
from .fitting import fit_hybrid
from .heads import HORIZONS, NEXT
from .memory import memory_of_fit
from .sessions import checked_details
from .settings import HybridSettings
from .signals import declared
from .space import BlendSpace
from .state import HybridState


@documenting(HybridSettings)
@dataclass(eq=False)
class HybridRIR(Model, HybridSettings):
    """Predicts what comes next from taste, recent items, neighbours, trend and repeats.

    It fits the weights of that blend itself, on the latest events, for the next event and for the
    coming days. A small network then corrects the best scores. `similar_*` and `recalculate_*`
    are those of the taste, which is an `RIR`.

    Args:
        {settings}

    Raises:
        ValueError: If a setting is not valid.

    Examples:
        >>> import pandas as pd
        >>> from rir_plugin import Recommender
        >>> log = {"user": [1, 1, 1, 2, 2], "item": list("abcab"), "time": [1, 2, 3, 4, 5]}
        >>> recommender = Recommender(HybridRIR(random_state=0)).fit(pd.DataFrame(log))
        >>> recommender.recommend_one(2)[0]
        ['c']
    """

    saved_as = "HybridRIR"
    capabilities = Capabilities(
        explains=True, has_signals=True, uses_events=True, uses_features=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self._state: HybridState | None = None

    @property
    def user_factors(self) -> NDArray | None:
        """The taste's, which is one signal of the score; None before a fit."""
        return read_only(self._state.taste.assigned("user")) if self._state else None

    @property
    def item_factors(self) -> NDArray | None:
        """The taste's, which is one signal of the score; None before a fit."""
        return read_only(self._state.taste.assigned("item")) if self._state else None

    @property
    def weights(self) -> dict[str, tuple[float, float]]:
        """For each signal, its weight for the model's `horizon`: if unseen, and with repeats."""
        names = (signal.name for signal in declared(self._hybrid_state().kinds))
        unseen, with_repeats = (self._ranking_space(seen).head.weights for seen in (False, True))
        return dict(
            zip(names, zip(unseen.tolist(), with_repeats.tolist(), strict=True), strict=True)
        )

    @property
    def features(self) -> dict[str, tuple[str, float]]:
        """For each column that it has learnt from, its kind and its share of a description."""
        if not (content := self._hybrid_state().content):
            return {}
        columns = zip(content.mapping.coders, content.mapping.shares.tolist(), strict=True)
        return {coder.name: (coder.kind, share**2) for coder, share in columns}

    def fit(
        self,
        user_items: SparseMatrix,
        show_progress: bool = True,
        callback: Callback | None = None,
        *,
        events: Events | None = None,
        item_features: object = None,
    ) -> None:
        """Trains afresh. An interrupted fit leaves the model as it was.

        Args:
            user_items: A sparse matrix of users by items. Entries above zero are interactions.
            show_progress: Taken as the other models take it; there is no bar.
            callback: Called once at the end, as `callback(last epoch, seconds, None)`.
            events: The log behind the matrix, whose users and items are its rows and columns, as
                with `to_interactions(keep_ids=True)`. Without times, order and trend play no part.
            item_features: A table that describes the matrix's columns, a row for each in order. Any
                further rows become items too. A column called item is passed over.

        Raises:
            ValueError: If the matrix is empty, corrupt or not finite, the events have other users
                or items, or a setting is not valid.
            TypeError: If the matrix is not sparse.
            MemoryError: If the fit would not fit in memory.
        """
        rows, started = converted_rows(user_items, "user_items"), time.perf_counter()
        check_settings(self)
        shape = len(rows), rows.columns
        if 0 in shape:
            raise ValueError(f"user_items has shape {shape}, with nothing to fit")
        if events is not None and (len(events.user_ids), len(events.item_ids)) != shape:
            raise ValueError(f"{events} do not fit a matrix of shape {shape}; pass keep_ids=True")
        columns = None if item_features is None else read_columns(item_features, rows.columns)
        require_memory(memory_of_fit(rows, len(events or ()), self, columns), "this fit")
        self._state = interruptible(lambda: fit_hybrid(rows, events, self, columns))
        if callback := callback or self.fit_callback:
            callback(self.iterations - 1, time.perf_counter() - started, None)

    def recommend_after(
        self,
        history: ArrayLike,
        N: int = 10,
        include_seen: bool = False,
        value: float = 1.0,
        *,
        userid: int | None = None,
        user_items: SparseMatrix | None = None,
        filter_items: ArrayLike | None = None,
        items: ArrayLike | None = None,
        seen: ArrayLike | None = None,
        times: ArrayLike | None = None,
        kinds: Sequence[str] | None = None,
        horizon: str = NEXT,
    ) -> Ranking:
        """The best items after a session, of someone new or of a user. Nothing is stored.

        Args:
            history: The numbers of the items that they have just had, the latest last.
            N: How many items.
            include_seen: Allow the items that they have had.
            value: What each counts as in a matrix, which matters only with `confidence`.
            userid: The user whose stored history comes before this one.
            user_items: A sparse row with all their items, the session's too, in place of `value`.
            filter_items: Items to leave out.
            items: Rank only these. It can't be given with `filter_items`.
            seen: The items that they have had, if not all that they have events with.
            times: Of the session's events, in seconds as the log's are. NaN is just now.
            kinds: The kind of each event, such as "view".
            horizon: What the list predicts: "next" for the next event, or "period" for the
                coming days.

        Returns:
            Ids and scores, as `recommend` gives them for one user.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space = self._blend_space(include_seen, one_of(*HORIZONS).validate("horizon", horizon))
        count, pasts = space.count("item"), space.state.pasts
        user = None if userid is None else checked_ids(userid, "userid", pasts.users).values.item()
        had = checked_ids(history, "history", count).values
        stored = pasts.take(np.array([pasts.users if user is None else user]))

        def row_with(session_items: NDArray) -> csr_matrix:
            if user_items is not None:
                given = converted_rows(user_items, "user_items")
                return fitted_to(given, "user_items", 1, count).to_scipy()
            columns = np.append(stored.items, session_items)
            events: NDArray = np.append(stored.counts[:, 0], np.ones(len(session_items)))
            return csr_matrix((events * value, (0 * columns, columns)), (1, count))

        session = Session(user, had, row_with, *checked_details(times, kinds, len(had)))
        among, width = checked_filter("items", items, filter_items, N, count)
        query, row = space.after(session), session.rows()
        if seen is not None:
            barred = np.unique(checked_ids(seen, "seen", count).values)
            row = Rows(np.array([0, len(barred)]), barred, count)
        among = among._replace(excluded=None if include_seen else row)
        ids, scores = queries.best_items(space, query, among, width)
        return ids[0], scores[0]

    def score(
        self, users: ArrayLike, items: ArrayLike | None = None, include_seen: bool = False
    ) -> NDArray:
        """The scores by which `recommend` ranks. Only differences within one user mean something.

        Args:
            users: A row number, or a list of them.
            items: An item or a list to score for every user, or a matrix with a row of items for
                each user. The default is all items.
            include_seen: Give those of a list that may have repeats.

        Returns:
            A score for each user and item, without the axis of either that was a single number.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space = self._ranking_space(include_seen)
        asked, count = checked_ids(users, "users", space.count("user")), space.count("item")
        shape, rows = (count,) if items is None else np.shape(items), len(asked.values)
        if len(shape) > 1 and shape[:-1] != (rows,):
            raise ValueError(f"items must have a row for each user: {rows}, not {shape}")
        ids = checked_ids(
            np.arange(count) if items is None else np.ravel(items), "items", count
        ).values
        ids = np.broadcast_to(ids.reshape(shape or 1), (rows, shape[-1] if shape else 1))
        scores = np.empty(ids.shape, np.float32)
        for block in even_blocks(
            rows if ids.size else 0, max(1, (1 << 21) // max(ids.shape[1], 1))
        ):
            user_queries = space.stored("user", asked.values[block])
            scores[block] = np.einsum("uis->ui", space.parts(user_queries, ids[block]))
        return asked.shaped(scores if shape else scores[:, 0])

    def explain(
        self,
        userid: int,
        user_items: SparseMatrix,
        itemid: int,
        user_weights: object = None,
        N: int = 10,
        include_seen: bool = False,
    ) -> tuple[float, list[tuple[int, float]], list[Contribution]]:
        """Splits an item's score by signal and by past item.

        Args:
            userid: The user's row, in the model and in `user_items`.
            user_items: The whole sparse matrix of users by items.
            itemid: The item whose score it is.
            user_weights: Taken as implicit's ALS takes it; there is nothing to reuse.
            N: How many of the user's items to list.
            include_seen: Split the score of a list that may have repeats.

        Returns:
            The score; the past items that add most, as `(item, contribution)`; and all shares as
                `(signal, item, contribution)`, the largest first. Those add up to the score, and
                have item -1 where no past item is behind them.

        Raises:
            IndexError: If an id is unknown.
            ValueError: If the model is not fitted, or an argument has the wrong shape.
        """
        space, count = self._ranking_space(include_seen), RESULT_COUNT.validate("N", N)
        rows, item = (
            converted_rows(user_items, "user_items"),
            checked_ids(itemid, "itemid", space.count("item")),
        )
        user = checked_ids(userid, "userid", min(len(rows), space.count("user")))
        if not (user.single and item.single):
            raise ValueError("explain takes one userid and one itemid")
        row = fitted_to(rows.take(user.values), "user_items", 1, space.count("item"))
        session = Session(int(userid), row.indices[:0], lambda _: row.to_scipy())
        shares, by_item = (
            contributions_of(space, session, int(itemid)),
            defaultdict[int, float](float),
        )
        for share in shares:
            by_item[share.item] += share.contribution
        best = sorted((pair for pair in by_item.items() if pair[0] >= 0), key=lambda pair: -pair[1])
        return sum(by_item.values()), best[:count], shares

    def _hybrid_state(self) -> HybridState:
        if self._state is None:
            raise ValueError(NOT_FITTED)
        return self._state

    def _space(self) -> FloatSpace:
        state = self._hybrid_state()
        cold = state.content.cold if state.content else None
        return FloatSpace(state.taste, self.dtype, self.num_threads, cold)

    def _ranking_space(self, include_seen: bool) -> BlendSpace:
        return self._blend_space(include_seen)

    def _blend_space(self, include_seen: bool, horizon: str | None = None) -> BlendSpace:
        state = self._hybrid_state()
        taste = FloatSpace(state.taste, self.dtype, self.num_threads)
        return BlendSpace(state, taste, state.list_kind(horizon or self.horizon, include_seen))

    def _storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> HybridState:
        state, taste = self._hybrid_state(), self._space().storing(side, ids, histories)
        users, places = np.unique(ids[::-1] if side == "user" else ids[:0], return_index=True)
        rows = histories.take(len(ids) - 1 - places)  # of a repeated id, the last
        state = state.changed(taste, users, state.pasts.take(users).matching(rows))
        return state.with_cold_placed(np.unique(ids)) if side == "item" else state

    def _serialised_state(self) -> State:
        return self._hybrid_state().serialised()

    def _restore(self, state: State) -> None:
        self._state = HybridState.from_serialised(state)

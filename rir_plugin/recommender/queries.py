"""The questions that a Recommender answers. Each that asks for items is a Request."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..data.id_map import Ids
from ..data.spelling import as_ids, id_text
from ..rules.arguments import RuleArguments, checked_rules, taking_rules
from ..rules.named.columns import NAMES
from ..rules.rule import BadField
from ..runtime.threads import even_blocks
from ..settings import one_of, optional
from . import frames, inspecting, prospects
from .answering import COUNT, answer
from .explaining import explanation
from .lookup import ranker_for, rows_of
from .request import BEST_SELLERS, MODEL, Fallback, ItemList, Request
from .sessions import SessionHistory
from .snapshot import Snapshot

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ROWS_AT_ONCE = 1 << 17


class Queries(ABC):
    """The methods of a Recommender that only read it."""

    def answer(self, request: Request) -> ItemList:
        """The first list of a request, for this package's front ends. Its types may change.

        Args:
            request: Its rules must have been checked.

        Returns:
            The list, and where it comes from.
        """
        snapshot = self._snapshot()
        ids, scores, is_fallback, skipped = answer(snapshot, request)
        ids, scores = ids[0], scores[0]
        if ids[-1] < 0:
            ids, scores = ids[ids >= 0], scores[ids >= 0]
        names = snapshot.catalogue.column_names(request.rules)
        return ItemList(
            snapshot.items.ids.take(ids).tolist(),
            scores.tolist(),
            inspecting.cells_of(snapshot, names, ids) if names else {},
            MODEL if is_fallback is None else BEST_SELLERS,
            skipped,
        )

    @taking_rules
    def recommend(
        self,
        users: object = None,
        n: int = 10,
        unknown: str = "error",
        include_seen: bool = False,
        *,
        history: object = None,
        cart: object = None,
        only_seen: bool = False,
        horizon: str | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> pd.DataFrame:
        """The best items for each user, or for a session or a cart, or for both together.

        Args:
            users: One id or many, or None for a history or a cart alone.
            n: How many items for each.
            unknown: "error", or "popular" to give an unknown user the most popular items of all
                time, with no score.
            include_seen: Allow the items that they have had, for things that people buy again.
            history: The events of this session, the latest last: item ids, or dicts with an item
                and perhaps a kind and a time, or a frame with such columns. Nothing is stored.
            cart: The items of an order so far. The list predicts the rest of it, holds none of
                these, and may hold what the user has bought before.
            only_seen: List just what the user has had, with what is due again first.
            horizon: What a hybrid predicts: "next" for the next event, or "period" for the coming
                days. The default is "next" after a history, and else the model's `horizon`.
            fallback: Skip unknown items, and count them in `attrs["skipped"]`. Where nothing is
                known, give recent best-sellers, and say so in a column source.
            {settings}

        Returns:
            Columns user, rank, item and score. With no users there is no column user.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If it is not fitted, n is below 1, a rule is not valid, a history or a cart
                alone is empty, or the model can't recommend from a history.
        """
        is_popular = one_of("error", "popular").validate("unknown", unknown) == "popular"
        if is_popular and fallback:
            raise ValueError('give unknown="popular" or fallback, not both')
        has_users = users is not None or (history is None and cart is None)
        request = Request(
            as_ids(users) if has_users else None,
            COUNT.validate("n", n),
            include_seen,
            Fallback.POPULAR if is_popular else _fallback(fallback),
            checked_rules(rules),
            SessionHistory.from_argument(history),
            horizon=horizon,
            cart=_cart(cart),
            only_seen=only_seen,
        )
        return self._answer_as_frame(request, "user" if has_users else None)

    @taking_rules
    def recommend_one(
        self,
        user: object = None,
        n: int = 10,
        include_seen: bool = False,
        *,
        history: object = None,
        cart: object = None,
        only_seen: bool = False,
        horizon: str | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> tuple[Any, ...]:
        """`recommend` for one list, with no data frame, for a server's requests.

        Args:
            user: The user's id, or None for a history or a cart alone.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.
            history: As for `recommend`.
            cart: As for `recommend`.
            only_seen: As for `recommend`.
            horizon: As for `recommend`.
            fallback: Skip unknown items, and give recent best-sellers where nothing is known.
            {settings}

        Returns:
            The items' ids and their scores, best first. There are fewer than n if items run out.
                With `columns`, a dict of each column's cells follows.

        Raises:
            KeyError: If an id is unknown.
            ValueError: As for `recommend`.
        """
        request = Request(
            user if type(user) is str else _name(user, history, cart),
            n if type(n) is int else COUNT.validate("n", n),
            include_seen,
            Fallback.BEST_SELLERS if fallback else Fallback.NONE,
            checked_rules(rules) if rules else None,
            None if history is None else SessionHistory.from_argument(history),
            None,
            None,
            horizon,
            None if cart is None else _cart(cart),
            only_seen,
        )
        listed = self.answer(request)
        return listed[:3] if listed.columns else listed[:2]

    @taking_rules
    def recommend_all(
        self,
        n: int = 10,
        include_seen: bool = False,
        *,
        only_seen: bool = False,
        horizon: str | None = None,
        **rules: "Unpack[RuleArguments]",
    ) -> Iterator[pd.DataFrame]:
        """`recommend` for every user.

        Args:
            n: How many items for each.
            include_seen: Allow the items that they have had, for things that people buy again.
            only_seen: As for `recommend`.
            horizon: As for `recommend`.
            {settings}

        Returns:
            Frames of bounded size, each made when it is asked for.

        Raises:
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        frozen = copy.copy(self)  # so that an update on the way changes no frame
        snapshot, count, checked = frozen._snapshot(), COUNT.validate("n", n), checked_rules(rules)
        snapshot.catalogue.selection(checked)  # so that a bad rule raises here, and not later
        ranker_for(snapshot, horizon, False)  # and a bad horizon
        request = Request(
            None, count, include_seen, rules=checked, horizon=horizon, only_seen=only_seen
        )
        ids = snapshot.users.ids
        blocks = even_blocks(len(ids), max(1, _ROWS_AT_ONCE // min(count, len(snapshot.items))))
        return (
            frozen._answer_as_frame(request._replace(users=ids[block]), "user") for block in blocks
        )

    @taking_rules
    def recommend_new(
        self,
        history: object = None,
        n: int = 10,
        include_seen: bool = False,
        *,
        user: object = None,
        cart: object = None,
        only_seen: bool = False,
        horizon: str | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> pd.DataFrame:
        """`recommend` for one session or cart, with no column user.

        Args:
            history: The events that they have had, the latest last, as for `recommend`.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.
            user: The id of the user whose session it is, if they are in the model.
            cart: As for `recommend`.
            only_seen: As for `recommend`.
            horizon: As for `recommend`.
            fallback: As for `recommend`.
            {settings}

        Returns:
            Columns rank, item and score.

        Raises:
            KeyError: If an id is unknown.
            ValueError: As for `recommend`.
        """
        name, count = None if user is None else id_text(user), COUNT.validate("n", n)
        return self._answer_as_frame(
            Request(
                name,
                count,
                include_seen,
                _fallback(fallback),
                checked_rules(rules),
                SessionHistory.from_argument(history),
                horizon=horizon,
                cart=_cart(cart),
                only_seen=only_seen,
            )
        )

    @taking_rules
    def rank(
        self,
        user: object,
        candidates: object,
        *,
        history: object = None,
        cart: object = None,
        horizon: str | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> pd.DataFrame:
        """Puts given items in a user's order, those that they have had included.

        Args:
            user: The user's id, or None for a history or a cart alone.
            candidates: The ids of the items, such as the results of a search.
            history: As for `recommend`.
            cart: As for `recommend`.
            horizon: As for `recommend`.
            fallback: As for `recommend`.
            {settings}

        Returns:
            Columns rank, item and score.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If it is not fitted, or a rule is not valid.
        """
        request = Request(
            _name(user, history, cart),
            None,
            True,
            _fallback(fallback),
            checked_rules(rules),
            SessionHistory.from_argument(history),
            as_ids(candidates),
            horizon=horizon,
            cart=_cart(cart),
        )
        return self._answer_as_frame(request)

    @taking_rules
    def similar(
        self,
        items: object,
        n: int = 10,
        *,
        together: bool = False,
        same: str | Sequence[str] | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> pd.DataFrame:
        """Each item's alternatives, or what is bought with it.

        Args:
            items: One id or many. The rules don't apply to these.
            n: How many for each.
            together: List what shares orders with the item more often than by chance.
            same: Columns of the item table in which a list keeps to its item's own values.
            fallback: Give recent best-sellers for an unknown item, and say so in a column source.
            {settings}

        Returns:
            Columns item, rank, similar_item and score.

        Raises:
            KeyError: If an item is unknown.
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        request = Request(
            n=COUNT.validate("n", n),
            fallback=_fallback(fallback),
            rules=checked_rules(rules),
            together=together,
            same=optional(NAMES).validate("same", same),
        )
        return self._answer_as_frame(request._replace(similar_to=as_ids(items)), "item")

    def best_users(self, item: object, n: int = 10, include_seen: bool = False) -> pd.DataFrame:
        """The users who are most likely to take an item soon, such as for a mailing.

        Args:
            item: The item's id.
            n: How many users.
            include_seen: Allow those who have had it.

        Returns:
            Columns item, rank, user and score.

        Raises:
            KeyError: If the item is unknown.
            ValueError: If it is not fitted, or n is below 1.
        """
        snapshot, count, name = self._snapshot(), COUNT.validate("n", n), as_ids(id_text(item))
        row = rows_of(snapshot.items, name, "item").item()
        ids, scores = prospects.best_users(snapshot, row, count, include_seen)
        return frames.ranked("item", name, "user", snapshot.users.ids, (ids[None], scores[None]))

    @taking_rules
    def explain(
        self,
        user: object,
        item: object,
        n: int = 10,
        include_seen: bool = False,
        *,
        history: object = None,
        cart: object = None,
        only_seen: bool = False,
        horizon: str | None = None,
        fallback: bool = False,
        **rules: "Unpack[RuleArguments]",
    ) -> pd.DataFrame:
        """The user's items that add most to an item's score.

        Args:
            user: The user's id, or None for a history or a cart alone.
            item: The id of the item whose score it is.
            n: How many rows to list.
            include_seen: For a list that may have repeats, which a `HybridRIR` scores otherwise.
            history: As for `recommend`.
            cart: As for `recommend`.
            only_seen: As for `recommend`.
            horizon: As for `recommend`.
            fallback: Skip the unknown items of the history and the cart.
            {settings}

        Returns:
            Columns item and contribution. `attrs["score"]` is the sum over all the user's items.
                For a `HybridRIR` there is a column signal too, the item is "" where no past item is
                behind a row, and `attrs["signals"]` has each signal's total. A boost is a signal
                too. `attrs["rules"]` has any `boost` factor, `pin` place and `barred_by` causes.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If it is not fitted, or the model can't explain, as those with codes can't.
        """
        snapshot, count = self._snapshot(), COUNT.validate("n", n)
        name = _name(user, history, cart)
        events = SessionHistory.from_argument(history)
        request = Request(
            name,
            count,
            include_seen,
            _fallback(fallback),
            checked_rules(rules),
            events,
            horizon=horizon,
            cart=_cart(cart),
            only_seen=only_seen,
        )
        explained = explanation(snapshot, request, item)
        has_signals = snapshot.ranker.capabilities.has_signals
        return frames.explained(explained, snapshot.items.ids, count, has_signals)

    def _answer_as_frame(self, request: Request, key: str | None = None) -> pd.DataFrame:
        snapshot = self._snapshot()
        return frames.from_lists(snapshot, request, answer(snapshot, request), key)

    @abstractmethod
    def _snapshot(self) -> Snapshot: ...


def _fallback(is_wanted: bool) -> Fallback:
    return Fallback.BEST_SELLERS if is_wanted else Fallback.NONE


def _name(user: object, history: object, cart: object) -> str | None:
    return None if user is None and not (history is None and cart is None) else id_text(user)


def _cart(items: object) -> Ids | None:
    """The ids of a cart's items. Its lines may be dicts or a frame's rows, with an item each."""
    if items is None:
        return None
    if isinstance(items, pd.DataFrame):
        items = items.to_dict("records")
    if isinstance(items, list | tuple) and any(isinstance(line, Mapping) for line in items):
        items = [line.get("item") if isinstance(line, Mapping) else line for line in items]
        if None in items:
            raise BadField("cart", "each of its lines must have an item")
    return as_ids(items)

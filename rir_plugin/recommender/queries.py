"""The questions that a Recommender answers."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ..data.spelling import as_ids, id_text
from ..hybrid.model import HybridRIR
from ..rules.options import Rules
from ..runtime.threads import even_blocks
from ..search.ties import most_popular_first
from ..settings import documenting, one_of, whole
from . import frames, lists, prospects
from .fitted import Fitted, require

_ROWS_AT_ONCE = 1 << 17
_COUNT = whole(1)


class Queries(ABC):
    @documenting(Rules)
    def recommend(
        self,
        users: object,
        n: int = 10,
        unknown: str = "error",
        include_seen: bool = False,
        *,
        fallback: bool = False,
        **rules: Any,
    ) -> pd.DataFrame:
        """The best items that each user has not had.

        Args:
            users: One id or many.
            n: How many items for each.
            unknown: "error", or "popular" to give an unknown user the most popular items of all
                time, with no score.
            include_seen: Allow the items that they have had, for things that people buy again.
            fallback: Give an unknown user recent best-sellers, and say so in a column source.
            **rules: Any of those below.

        Keyword Args:
            {settings}

        Returns:
            Columns user, rank, item and score.

        Raises:
            KeyError: If a user is unknown.
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        now, names, given = self._now(), as_ids(users), Rules(**rules)
        count, among = _count(now, n), now.catalogue.selection(given)
        popular = one_of("error", "popular").check("unknown", unknown) == "popular"
        if popular and fallback:
            raise ValueError('give unknown="popular" or fallback, not both')
        rows = now.users.find(names) if popular or fallback else now.users.rows_of(names, "user")
        known = rows >= 0
        found = lists.for_users(now, rows[known], count, include_seen, among)
        ids, scores = (np.zeros((len(rows), count), part.dtype) for part in found)
        ids[known], scores[known] = found
        if not known.all():
            order, worth = now.best_sellers if fallback else _popular(now)
            ids[~known], scores[~known] = lists.in_order(order, worth, count, among)
            have_had = ~known & (now.ledger.withheld.users.find(names) >= 0)
            for place in () if include_seen else np.flatnonzero(have_had):
                unseen = among.without(now.ledger.withheld_from(names[place]))
                ids[place], scores[place] = lists.in_order(order, worth, count, unseen)
        frame = frames.ranked("user", names, "item", now.items.ids, (ids, scores))
        if fallback:
            sources = np.where(known, lists.MODEL, lists.BEST_SELLERS).astype(object)
            frame["source"] = np.repeat(sources, (ids >= 0).sum(axis=1))
        return frames.described(frame, now.catalogue.cells(given.columns, ids[ids >= 0]))

    def recommend_one(
        self, user: object, n: int = 10, include_seen: bool = False, **rules: Any
    ) -> tuple[list[str], list[float]]:
        """`recommend` for one user, with no data frame, for a server's requests.

        Args:
            user: The user's id.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.
            **rules: `allow`, `deny`, `where` or `cap`, as for `recommend`.

        Returns:
            The items' ids and their scores, best first. There are fewer than n if items run out.

        Raises:
            KeyError: If the user is unknown.
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        now = self._now()
        ledger, count = now.ledger, _count(now, n)
        row = ledger.users.row_of(user, "user")
        if not (rules or ledger.has_only_said_no(row)):
            seen, retired = ledger.row_of(ledger.seen.row(row)[0]), now.catalogue.on_offer.denied
            found = now.model.recommend(row, seen, count, not include_seen, retired)
        elif rules.get("columns"):
            raise ValueError("columns are for a data frame, which recommend gives")
        else:
            among = now.catalogue.selection(Rules(**rules))
            ids, scores = lists.for_users(now, np.array([row]), count, include_seen, among)
            found = ids[0], scores[0]
        return frames.plain(ledger.items.ids, found)

    def recommend_all(
        self, n: int = 10, include_seen: bool = False, **rules: Any
    ) -> Iterator[pd.DataFrame]:
        """`recommend` for every user.

        Args:
            n: How many items for each.
            include_seen: Allow the items that they have had, for things that people buy again.
            **rules: As for `recommend`.

        Returns:
            Frames of bounded size, each made when it is asked for.

        Raises:
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        frozen = copy.copy(self)  # so that an update on the way changes no frame
        now, checked = frozen._now(), Rules(**rules)
        now.catalogue.selection(checked)
        ids, rules = now.users.ids, {name: getattr(checked, name) for name in rules}
        blocks = even_blocks(len(ids), max(1, _ROWS_AT_ONCE // _count(now, n)))
        return (frozen.recommend(ids[b], n, include_seen=include_seen, **rules) for b in blocks)

    def recommend_new(
        self,
        history: object,
        n: int = 10,
        include_seen: bool = False,
        *,
        user: object = None,
        fallback: bool = False,
        **rules: Any,
    ) -> pd.DataFrame:
        """The best items after a visit that the model does not have. Nothing is stored.

        Args:
            history: The ids of the items that they have had, the latest last. Each counts with a
                typical value.
            n: How many items.
            include_seen: Allow the items that they have had, for things that people buy again.
            user: The id of the user whose visit it is, if they are in the model.
            fallback: Skip unknown items, and count them in `attrs["skipped"]`. With nothing left
                to go by, give recent best-sellers, and say so in a column source.
            **rules: As for `recommend`.

        Returns:
            Columns rank, item and score.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If the history is empty, it is not fitted, the model has no fold-in, or a
                rule is not valid.
        """
        now, given = self._now(), Rules(**rules)
        name, among = None if user is None else id_text(user), now.catalogue.selection(given)
        found = lists.for_one(
            now, name, as_ids(history), _count(now, n), include_seen, among, fallback
        )
        return _listed(now, found, given, fallback)

    def rank(
        self, user: object, candidates: object, *, fallback: bool = False, **rules: Any
    ) -> pd.DataFrame:
        """Puts given items in a user's order, those that they have had included.

        Args:
            user: The user's id.
            candidates: The ids of the items, such as the results of a search.
            fallback: As for `recommend_new`.
            **rules: As for `recommend`.

        Returns:
            Columns rank, item and score.

        Raises:
            KeyError: If an id is unknown.
            ValueError: If it is not fitted, or a rule is not valid.
        """
        now, given = self._now(), Rules(**rules)
        among = now.catalogue.selection(given)
        found = lists.ranked(now, id_text(user), as_ids(candidates), among, fallback)
        return _listed(now, found, given, fallback)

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
        now, count = self._now(), _COUNT.check("n", n)
        ids, scores = prospects.best_users(now, now.items.row_of(item, "item"), count, include_seen)
        return frames.ranked("item", as_ids(item), "user", now.users.ids, (ids[None], scores[None]))

    def similar(self, items: object, n: int = 10, **rules: Any) -> pd.DataFrame:
        """The nearest other items.

        Args:
            items: One id or many. The rules don't apply to these.
            n: How many for each.
            **rules: As for `recommend`.

        Returns:
            Columns item, rank, similar_item and score.

        Raises:
            KeyError: If an item is unknown.
            ValueError: If it is not fitted, n is below 1, or a rule is not valid.
        """
        now, names, given = self._now(), as_ids(items), Rules(**rules)
        count, among = _count(now, n), now.catalogue.selection(given)
        found = lists.similar(now, now.items.rows_of(names, "item"), count, among)
        frame = frames.ranked("item", names, "similar_item", now.items.ids, found)
        return frames.described(frame, now.catalogue.cells(given.columns, found[0][found[0] >= 0]))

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
        now, count = self._now(), _COUNT.check("n", n)
        require(now.model, "explain", "explain a score")
        place = now.users.rows_of(as_ids(user), "user").item()
        target = now.items.rows_of(as_ids(item), "item").item()
        shares = lists.shares(now, place, target, include_seen)
        return frames.explained(shares, now.items.ids, count, isinstance(now.model, HybridRIR))

    @abstractmethod
    def _now(self) -> Fitted: ...


def _listed(now: Fitted, found: lists.Listing, rules: Rules, fallback: bool) -> pd.DataFrame:
    ranking = found.ids[None], found.scores[None]
    frame = frames.ranked("user", as_ids(""), "item", now.items.ids, ranking).drop(columns="user")
    if fallback:
        frame["source"] = np.full(len(frame), found.source, object)
        frame.attrs = {"source": found.source, "skipped": found.skipped}
    return frames.described(frame, now.catalogue.cells(rules.columns, found.ids))


def _popular(now: Fitted) -> tuple[np.ndarray, np.ndarray]:
    return most_popular_first(now.ledger.buyers), np.full(len(now.items), np.nan, np.float32)


def _count(now: Fitted, n: int) -> int:
    return min(_COUNT.check("n", n), len(now.ledger.counts))

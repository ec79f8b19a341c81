"""What came of each list, and those outcomes added up by person and by day (docs/live.md)."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from ..data.kinds import Meaning, folded, meaning_of
from .entries import MICROS
from .journal import Journal
from .lists import ServedList, lists_between

DAY = 86_400 * MICROS
_WINDOW = 7 * DAY  # within which a purchase follows a click or a list
SETTING = ["scenario", "share", "arm"]
OF_DAYS = ["lists", "clicked", "bought"]
OF_PEOPLE = [*OF_DAYS, "followed"]
_ROWS_AT_ONCE = 100_000
_OF_EVENTS = ["position", "person", "item", "time", "kind", "order_id", "list_id"]


class Tallies(NamedTuple):
    """The counts of some lists: all, those clicked, those bought from, and those that any purchase
    of the same person followed."""

    people: pd.DataFrame  # person, SETTING and OF_PEOPLE
    days: pd.DataFrame  # day, SETTING and OF_DAYS

    @classmethod
    def added(cls, parts: Sequence["Tallies"]) -> "Tallies":
        people, days = (pd.concat(side) for side in zip(*parts, strict=True))
        return cls(_sums(people, "person", OF_PEOPLE), _sums(days, "day", OF_DAYS))


class Outcomes:
    """The clicks and the purchases of a journal."""

    def __init__(self, journal: Journal) -> None:
        events = _clicks_and_purchases(journal).sort_values("time", kind="stable")
        named, purchases = events[events["list_id"].notna()], events[events["is_purchase"]]
        self.clicked = pd.Index(named["list_id"].unique())
        # A till seldom knows the list, so the item's last click before a purchase gets the credit.
        credited = pd.merge_asof(
            purchases[purchases["list_id"].isna()][["person", "item", "time"]],
            named[~named["is_purchase"]][["person", "item", "time", "list_id"]],
            on="time",
            by=["person", "item"],
            tolerance=_WINDOW,
        )
        self._bought = pd.Index(credited["list_id"].dropna().unique(), object).union(
            purchases["list_id"].dropna().unique()
        )
        self._purchases = purchases[["person", "time", "is_purchase"]]

    def tallies(self, served: Sequence[ServedList]) -> Tallies:
        lists = pd.DataFrame(served, columns=ServedList._fields)
        lists = lists.astype({"time": "int64", "person": "int64", "share": float, "arm": "int64"})
        lists = pd.merge_asof(
            lists.sort_values("time"),
            self._purchases,
            on="time",
            by="person",
            direction="forward",
            tolerance=_WINDOW,
        )
        lists = lists.assign(
            day=lists["time"] // DAY,
            lists=1,
            clicked=self.clicked.get_indexer(lists["id"]) >= 0,
            bought=self._bought.get_indexer(lists["id"]) >= 0,
            followed=lists["is_purchase"].notna(),
        )
        return Tallies.added([Tallies(lists, lists)])


def all_tallies(journal: Journal) -> Tallies:
    """The tallies of every list there has been, those that were pruned too."""
    with journal.connection.transaction(writes=False):
        outcomes = Outcomes(journal)
        tallies, after = outcomes.tallies([]), ""
        pruned = (
            pd.DataFrame(
                journal.connection.rows(f"SELECT {', '.join(like)} FROM {table}"), columns=[*like]
            ).astype(like.dtypes)
            for table, like in zip(("rir_people", "rir_days"), tallies, strict=True)
        )
        parts = [Tallies(*pruned)]
        while lists := lists_between(journal, after, "g", _ROWS_AT_ONCE):
            parts.append(outcomes.tallies(lists))
            after = lists[-1].id
            # Added up now and then, so that memory follows the people and not the lists.
            if sum(len(part.people) for part in parts[1:]) > len(parts[0].people):
                parts = [Tallies.added(parts)]
    return Tallies.added(parts)


def _sums(rows: pd.DataFrame, key: str, counts: list[str]) -> pd.DataFrame:
    return rows.groupby([key, *SETTING])[counts].sum().astype("int64").reset_index()


def _clicks_and_purchases(journal: Journal) -> pd.DataFrame:
    target, parts, after = folded(journal.head().target or ""), [], 0

    def is_purchase(kind: str) -> bool:
        return folded(kind) == target or meaning_of(kind) == Meaning.PURCHASE

    def is_click(kind: str) -> bool:
        return meaning_of(kind) < Meaning.UNDO and "impression" not in folded(kind)

    rest = (
        "FROM rir_events WHERE position > ? AND coalesce(value, 1) >= 0 ORDER BY position LIMIT ?"
    )
    while True:
        rows = journal.connection.many_rows(", ".join(_OF_EVENTS), rest, after, _ROWS_AT_ONCE)
        events = pd.DataFrame(rows, columns=_OF_EVENTS, dtype=object)
        events = events.astype(dict.fromkeys(("position", "person", "time"), "int64"))
        kinds, has_no_kind = events["kind"].dropna().unique(), events["kind"].isna()
        events["is_purchase"] = events["kind"].isin([*filter(is_purchase, kinds)]) | (
            has_no_kind & events["order_id"].notna()
        )
        may_click = has_no_kind | events["kind"].isin([*filter(is_click, kinds)])
        parts.append(events[events["is_purchase"] | (may_click & events["list_id"].notna())])
        if len(rows) < _ROWS_AT_ONCE:
            return pd.concat(parts)
        after = int(events["position"].max())

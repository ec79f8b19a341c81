"""A request for lists of items, from Python, a command or HTTP, and the lists that answer it."""

import enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..data.id_map import Ids
from ..rules.arguments import Rules
from .sessions import SessionHistory

MODEL, BEST_SELLERS = "model", "best-sellers"  # where a list comes from


class Fallback(enum.Enum):
    """What stands in for an id that the model does not know."""

    NONE = enum.auto()  # it is an error
    BEST_SELLERS = enum.auto()  # and unknown items in a history or among candidates are skipped
    POPULAR = enum.auto()  # the items with most buyers of all time, with no score


class Request(NamedTuple):
    """A request for lists: one for each of some users or items, or one for a visit alone."""

    users: Ids | str | None = None
    n: int | None = 10  # None for all the candidates
    include_seen: bool = False
    fallback: Fallback = Fallback.NONE
    rules: Rules | None = None
    history: SessionHistory | None = None
    candidates: Ids | None = None  # the only items to rank
    similar_to: Ids | None = None  # in place of users
    horizon: str | None = None  # None: the next event after a history, and else the model's own
    cart: Ids | None = None  # the list is the rest of this order
    only_seen: bool = False  # the list is what the user has had, with what is due first
    together: bool = False  # for `similar_to`: what is bought with it, in place of alternatives
    same: list[str] | None = None  # for `similar_to`: the columns whose values its list shares
    just_had: NDArray | None = None  # the rows of a stored session's items, which the list lacks
    is_control: bool = False  # the list is best-sellers, under the same rules


class ItemLists(NamedTuple):
    """A row for each list, best first. Id -1 fills a row where items have run out."""

    ids: NDArray[np.int32]
    scores: NDArray
    is_fallback: NDArray[np.bool_] | None = None  # for each list; None if none is
    skipped: int = 0  # unknown items in the request

    def sources(self) -> NDArray[np.object_]:
        is_fallback = (
            np.zeros(len(self.ids), bool) if self.is_fallback is None else self.is_fallback
        )
        return np.array([MODEL, BEST_SELLERS], object)[is_fallback.astype(np.intp)]


class ItemList(NamedTuple):
    """One list in plain values, by the user's ids."""

    items: list[str]
    scores: list[float]
    columns: dict[str, list[Any]]  # the items' cells in each column that was asked for
    source: str  # MODEL or BEST_SELLERS
    skipped: int  # unknown items in the request


class UnknownId(KeyError):
    """An id that the model does not know, with the field of the request that has it."""

    def __init__(self, message: str, field: str = "", name: str = "") -> None:
        super().__init__(message)
        self.field, self.name = field, name

"""What a kind of event means, in any letter case, and which kind is the target."""

import enum
import functools
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .id_map import Ids
from .options import NO_TARGET


class Meaning(enum.IntEnum):
    """What a kind of event says of a user's interest. Those from UNDO on are negative."""

    LOOK = 0  # a view or a click
    INTEREST = 1  # any kind that is not known to be another, such as a cart or a play
    PURCHASE = 2
    UNDO = 3  # takes one sign of interest back, as a skip or a removal from the cart does
    DISLIKE = 4  # outweighs all that came before it
    REFUND = 5  # cancels a purchase, as a negative quantity does


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_FILLERS = _set(
    "item items product products track song video event ecommerce user "
    "complete completed place placed made success successful partial partially full fully"
)
_PURCHASES = _set("purchase purchased buy bought order ordered transaction sale sold paid kauf")
_REFUNDS = _set(
    "refund refunded return returned cancel canceled cancelled cancellation chargeback retoure "
    "storno"
)
_DISLIKES = _set(
    "dislike disliked thumbdown thumbsdown downvote downvoted votedown hide hidden notinterested "
    "block blocked ban banned reject rejected report reported swipeleft hate negative "
    "\N{THUMBS DOWN SIGN}"
)
_UNDOINGS = re.compile(
    r"remove|delete|^(skip|dismiss)|^un(like|fav|follow|save|subscribe|wish|bookmark|cart)"
)
_LOOKS = _set("view viewed pageview pv click clicked impression detail visit select browse")


def folded(kind: str) -> str:
    """One spelling for kinds such as add_to_cart and AddToCart. -1 stays apart from 1."""
    text = unicodedata.normalize("NFKC", kind).strip().casefold()
    return re.sub(r"[\s._-]", "", text) if re.match(r"[^\W\d_]", text) else text


@functools.lru_cache(4096)
def meaning_of(kind: str) -> Meaning:
    """What a kind means. An event with no kind is a purchase."""
    kind = unicodedata.normalize("NFKC", kind)
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", kind).lower())
    words = [word for word in words if word not in _FILLERS] or words
    whole = "".join(words) or kind.strip()
    if not whole or whole.removesuffix("s") in _PURCHASES:
        return Meaning.PURCHASE
    is_look = not _LOOKS.isdisjoint(
        word.removesuffix("s") for word in words
    )  # such as return_visit
    if not is_look and any(word.removesuffix("s") in _REFUNDS for word in words):
        return Meaning.REFUND
    if whole in _DISLIKES:
        return Meaning.DISLIKE
    if _UNDOINGS.search(whole):
        return Meaning.UNDO
    return Meaning.LOOK if is_look else Meaning.INTEREST


class Kinds(NamedTuple):
    """The kinds of some events: a number for each event, and a name for each number."""

    codes: NDArray[np.intp]  # for each event, a place among the names
    names: list[str]  # each as it was first spelt; "" is no kind

    @classmethod
    def from_names(cls, kinds: Ids) -> "Kinds":
        codes, spellings = pd.factorize(kinds)
        texts = [*map(str, spellings), ""]  # a missing one has the code -1
        places, _ = pd.factorize(np.array([*map(folded, texts)], object))
        firsts = np.unique(places, return_index=True)[1]
        return cls(places[codes], [texts[first].strip() for first in firsts])

    def meanings(self, target: str | None = None) -> NDArray[np.int8]:
        """Each event's meaning. The target's events are the purchases, whatever it is called."""
        known = np.array([*map(meaning_of, self.names)], np.int8)
        if target is not None:
            known[known == Meaning.PURCHASE] = Meaning.INTEREST
            known[self._counting_as(target)] = Meaning.PURCHASE
        return known[self.codes]

    def determine(self, values: NDArray) -> bool:
        """Whether each kind has one value, so that the values are only the kinds' weights."""
        weights = np.zeros(len(self.names))
        weights[self.codes] = values
        return bool(np.array_equal(weights[self.codes], values))

    def _counting_as(self, target: str) -> list[bool]:
        return [folded(name) in ("", folded(target)) for name in self.names]


def chosen_target(names: Sequence[str], given: str | None) -> str | None:
    """The target that is given, or else the one kind that plainly means a purchase."""
    names = [name for name in names if name]
    if given is None:
        purchases = [name for name in names if meaning_of(name) == Meaning.PURCHASE]
        return purchases[0] if len(purchases) == 1 else None
    if spellings := [name for name in names if folded(name) == folded(given)]:
        return spellings[0]
    if folded(given) == NO_TARGET:
        return None
    listed = ", ".join(map(repr, sorted(names)[:20])) or "none"
    raise ValueError(f"target is {given!r}, but the kinds of event are {listed}")

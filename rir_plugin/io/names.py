"""What a column's name says about its role, whatever its case and spelling."""

import functools
import re
import unicodedata
from collections.abc import Sequence

ROLES = ("user", "item", "value", "time")
OF_EVENTS = 5  # the rank of a name such as action_type, which says of what it is the type
CLEAR = 4  # a name that ranks this well or better is evidence of a header on its own


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# For users and items: the usual nouns; those that serve where there is no better; names that are
# ids by themselves; and names that are labels by themselves.
_NOUNS = {
    "user": _set(
        "user u customer cust client visitor member account reviewer listener player buyer shopper "
        "subscriber viewer reader kunde kunden usuario cliente utilisateur"
    ),
    "item": _set(
        "item i product prod movie film track song artist article book video business game content "
        "listing venue stock app anime recipe lineitem artikel produkt producto produit"
    ),
}
_LESSER_NOUNS = {
    "user": _set("author person profile session cookie device household student anonymous pseudo"),
    "item": _set(
        "artist album page post place location course episode show story news goods variant "
        "restaurant hotel poi tra art"
    ),
}
_OWN_IDS = {"user": _set("uid steamid"), "item": _set("iid sku asin isbn isbn13 ean upc gtin")}
_OWN_LABELS = {"user": _set("email"), "item": _set("title description")}
_ID = _set("id code key no nr num number nummer uuid guid hash ref idx index uri identifier unique")
_LABEL = _set("name title email login description")

_RATINGS = _set("rating score stars overall grade bewertung")
_VALUES = _RATINGS | _set(
    "value weight count plays playcount clicks views quantity qty confidence listens units "
    "playtime hours menge anzahl cantidad quantite"
)
# Words that leave a value what it is, unlike "average" or "helpful".
_VALUE_DETAILS = _set(
    "star review my your order ordered sold purchase purchased line lineitem num number of n total "
    "play played listen click view stream forever"
)
_TIMES = _set("time timestamp ts date datetime dt dat datum fecha")
_USUAL_TIMES = _set("time timestamp ts date datetime createdat eventtime unixreviewtime")
_EVENTS = _set(
    "event order ordered invoice purchase purchased transaction created review reviewed rating "
    "rated played listened watched viewed clicked unix sale posted end bestell"
)
_OTHER_TIMES = _set(
    "birth release released signup registration registered ship shipping shipped delivery due "
    "cancel cancelled canceled expiry join joined play watch read dwell run zone spent previous"
)
_KINDS = _set("kind event eventtype eventname action behavior behaviour behaviortype")
_TYPES = _set("type kind event action behavior behaviour interaction activity")
_IDENTIFIED = {
    "event": _set("event interaction message insert review rating line orderline orderitem"),
    "order": _set("order invoice transaction purchase basket receipt checkout bestell"),
}

_SETS = (*_NOUNS.values(), *_LESSER_NOUNS.values(), *_OWN_IDS.values(), _ID, _LABEL, _VALUES)
_OF_IDS = ("interaction", "message", "insert", "basket", "receipt", "checkout")
_VOCABULARY = frozenset().union(*_SETS, _VALUE_DETAILS, _TIMES, _EVENTS, _TYPES, ["at"], _OF_IDS)


def plain(name: str) -> str:
    """One spelling for names such as `User-ID`, `user_id:token` and `userId`."""
    return re.sub(r":(token|float)(_seq)?$|[\W_]", "", name.strip().lower())


def _words(name: str) -> list[str]:
    name = re.sub(r":(token|float)(_seq)?$", "", name.strip()[:200], flags=re.IGNORECASE)
    name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name))
    parts = re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    whole = _known("".join(parts))  # as in UsErId, or "steam id"
    return list(whole or (word for part in parts for word in _known(part) or [part]))


@functools.lru_cache(4096)
def _known(glued: str, most: int = 4) -> tuple[str, ...]:
    """Splits text into words of the vocabulary, the longest first; empty if that fails."""
    for word in (glued, glued.removesuffix("s"), glued + "s"):
        if word in _VOCABULARY and (word == glued or len(word) > 3):
            return (word,)
    for cut in range(min(len(glued) - 2, 15) if most > 1 else 0, 1, -1):
        if glued[:cut] in _VOCABULARY and (rest := _known(glued[cut:], most - 1)):
            return (glued[:cut], *rest)
    return ()


def rank(name: str, role: str) -> int | None:
    """How well the name fits the role, 0 being best; None if it does not."""
    if role == "kind":
        return _kind_rank(name)
    if role == "value" and is_flag(name):
        return 8
    parent, _, field = name.rpartition(".")
    if role == "value" and is_rating(field) and _NOUNS["item"].intersection(_words(parent)[-1:]):
        return None  # product.rating is everyone's, and not this user's
    words = _words(name)
    if not words:
        return None
    if role == "value":
        return _value_rank(words)
    return _time_rank(words) if role == "time" else _id_rank(words, role)


def _id_rank(words: list[str], role: str) -> int | None:
    """Ranks a name for a role: an id, then a bare noun, then a label. A prefix lowers each."""
    if words[0] in _ID and len(words) == 2:  # id_user
        words = words[::-1]
    stem = list(words)
    while stem and stem[-1] in _ID:
        stem.pop()
    if not stem:
        return None
    noun, is_id, qualified = stem[-1], len(stem) < len(words), len(stem) > 1
    if noun in _OWN_IDS[role]:
        return 5 if qualified else 3
    if is_id and noun in _LESSER_NOUNS[role]:
        return 7 if qualified else 6
    if is_id and noun in _NOUNS[role]:
        return 5 if qualified else 0 if noun == role else 2
    if not qualified and noun in _NOUNS[role] - {"stock"}:
        return 1 if noun == role else 4
    if qualified and noun in _LABEL and stem[-2] in _NOUNS[role] | _LESSER_NOUNS[role]:
        return 8 + (len(stem) > 2) + 2 * (stem[-2] in _LESSER_NOUNS[role]) + (noun == "description")
    if not qualified and noun in _OWN_LABELS[role]:
        return 12 if noun == "description" else 9
    return None


def _kind_rank(name: str) -> int | None:
    """Only a name of rank 0 proves a kind. Any other needs the evidence of its cells."""
    if plain(name) in _KINDS:
        return 0
    words = _words(name)
    words = words[:-1] if words[-2:-1] == ["type"] or words[1:][-1:] == ["name"] else words
    if not words or words[-1] not in _TYPES:
        return None
    if words[-1] not in ("type", "kind") or _TYPES.issuperset(words[-2:]):
        return OF_EVENTS
    return None if words[-2] in _NOUNS["user"] | _NOUNS["item"] else OF_EVENTS + 1


def _value_rank(words: list[str]) -> int | None:
    if len(words) == 2 and words[0] in _TYPES - {"type", "kind"}:  # as in EVENT_VALUE
        return None if _value_rank(words[1:]) is None else 7
    if len(words) == 1:
        lesser = words[0] in _set("overall grade units playtime hours")
        return 5 * lesser if words[0] in _VALUES else None
    details = _VALUES | _VALUE_DETAILS | _NOUNS["user"] | _NOUNS["item"] | _LESSER_NOUNS["user"]
    if not details.issuperset(words):
        return None
    if _set("rating score stars quantity qty units plays").intersection(words):
        return None if "count" in words or "number" in words[1:] else 6
    counted = _set("play listen click view purchase stream").intersection(words)
    return 7 if "playtime" in words or "hours" in words or (counted and "count" in words) else None


def _time_rank(words: list[str]) -> int | None:
    if "".join(words) in _USUAL_TIMES:
        return int(words in (["date"], ["time"]))
    is_time = _TIMES.intersection((words[0], words[-1])) or (len(words) > 1 and words[-1] == "at")
    if not is_time or _OTHER_TIMES.intersection(words):
        return None
    return 5 if _EVENTS.intersection(words) else 6


def identity_rank(name: str, role: str) -> int | None:
    """How well a name fits the id of an "event" or of its "order", as `rank` says it."""
    words = _words(name)
    if role == "event" and words in (["id"], ["uuid"], ["guid"]):
        return 1
    if role == "order" and words == ["invoice"]:
        return 1
    if len(words) < 2 or words[-1] not in _ID - {"idx", "index"}:
        return None
    return 0 if "".join(words[:-1]) in _IDENTIFIED[role] else None


def is_parent(name: str) -> bool:
    """Whether an item table's column names the product of which a row is a variant."""
    first, *rest = _words(name) or [""]
    return first == "parent" and (rest in ([], ["id"]) or _id_rank(rest, "item") is not None)


def is_rating(name: str) -> bool:
    return is_flag(name) or not _RATINGS.isdisjoint(_words(name))


def is_flag(name: str) -> bool:
    """Whether it is a rating of just yes or no."""
    return plain(name) in ("liked", "like", "thumbs", "thumbsup")


def is_count(name: str) -> bool:
    return (
        rank(name, "value") is not None
        and not is_rating(name)
        and _words(name)[-1] not in ("value", "weight")
    )


def place_named(given: str, names: Sequence[str]) -> int | None:
    """The place of the one name that is spelt so, or else of the one that is plainly it."""
    for spelling in (str, plain):
        places = [place for place, name in enumerate(names) if spelling(name) == spelling(given)]
        if len(places) == 1:
            return places[0]
    return None

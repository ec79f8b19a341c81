"""One spelling for an id that is a number, whatever type or program it came through."""

import re
import uuid
from collections.abc import Iterable
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# As floats are printed: 17850.0, 17850,0 in Europe, 1e+05 by R, and 1.785E7 by Java. With a
# leading zero, or as 12E45, it is a code and no number.
_FLOAT = (
    r"-?((0|[1-9][0-9]*)(\.[0-9]+|,[0-9][0-9]?)"
    r"|[1-9](\.[0-9]+)?[eE]\+[0-9][0-9]|[1-9]\.[0-9]+E[0-9][0-9]?)"
)
_IS_FLOAT = re.compile(_FLOAT).fullmatch


def respelled(text: str) -> str:
    """A whole number that is written as a float, in digits; any other text as it is."""
    if text[:1] not in "-0123456789" or not _IS_FLOAT(text):
        return text
    number = Decimal(text.replace(",", "."))
    return format(number.to_integral_value(), "f") if number == number.to_integral_value() else text


def plain_id(text: str) -> str:
    """An id without the spaces that pad it, and respelled."""
    return respelled(text.strip())


def respelled_column(texts: pa.Array) -> pa.Array:
    """Respells a column's whole floats, unless it has others: beside 1.1, 1.0 is a version."""
    marked = pc.match_substring_regex(texts, f"^{_FLOAT}$")
    floats = texts.filter(marked).to_pylist()
    whole = list(map(respelled, floats))
    if not floats or any(map(str.__eq__, floats, whole)):
        return texts
    return pc.replace_with_mask(texts, marked, pa.array(whole, texts.type))


def id_text(given: object) -> str:
    if isinstance(given, bytes):
        if len(given) == 16 and not given.decode(errors="surrogateescape").isprintable():
            return str(uuid.UUID(bytes=given))
        try:
            return given.decode()
        except UnicodeError:
            return given.hex()
    if isinstance(given, Decimal):
        return respelled(format(given, "f"))
    return str(int(given) if isinstance(given, float | np.floating) and given % 1 == 0 else given)


def as_ids(given: object) -> NDArray[np.object_]:
    """One id or many, as text."""
    if isinstance(given, np.ndarray) and not given.ndim:
        given = given.item()
    if type(given) in (list, np.ndarray) and {*map(type, given)} == {str}:  # type: ignore[call-overload]
        return np.array(given, object)
    many = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    return np.array([id_text(n.as_py() if isinstance(n, pa.Scalar) else n) for n in many], object)

"""What a rule is. The commands build their flags from rules, so nothing here imports NumPy."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NewType

from ..settings import Check

if TYPE_CHECKING:
    from .catalogue import Catalogue
    from .selection import Selection


Count = NewType("Count", int)  # in a `json_type`, a whole number from 1


class BadField(ValueError):
    """A field of a request that is not valid, with its name."""

    def __init__(self, field: str, problem: str) -> None:
        super().__init__(field, problem)
        self.field, self.problem = field, problem

    def __str__(self) -> str:
        return f"{self.field}: {self.problem}"


@dataclass(frozen=True)
class Rule:
    """One rule of a request, declared once for Python, the commands and HTTP."""

    meaning: str  # for the docstrings, the flag's help and the OpenAPI description
    check: Check[Any]  # gives the plain form of the value that a request has
    apply: Callable[["Catalogue", "Selection", Any], "Selection"]  # it may raise a ValueError
    json_type: Any = Any  # of the value in an HTTP request
    metavar: str = "VALUE"
    parse: Callable[[list[str]], Any] = lambda texts: texts[-1]  # from each use of its flag


def _as_ids(given: object) -> object:
    from ..data.spelling import as_ids

    return as_ids(given)


# A rule with this check also gets a flag for a file of ids, and takes numbers as ids in JSON.
IDS = Check("one id or many", _as_ids)


def by_column(given: Any) -> dict[str, Any]:
    """The plain form of a dict whose keys name columns."""
    if not isinstance(given, Mapping):
        raise TypeError
    return {str(name): part for name, part in given.items()}

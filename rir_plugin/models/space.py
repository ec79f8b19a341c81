"""What a model asks of its fitted state, whether that holds floats or codes."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..arrays.rows import Rows
from ..search.index import Index

Side = Literal["user", "item"]
SIDES: tuple[Side, Side] = ("user", "item")
NOT_FITTED = "the model is not fitted; call fit first"

Vectors = TypeVar("Vectors")  # some users or items, in the form that the indexes take
Derived = TypeVar("Derived")


class Lookup(NamedTuple):
    """All that a single request needs."""

    find: Callable[..., bool]  # as a Finder's `search`
    queries: Any  # the stored rows that can be asked about
    count: int  # type: ignore[assignment]  # of the rows that can be found


class RankingSpace(Protocol[Vectors]):
    """A view of a state, made for one call. What is worth keeping goes into the state's cache."""

    @property
    def threads(self) -> int: ...

    def count(self, side: Side) -> int: ...

    def stored(self, side: Side, ids: NDArray | slice) -> Vectors: ...

    def folded_in(self, side: Side, histories: Rows) -> Vectors: ...

    def ranking_index(self) -> Index[Vectors]:
        """An index of the items, by a user's scores."""

    def lookup(self) -> Lookup | None:
        """A quicker form of `ranking_index` for one user, or None where there is none."""


class Space(RankingSpace[Vectors], Protocol[Vectors]):
    """A RankingSpace that also gives factors, similar rows and partial fits."""

    def active(self, side: Side) -> NDArray[np.bool_]:
        """The rows that have interactions."""

    def as_factors(self, vectors: Vectors) -> NDArray:
        """Floats whose dot products with the other side's are the scores."""

    def similarity_index(self, side: Side) -> Index[Vectors]: ...

    def similarity_lookup(self, side: Side) -> Lookup | None: ...

    def item_similarities(self, first: Vectors, second: Vectors) -> NDArray:
        """The similarity of each row of `first` to that of `second`, from -1 to 1."""

    def storing(self, side: Side, ids: NDArray[np.int32], histories: Rows) -> Any:
        """The state with these rows folded in. This one stays as it is, for its readers."""


class Cache:
    """What is derived from a state. Pickles and deep copies start empty."""

    def __init__(self) -> None:
        self._derived: dict[tuple[str | Side, ...], Any] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Cache, ()

    def get(self, name: str, needs: tuple[Side, ...], build: Callable[[], Derived]) -> Derived:
        key = (name, *needs)
        if key not in self._derived:
            self._derived[key] = build()
        return self._derived[key]

    def peek(self, name: str, needs: tuple[Side, ...]) -> Any:
        """An entry, or None if it is not built."""
        return self._derived.get((name, *needs))

    def without(self, side: Side) -> "Cache":
        """The entries that still hold for a state in which that side has changed."""
        kept = Cache()
        kept._derived = {k: entry for k, entry in self._derived.copy().items() if side not in k[1:]}
        return kept


def read_only(array: NDArray | None) -> NDArray | None:
    """A view for users that can't be written, since the indexes would not notice a change."""
    if array is None:
        return None
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view

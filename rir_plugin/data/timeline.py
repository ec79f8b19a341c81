"""Training and test parts on the same ids, with counts of the test pairs that can't be judged."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from scipy.sparse import csr_matrix

from .events import Events, NothingLeft
from .interactions import Interactions, on_ids
from .rows import checked_rows


class Parts(NamedTuple):
    train: csr_matrix
    test: csr_matrix
    seen: csr_matrix  # to leave out of rankings: `train`, and what was withheld from it
    unknown: int = 0  # test pairs left out, since training lacks the user or the item
    repeated: int = 0  # and since they were seen before
    past: "Timeline | None" = None  # of `train`, to split again for validation

    @classmethod
    def of(cls, train: Interactions, test: Interactions) -> "Parts":
        known = checked_rows(on_ids(test, train.user_ids, train.item_ids), "the test part")
        seen = train.seen
        new = known.where(
            ~checked_rows(seen, "the training part").holds(known.owners(), known.indices)
        )
        unknown, repeated = (
            test.matrix.nnz - len(known.indices),
            len(known.indices) - len(new.indices),
        )
        return cls(train.matrix, new.to_scipy(), seen, unknown, repeated)


@dataclass(frozen=True)
class Timeline:
    """Cuts events and only then merges them, so not even an id crosses the cut."""

    events: Events
    per_user: bool
    weighting: dict[str, Any] = field(default_factory=dict)

    def split(self, share: float) -> Parts:
        past, future = self.events.split(share, self.per_user)
        if not len(future):
            raise ValueError("a split by time needs later events, but all have the same time")
        every_pair: dict[str, Any] = self.weighting | {"min_count": 1}
        try:
            test = future.to_interactions(**every_pair)
        except NothingLeft as error:
            raise ValueError(f"after the cut, {error}") from None
        parts = Parts.of(past.to_interactions(**self.weighting), test)
        return parts._replace(past=replace(self, events=past))

"""A model as the server's routes use it."""

import itertools
from typing import Any

import numpy as np

from ..recommender.recommender import holding
from ..recommender.request import ItemList, Request
from ..recommender.snapshot import Snapshot

_FEW_PAIRS = 2_000_000
_FIRST = np.zeros(1, int)


class Served:
    """One snapshot. A request takes it once, and so sees one model."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, self.recommender = snapshot, holding(snapshot)

    def listed(self, request: Request, user: str | None) -> tuple[ItemList, dict[str, Any]]:
        """The list that a user is to see, and any more fields of the answer."""
        return self.recommender.answer(request), {}

    def settled(self, user: str | None) -> "Served":
        """The model once it has all that is known of that user. It may take a while."""
        return self

    def in_session(self, request: Request) -> Request:
        """The request with all that its user has just done."""
        return request

    def warm(self) -> None:
        """Builds what lists need, so that no request waits for it."""
        recommender, snapshot = self.recommender, self.snapshot
        if snapshot.ledger.counts.sum() < _FEW_PAIRS:
            snapshot.ranker.histories()  # in one piece after an update, which is quicker to search
        users, item = (side.names(_FIRST[: len(side)]) for side in (snapshot.users, snapshot.items))
        for user, include_seen in itertools.product(users, (False, True)):
            recommender.recommend_one(user, 1, include_seen)
        recommender.recommend_one("\0", 1, history="\0", fallback=True)
        snapshot.catalogue.prepare()
        if snapshot.ranker.capabilities.folds_in:
            recommender.recommend_one(n=1, history=item)

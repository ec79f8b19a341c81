"""Many sessions at once, as an evaluation asks for them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, checked_rows
from ..data.kinds import Kinds


class SessionBatch(NamedTuple):
    """Sessions that a model has not stored. Each gets one list."""

    users: NDArray[np.int32]  # whose stored history comes before each; -1 for someone new
    stored: csr_matrix  # those users' rows of the training matrix
    items: Rows  # each session's events, the latest last
    times: NDArray[np.float64] | None = None
    kinds: Kinds | None = None

    def counts(self) -> csr_matrix:
        """Each session's number of events with each item."""
        entries = self.items.owners(), self.items.indices
        return csr_matrix((np.ones(len(entries[0]), np.float32), entries), self.stored.shape)

    def rows(self) -> Rows:
        """The users' rows, with their sessions."""
        return checked_rows((self.stored + self.counts()).astype(np.float32), "the sessions")

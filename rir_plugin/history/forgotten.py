"""The people who asked to be forgotten, known by a hash of their id and by nothing else."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..data.events import Events
from ..data.id_map import Ids
from ..data.spelling import plain_id


@dataclass(frozen=True)
class Forgotten:
    """The requests to be forgotten: for the hash of each id, the time up to which it holds."""

    until: Mapping[int, float] = field(default_factory=dict)  # for each hash, a time

    @classmethod
    def from_users(cls, users: Ids, times: NDArray) -> "Forgotten":
        """Requests by which each user's events up to that time are unwanted."""
        order = np.argsort(times)  # of two spellings of an id, the later time counts
        return cls(dict(zip(map(hash_of, users[order]), times[order].tolist(), strict=True)))

    def joined(self, other: "Forgotten") -> "Forgotten":
        later = {key: max(time, self.until.get(key, time)) for key, time in other.until.items()}
        return Forgotten({**self.until, **later})

    def since(self, earlier: "Forgotten") -> "Forgotten":
        """The requests that `earlier` lacks."""
        return Forgotten(dict(self.until.items() - earlier.until.items()))

    def beyond(self, other: "Forgotten") -> "Forgotten":
        """The requests that `other` does not cover."""
        return Forgotten(
            {key: time for key, time in self.until.items() if time > other.until.get(key, -np.inf)}
        )

    def times_of(self, users: Ids) -> NDArray[np.float64]:
        """The time of each user's request, or NaN for one who has not asked."""
        if not self.until:
            return np.full(len(users), np.nan)
        return np.array([self.until.get(hash_of(user), np.nan) for user in users], np.float64)

    def unwanted(self, events: Events) -> NDArray[np.bool_]:
        """Marks their events, but for those that are timed after their request."""
        if not self.until:
            return np.zeros(len(events), bool)
        ends = self.times_of(events.user_ids)[events.users]
        return ~np.isnan(ends) if events.times is None else events.times <= ends


def hash_of(user: str) -> int:
    """The hash that model files hold. Its personal string defeats tables of common hashes."""
    text = plain_id(user).encode(errors="surrogatepass")
    return int.from_bytes(
        hashlib.blake2b(text, digest_size=8, person=b"rir-plugin").digest(), "big"
    )

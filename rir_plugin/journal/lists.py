"""The record of the lists that were served."""

import enum
from collections.abc import Sequence
from typing import NamedTuple

from .connections import as_json
from .journal import NOT_FORGOTTEN, Journal

NOBODY = 0  # the person of a list that was asked for with no user


class Arm(enum.IntEnum):
    """Who got a list."""

    MODEL = 0
    CONTROL = 1  # a user who gets best-sellers
    ANONYMOUS = 2  # who can't be put in either group, and gets the model's list


class ServedList(NamedTuple):
    """A row of rir_lists."""

    id: str  # which starts with its time, so that new rows go to the end
    time: int
    person: int
    scenario: str
    share: float  # of the users that were in the control group
    arm: int


_TYPES = dict(
    zip(
        ServedList._fields,
        ("text", "bigint", "bigint", "text", "double precision", "integer"),
        strict=True,
    )
)


def id_prefix(time: int) -> str:
    return f"{time:013x}"


def record(journal: Journal, lists: Sequence[ServedList]) -> None:
    connection, rows = journal.connection, as_json(lists)
    with journal.writing():
        connection.rows(
            f"INSERT INTO rir_lists SELECT * FROM {connection.given_rows(_TYPES)} "
            f"WHERE {NOT_FORGOTTEN} ON CONFLICT DO NOTHING",
            rows,
        )


def lists_between(journal: Journal, after: str, before: str, most: int) -> list[ServedList]:
    """The first lists between two ids, in order."""
    rest = "FROM rir_lists WHERE id > ? AND id < ? ORDER BY id LIMIT ?"
    rows = journal.connection.many_rows(", ".join(ServedList._fields), rest, after, before, most)
    return sorted(map(ServedList._make, rows))

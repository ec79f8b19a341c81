"""The bodies of requests, which these classes check, and of answers, which they only describe."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from .. import limits
from ..data.spelling import id_text


def _id(given: object) -> str:
    if type(given) is str:
        return given
    if type(given) is int or (type(given) is float and abs(given) < 2**53):
        return id_text(given)
    raise ValueError("an id is text or a whole number")


Id = Annotated[str, BeforeValidator(_id), WithJsonSchema({"type": ["string", "integer"]})]
Ids = Annotated[list[Id], Field(max_length=limits.REQUEST_IDS, fail_fast=True)]
Visit = Annotated[list[Id], Field(max_length=limits.REQUEST_HISTORY, fail_fast=True)]
Count = Annotated[int, Field(ge=1, le=limits.REQUEST_ITEMS, description="How many.")]
Repeats = Annotated[bool, Field(description="Allow the items that they have had.")]
Fallback = Annotated[
    bool, Field(description="Skip unknown items, and give best-sellers where nothing is known.")
]
_FEW = limits.REQUEST_COLUMNS
Columns = Annotated[
    list[str] | None, Field(max_length=_FEW, description="Of the item table, to return.")
]


class Request(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")


class Ruled(Request):
    allow: Ids | None = Field(None, description="List only these items.")
    deny: Ids | None = Field(None, description="Never list these.")
    where: dict[str, Any] | None = Field(
        None,
        max_length=_FEW,
        description="By column: a value, a list, or a range by min, max, above and below.",
    )
    cap: dict[str, Annotated[int, Field(ge=1)]] | None = Field(
        None, max_length=_FEW, description="By column: the most items that share a value."
    )
    columns: Columns = None
    fallback: Fallback = True


class Recommend(Ruled):
    """For a user, a visitor's history, or a user with the history of this visit."""

    user: Id | None = None
    history: Visit | None = Field(None, description="The latest item last.")
    n: Count = 10
    include_seen: Repeats = False


class Similar(Ruled):
    """The nearest other items."""

    item: Id
    n: Count = 10


class Rank(Ruled):
    """Puts given items in a user's order."""

    user: Id
    candidates: Annotated[list[Id], Field(max_length=limits.REQUEST_ITEMS, fail_fast=True)]


class Explain(Request):
    """The parts of an item's score for a user."""

    user: Id
    item: Id
    n: Count = 10
    include_seen: Repeats = False
    columns: Columns = None


class History(Request):
    """What a user has had: the latest first if the model knows the order, else the largest."""

    user: Id
    n: Count = 10
    columns: Columns = None


class Search(Request):
    """Ids that hold some text. An item's cells count too."""

    side: Literal["user", "item"]
    text: str = Field("", max_length=200)
    n: Count = 10
    columns: Columns = None


class Item(BaseModel):
    item: str
    score: float
    columns: dict[str, Any] | None = None


class Items(BaseModel):
    items: list[Item]
    source: Literal["model", "best-sellers"]
    skipped: int = Field(description="Unknown items in the request.")


class Share(BaseModel):
    signal: str
    item: str | None = Field(description="The past item that it comes from, if one does.")
    contribution: float
    columns: dict[str, Any] | None = None


class Explanation(BaseModel):
    score: float
    signals: dict[str, float]
    items: list[Share]


class Had(BaseModel):
    item: str
    value: float
    columns: dict[str, Any] | None = None


class Past(BaseModel):
    items: list[Had]
    total: int


class Match(BaseModel):
    id: str
    columns: dict[str, Any] | None = None


class Matches(BaseModel):
    matches: list[Match]


class Facts(BaseModel):
    """The model that is being served."""

    model: str
    users: int
    items: int
    columns: dict[str, Literal["text", "other", "vector"]]
    explains: bool


class Problem(BaseModel):
    error: str
    field: str | None = None

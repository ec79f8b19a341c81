"""The bodies of requests, which these classes check, and of answers, which they only describe."""

from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    PlainValidator,
    WithJsonSchema,
    create_model,
)

from .. import limits
from ..data.spelling import id_text
from ..rules.arguments import RULES
from ..rules.rule import IDS, Rule
from ..rules.rule import Count as RuleCount


def _id(given: object) -> str:
    if type(given) is str:
        return given
    if type(given) is int or (type(given) is float and abs(given) < 2**53 and given % 1 == 0):
        return id_text(given)
    raise ValueError("an id is text or a whole number")


Id = Annotated[str, BeforeValidator(_id), WithJsonSchema({"type": ["string", "integer"]})]
Ids = Annotated[list[Id], Field(max_length=limits.REQUEST_IDS, fail_fast=True)]
# In JSON Schema, 5.0 is an integer.
_WHOLE = BeforeValidator(lambda n: int(n) if type(n) is float and n.is_integer() else n)
Count = Annotated[int, Field(ge=1, le=limits.REQUEST_ITEMS, description="How many."), _WHOLE]
IncludeSeen = Annotated[bool, Field(description="Allow the items that they have had.")]
Fallback = Annotated[
    bool, Field(description="Skip unknown items, and give best-sellers where nothing is known.")
]
_FEW = limits.REQUEST_COLUMNS
Columns = Annotated[
    list[str] | None, Field(max_length=_FEW, description="Of the item table, to return.")
]


class Message(BaseModel):
    """The body of a request. It may have no other fields, and none is converted."""

    model_config = ConfigDict(strict=True, extra="forbid")


class Event(Message):
    """An event of a session."""

    item: Id
    kind: Annotated[str, Field(max_length=200)] | None = None
    time: Annotated[str, Field(max_length=100)] | FiniteFloat | None = Field(
        None, description="Seconds since 1970, or ISO 8601. The default is just now."
    )


def _event(given: object) -> str | dict[str, Any]:
    return vars(Event.model_validate(given)) if type(given) is dict else _id(given)


_IdOrEvent = Annotated[Any, PlainValidator(_event, json_schema_input_type=Id | Event)]
Session = Annotated[
    Annotated[list[_IdOrEvent], Field(max_length=limits.REQUEST_HISTORY, fail_fast=True)] | None,
    Field(description="Item ids or events, the latest last."),
]
Cart = Annotated[
    Annotated[list[Id], Field(max_length=limits.REQUEST_HISTORY, fail_fast=True)] | None,
    Field(description="The items of an order so far. The list predicts the rest of it."),
]
OnlySeen = Annotated[
    bool, Field(description="Just what the user has had, what is due first. It needs the token.")
]
Horizon = Annotated[
    Literal["next", "period"] | None,
    Field(description="The next event, which is the default after a history, or the coming days."),
]
_OF_SOMEONE = ConfigDict(
    json_schema_extra={"anyOf": [{"required": [name]} for name in ("user", "history", "cart")]}
)


def _bounded(kind: Any) -> Any:
    """A rule's type, with the limits of a request."""
    if kind is RuleCount:
        return Annotated[int, Field(ge=1), _WHOLE]
    if (origin := get_origin(kind)) in (dict, list):
        return Annotated[origin[tuple(map(_bounded, get_args(kind)))], Field(max_length=_FEW)]
    return kind


def _field_for(rule: Rule) -> tuple[Any, Any]:
    return (Ids if rule.check is IDS else _bounded(rule.json_type)) | None, Field(
        None, description=rule.meaning
    )


_RULE_FIELDS: dict[str, Any] = {name: _field_for(rule) for name, rule in RULES.items()}
_WithRules: Any = create_model("WithRules", __base__=Message, **_RULE_FIELDS)


class ForList(_WithRules):
    """What every request for a list may have: the rules, and the fallback."""

    fallback: Fallback = True


class Recommend(ForList):
    """The best items for a user, for a session's history or a cart, or for both together."""

    model_config = _OF_SOMEONE

    user: Id | None = None
    history: Session = None
    cart: Cart = None
    horizon: Horizon = None
    n: Count = 10
    include_seen: IncludeSeen = False
    only_seen: OnlySeen = False


class Similar(ForList):
    """An item's alternatives, or what is bought with it."""

    item: Id
    user: Id | None = Field(None, description="Who sees it, for the record and the control group.")
    together: bool = Field(False, description="List what is bought with it.")
    same: list[str] | None = Field(
        None, max_length=_FEW, description="Columns in which the list keeps to its values."
    )
    n: Count = 10


class Rank(ForList):
    """Puts given items in the order of a user, of a session's history, or of both together."""

    model_config = _OF_SOMEONE

    user: Id | None = None
    history: Session = None
    cart: Cart = None
    horizon: Horizon = None
    candidates: Annotated[list[Id], Field(max_length=limits.REQUEST_ITEMS, fail_fast=True)]


class Explain(_WithRules):
    """The parts of an item's score for a user, for a session's history, or for both together."""

    model_config = _OF_SOMEONE

    user: Id | None = None
    history: Session = None
    cart: Cart = None
    horizon: Horizon = None
    item: Id
    n: Count = 10
    include_seen: IncludeSeen = False
    only_seen: OnlySeen = False


class History(Message):
    """What a user has had: the latest first if the model knows the order, else the largest."""

    user: Id
    n: Count = 10
    columns: Columns = None


class Search(Message):
    """Ids that hold some text. An item's cells count too."""

    side: Literal["user", "item"]
    text: str = Field("", max_length=200)
    n: Count = 10
    columns: Columns = None


Name = Annotated[
    str,
    Field(min_length=1, max_length=limits.EVENT_TEXT, pattern=r"^[^\x00]*[^\x00\s][^\x00]*$"),
    BeforeValidator(_id),
]
_NAME = WithJsonSchema({"type": ["string", "integer"], "minLength": 1})


class LiveEvent(Message):
    """Something that a user has done."""

    user: Annotated[Name, _NAME]
    item: Annotated[Name, _NAME]
    time: Annotated[str, Field(max_length=100)] | FiniteFloat | None = Field(
        None, description="Seconds since 1970, or ISO 8601. The default is when it is received."
    )
    kind: Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")] | None = None
    value: Annotated[FiniteFloat, Field(ge=-limits.EVENT_VALUE, le=limits.EVENT_VALUE)] | None = (
        None
    )
    order: Annotated[Name, _NAME] | None = None
    id: Annotated[Name, _NAME] | None = Field(None, description="By which it counts only once.")
    list: Annotated[Name, _NAME] | None = Field(None, description="The id of the list behind it.")


class Batch(Message):
    """Events to commit to the journal, all or none."""

    events: Annotated[list[LiveEvent], Field(max_length=limits.REQUEST_EVENTS, fail_fast=True)]


class Forget(Message):
    """People to remove from the journal, the record of lists, every worker and the model file."""

    model_config = ConfigDict(
        json_schema_extra={"anyOf": [{"required": [name]} for name in ("user", "users")]}
    )

    user: Annotated[Name, _NAME] | None = None
    users: list[Annotated[Name, _NAME]] | None = Field(None, max_length=limits.REQUEST_ITEMS)


class Taken(BaseModel):
    """What came of a batch of events."""

    accepted: int
    skipped: int = Field(description="Those that the journal had, or that are of forgotten people.")


class Removed(BaseModel):
    """How many people were forgotten, whether or not anything was known of them."""

    forgotten: int


class Item(BaseModel):
    """One item of a list."""

    item: str
    score: float
    columns: dict[str, Any] | None = None


class Items(BaseModel):
    """A list of items, best first."""

    items: list[Item]
    source: Literal["model", "best-sellers"]
    skipped: int = Field(description="Unknown items in the request.")
    id: str | None = Field(None, description="With a journal: for an event's `list` to name.")
    control: bool | None = Field(None, description="Whether the user is in the control group.")


class Share(BaseModel):
    """One part of a score."""

    signal: str
    item: str | None = Field(description="The past item that it comes from, if one does.")
    contribution: float
    columns: dict[str, Any] | None = None


class Effects(BaseModel):
    """What the rules do to an item."""

    boost: float | None = Field(None, description="Its factor.")
    pin: int | None = Field(None, description="Its place.")
    barred_by: list[str] | None = None


class Explanation(BaseModel):
    """A score, its total for each signal, its largest parts, and the effects of the rules."""

    score: float
    signals: dict[str, float]
    items: list[Share]
    rules: Effects


class Had(BaseModel):
    """An item that a user has had."""

    item: str
    value: float
    columns: dict[str, Any] | None = None


class Past(BaseModel):
    """A user's items, and how many there are in all."""

    items: list[Had]
    total: int


class Match(BaseModel):
    """A user or an item that holds the text."""

    id: str
    columns: dict[str, Any] | None = None


class Matches(BaseModel):
    """The results of a search."""

    matches: list[Match]


class Facts(BaseModel):
    """The model that is being served."""

    model: str
    users: int
    items: int
    columns: dict[str, Literal["text", "other", "vector"]]
    explains: bool
    scenarios: list[str]


class Health(BaseModel):
    """Whether it serves, and whether its model is the file's current one."""

    status: Literal["ok"]
    current: bool
    journal: bool | None = Field(None, description="With a journal: whether it answers.")


class Problem(BaseModel):
    """Why a request was refused, and any field that is the cause."""

    error: str
    field: str | None = None

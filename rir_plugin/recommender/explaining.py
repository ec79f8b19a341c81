"""Why an item stands where it does in one list: its score's parts, and what the rules do to it."""

from typing import Any, NamedTuple

from ..data.spelling import as_ids
from ..models.ranker import Contribution
from ..rules.rule import BadField
from ..rules.selection import Selection
from .answering import check_person
from .lookup import Visit, rows_of
from .personal import PersonalList
from .request import Fallback, Request
from .snapshot import Snapshot

_DEPTH = 100  # the places within which a cap is seen to pass over an item


class Explanation(NamedTuple):
    """The parts of a score, the largest first, and the effects of the rules."""

    parts: list[Contribution]
    rules: dict[str, Any]  # any of boost, its factor; pin, its place; and barred_by, a list


def explanation(snapshot: Snapshot, request: Request, item: object) -> Explanation:
    """Explains an item's score in the request's one list."""
    if not snapshot.ranker.capabilities.explains:
        raise BadField("model", f"{snapshot.model_name} can't explain a score; RIR can")
    name, user = None if request.users is None else as_ids(request.users)[0], -1
    if name is not None:
        has_visit = request.history is not None or request.cart is not None
        fallback = request.fallback if has_visit else Fallback.NONE
        user = rows_of(snapshot.users, as_ids(name), "user", fallback).item()
    row = rows_of(snapshot.items, as_ids(item), "item").item()
    visit = Visit.from_request(snapshot.ledger, request)
    if user < 0 and visit.is_empty:
        raise BadField("user", "give a user, a history with an item of interest, or a cart")
    check_person(request, visit)
    personal = PersonalList(snapshot, request, visit, name, user)
    selection = personal.narrowed(snapshot.catalogue.selection(request.rules))
    parts, effects = personal.contributions(row), dict[str, Any]()
    if selection.boosts and (halvings := selection.boosts.halvings[row]):
        parts.append(Contribution("boost", -1, selection.boosts.rise_of(row, personal.search)))
        effects["boost"] = float(f"{2 ** min(halvings, 1000):.12g}")
    causes = _causes_of_barring(snapshot, request, visit, personal, row)
    if causes or (causes := ["cap"] * _is_passed_over(selection, personal, row)):
        effects["barred_by"] = causes
    elif row in (places := dict(selection.pins)):
        effects["pin"] = places[row]
    return Explanation(sorted(parts, key=lambda part: -part.contribution), effects)


def _causes_of_barring(
    snapshot: Snapshot, request: Request, visit: Visit, personal: PersonalList, item: int
) -> list[str]:
    catalogue, everything = snapshot.catalogue, Selection(len(snapshot.items))
    of_person = "cart" if item in visit.cart else "only_seen" if request.only_seen else "seen"
    selections = {"retired": catalogue.on_offer, of_person: personal.narrowed(everything)}
    for scenario, rules in catalogue.layers(request.rules):
        for name, value in rules.items():
            label = f"{name} of {scenario}" if scenario else name
            selections[label] = catalogue.narrowed(everything, {name: value})
    return [cause for cause, selection in selections.items() if not selection.holds(item)]


def _is_passed_over(selection: Selection, personal: PersonalList, item: int) -> bool:
    if not selection.caps:
        return False
    capped, uncapped = (
        item in among.best(personal.search, 1, _DEPTH)[0]
        for among in (selection, selection._replace(caps=()))
    )
    return uncapped and not capped

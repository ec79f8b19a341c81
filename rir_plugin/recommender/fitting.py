"""A fit, a refit from the model's own events, and when one is due (docs/updates.md)."""

import copy
from dataclasses import replace
from typing import Any

from ..data.events import Events, events_on
from ..data.id_map import Ids
from ..data.interactions import Interactions, with_items
from ..data.item_table import ItemTable
from ..data.kinds import Kinds, chosen_target
from ..data.options import NO_TARGET
from ..features.kinds import Columns
from ..history.forgotten import Forgotten
from ..history.history import History
from ..hybrid.model import HybridRIR, fit_model, uses_features
from ..io.files import digest_of
from ..io.names import place_named
from ..io.permissions import access_of
from ..io.reading import merged_events
from ..models.rir import RIR
from ..persistence.registry import clone
from ..runtime.threads import single_threaded_blas
from ..settings import plain_values, setting_names
from .fitted import Fitted, learnt_columns
from .sources import weighting_of

# By what share of the fit's events a history may grow before a refit is due. A hybrid's neighbours
# and weights go stale long before factors do: on validation data, 0.15% more events cost it 2.4%.
_HYBRID_GROWTH, _OTHER_GROWTH = 0.001, 0.2
_FEW_EVENTS = 20


def default_model(present: RIR | HybridRIR, is_hybrid: bool) -> RIR | HybridRIR:
    """With the settings that a program has assigned to the present one."""
    kind, usual = HybridRIR if is_hybrid else RIR, plain_values(type(present)())
    assigned = {name: v for name, v in plain_values(present).items() if v != usual[name]}
    return kind(**{name: assigned[name] for name in assigned.keys() & setting_names(kind)})


def trained(
    model: Any,
    interactions: Interactions,
    events: Events,
    table: ItemTable | None,
    show_progress: bool = False,
) -> Any:
    """A fresh copy of the model, fitted. The events may be on any ids."""
    model, matrix = clone(model), liked_matrix(interactions)
    if isinstance(model, HybridRIR):
        model.target = target_for(model, interactions, events)
    known = events_on(events, interactions.user_ids, interactions.item_ids)
    features = features_for(model, interactions, table)
    with single_threaded_blas():
        fit_model(model, matrix, known, show_progress, features=features)
    return model


def liked_matrix(interactions: Interactions) -> Any:
    if not (matrix := interactions.liked).nnz and interactions.matrix.nnz:
        raise ValueError("every interaction is negative feedback, so there is nothing to learn")
    return matrix


def target_for(model: HybridRIR, interactions: Interactions, events: Events) -> str | None:
    """The setting by which a hybrid predicts what those interactions count as their target."""
    origin = interactions.origin or {}
    if events.kinds is None or "target" not in origin:
        return model.target
    is_chosen_anyway = chosen_target(Kinds.of(events.kinds).names, model.target) == origin["target"]
    return model.target if is_chosen_anyway else origin["target"] or NO_TARGET


def features_for(model: object, found: Interactions, table: ItemTable | None) -> Columns | None:
    """For the fit that `around` will follow."""
    return table.rows_for(table.after(found.item_ids)) if table and uses_features(model) else None


def around(
    model: object, interactions: Interactions, events: Events, table: ItemTable | None = None
) -> Fitted:
    """For a model that was trained on them. It may have the table's items too."""
    summary = {"model": type(model).__name__} | interactions.summary
    if table and learnt_columns(model):
        interactions = with_items(interactions, table.after(interactions.item_ids))
    return Fitted(model, History.of(interactions, events), table=table, summary=summary)


def with_past(
    fitted: Fitted, log: object, item_features: object, forgotten: Forgotten, retired: Ids
) -> Fitted:
    """With what a fit knows of its sources, and of the model that it replaces."""
    digest = digest_of(log, (fitted.ledger.origin or {}).get("options", {}).get("sheet"))
    history = replace(fitted.history, digests=(digest,) if digest else (), forgotten=forgotten)
    return replace(fitted, history=history, retired=retired, access=access_of(log, item_features))


def refitted(fitted: Fitted) -> Fitted:
    """As a fit on all its events would leave it, with all else that it has been told."""
    history, model, table = fitted.history, fitted.model, fitted.table
    if not history.holds_all_events:
        raise ValueError("the model does not hold all its events; run rir fit on the whole log")
    events = history.events()
    if history.ledger.target is None and not (origin := events.origin or {}).get("target_is_given"):
        # Purchases may have come only since the fit.
        events = replace(events, origin={k: v for k, v in origin.items() if k != "target"})
    interactions = merged_events(events, weighting_of(history.ledger.whole), False, "the model")
    if overrides := getattr(model, "feature_kinds", None):  # the table may have lost a column
        model, names = copy.copy(model), list(table.columns if table else ())
        model.feature_kinds = {
            n: k for n, k in overrides.items() if place_named(n, names) is not None
        }
    model = trained(model, interactions, events, table)
    if overrides:
        model.feature_kinds = overrides
    fresh = around(model, interactions, events, table)
    history = replace(
        fresh.history, stored=history.stored, digests=history.digests, forgotten=history.forgotten
    )
    return replace(fresh, history=history, retired=fitted.retired, access=fitted.access)


def why_refit(fitted: Fitted) -> str | None:
    """None if no refit is due."""
    history = fitted.history
    if history.has_forgotten_since_fit:
        return "the items' factors have learnt from people who are forgotten"
    new = history.events_since_fit
    is_hybrid = isinstance(fitted.model, HybridRIR)
    most = (_HYBRID_GROWTH if is_hybrid else _OTHER_GROWTH) * (history.stored.count - new)
    # A quiet day adds few events to a long log, but they are all that is known of that day.
    if new > max(most, _FEW_EVENTS) or (is_hybrid and history.events_of_later_days > _FEW_EVENTS):
        return f"{new:,} events have come since the last fit"
    return None

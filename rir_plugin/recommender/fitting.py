"""A fit, a refit from the model's own events, and when one is due (docs/updates.md)."""

from dataclasses import replace
from typing import Any

from ..data.events import Events, events_on
from ..data.id_map import Ids
from ..data.interactions import Interactions, with_items
from ..data.item_table import ItemTable
from ..features.kinds import Columns
from ..history.forgotten import Forgotten
from ..history.history import History
from ..hybrid.model import HybridRIR
from ..io.files import digest_of
from ..io.permissions import access_of
from ..io.reading import merged_events
from ..models.capabilities import capabilities_of, fit_model
from ..models.rir import RIR
from ..persistence.registry import ranker_for
from ..runtime.threads import single_threaded_blas
from ..settings import plain_values, setting_names
from .snapshot import Snapshot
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
    model, matrix = ranker_for(model).for_data(interactions, events), liked_matrix(interactions)
    known = events_on(events, interactions.user_ids, interactions.item_ids)
    features = features_for(model, interactions, table)
    with single_threaded_blas():
        fit_model(model, matrix, known, show_progress, features=features)
    return model


def liked_matrix(interactions: Interactions) -> Any:
    if not (matrix := interactions.liked).nnz and interactions.matrix.nnz:
        raise ValueError("every interaction is negative feedback, so there is nothing to learn")
    return matrix


def features_for(model: object, found: Interactions, table: ItemTable | None) -> Columns | None:
    """For the fit that `around` will follow."""
    return (
        table.rows_for(table.after(found.item_ids))
        if table and capabilities_of(model).uses_features
        else None
    )


def around(
    model: object, interactions: Interactions, events: Events, table: ItemTable | None = None
) -> Snapshot:
    """For a model that was trained on them. It may have the table's items too."""
    summary = {"model": type(model).__name__} | interactions.summary
    if table and ranker_for(model).features:
        interactions = with_items(interactions, table.after(interactions.item_ids))
    return Snapshot(model, History.of(interactions, events), table=table, summary=summary)


def with_past(
    snapshot: Snapshot, log: object, item_features: object, forgotten: Forgotten, retired: Ids
) -> Snapshot:
    """With what a fit knows of its sources, and of the model that it replaces."""
    digest = digest_of(log, (snapshot.ledger.origin or {}).get("options", {}).get("sheet"))
    history = replace(snapshot.history, digests=(digest,) if digest else (), forgotten=forgotten)
    return replace(snapshot, history=history, retired=retired, access=access_of(log, item_features))


def refitted(snapshot: Snapshot) -> Snapshot:
    """As a fit on all its events would leave it, with all else that it has been told."""
    history, model, table = snapshot.history, snapshot.model, snapshot.table
    if not history.holds_all_events:
        raise ValueError("the model does not hold all its events; run rir fit on the whole log")
    events = history.events()
    if history.ledger.target is None and not (origin := events.origin or {}).get("target_is_given"):
        # Purchases may have come only since the fit.
        events = replace(events, origin={k: v for k, v in origin.items() if k != "target"})
    interactions = merged_events(events, weighting_of(history.ledger.whole), False, "the model")
    # The table may have lost a column that a setting names, and may get it again.
    usable = snapshot.ranker.for_columns(list(table.columns if table else ()))
    model = ranker_for(trained(usable, interactions, events, table)).with_settings_of(model)
    fresh = around(model, interactions, events, table)
    history = replace(
        fresh.history, stored=history.stored, digests=history.digests, forgotten=history.forgotten
    )
    return replace(fresh, history=history, retired=snapshot.retired, access=snapshot.access)


def why_refit(snapshot: Snapshot) -> str | None:
    """None if no refit is due."""
    history = snapshot.history
    if history.has_forgotten_since_fit:
        return "the items' factors have learnt from people who are forgotten"
    new = history.events_since_fit
    is_hybrid = snapshot.ranker.capabilities.uses_events
    most = (_HYBRID_GROWTH if is_hybrid else _OTHER_GROWTH) * (history.stored.count - new)
    # A quiet day adds few events to a long log, but they are all that is known of that day.
    if new > max(most, _FEW_EVENTS) or (is_hybrid and history.events_of_later_days > _FEW_EVENTS):
        return f"{new:,} events have come since the last fit"
    return None

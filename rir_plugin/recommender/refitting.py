"""A refit from the model's own events, and when one is due (docs/running.md)."""

from dataclasses import replace

from ..data.dataset import Dataset
from ..io.reading import merged_events
from ..persistence.registry import ranker_for
from ..training.fitting import Schedule
from ..training.recipe import ModelRecipe
from .snapshot import Snapshot
from .sources import weighting_of
from .training import snapshot_around, training_of

# By what share of the fit's events a history may grow before a refit is due. A hybrid's neighbours
# and weights go stale long before factors do: on validation data, 0.15% more events cost it 2.4%.
_HYBRID_GROWTH, _OTHER_GROWTH = 0.001, 0.2
_FEW_EVENTS = 20


def refitted(snapshot: Snapshot) -> Snapshot:
    """A fit on all the model's events. Its table, rules, retired items and all else stay."""
    history, model, table = snapshot.history, snapshot.model, snapshot.table
    if not history.holds_all_events:
        raise ValueError("the model does not hold all its events; run rir fit on the whole log")
    events = history.events()
    if history.ledger.target is None and not (origin := events.origin or {}).get("target_is_given"):
        # Purchases may have come only since the fit.
        events = replace(events, origin={k: v for k, v in origin.items() if k != "target"})
    weighting = weighting_of(history.ledger.whole)
    dataset = Dataset(merged_events(events, weighting, False, "the model"), events, weighting)
    # The table may have lost a column that a setting names, and may get it again.
    usable = snapshot.ranker.for_columns(list(table.columns if table else ()))
    trained = training_of(ModelRecipe(usable), dataset, table, Schedule()).run()
    fresh = snapshot_around(ranker_for(trained).with_settings_of(model), dataset, table)
    lasting = ("stored", "digests", "forgotten", "journals", "journalled")
    history = replace(fresh.history, **{name: getattr(history, name) for name in lasting})
    kept = replace(fresh, history=history, retired=snapshot.retired, access=snapshot.access)
    return kept.with_rules(snapshot.rules)


def why_refit(snapshot: Snapshot) -> str | None:
    """The reason why a refit is due, or None."""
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

"""From whatever a fit is given to the interactions that it trains on."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.dataset import Dataset
from ..data.events import Events
from ..data.interactions import Interactions
from ..data.options import Weighting
from ..history.forgotten import Forgotten
from ..history.ledger import Ledger
from ..history.merged import events_of
from ..io.names import is_count, is_flag, is_rating
from ..io.reading import events_to_merge, merged_events, name_of
from ..models.capabilities import Capabilities
from ..settings import setting_names


def dataset_in(
    source: object, options: dict[str, Any], target: str | None, forgotten: Forgotten
) -> Dataset:
    """Reads anything that a fit takes. `target` is the model's, for where the options have none."""
    if isinstance(source, Interactions):
        if options:
            raise TypeError(f"{min(options)} does not apply to interactions that are read already")
        given = replace(source, matrix=source.matrix.tocsr())
        events, weighting = events_of(given), weighting_of(given)
        is_as_read = events is given.events
        if not forgotten.unwanted(events).any() and not (is_as_read and target):
            return Dataset(given, events, weighting)
        with_times = False
    elif isinstance(source, Events):
        events, weighting = source, dict(options)
        with_times, keep_ids = (weighting.pop(name, False) for name in ("with_times", "keep_ids"))
        if not forgotten.unwanted(events).any():
            weighting = {"target": target} | weighting
            merged = events.to_interactions(keep_ids=keep_ids, with_times=with_times, **weighting)
            return Dataset(merged, events, weighting)
    else:
        options = dict(options)
        with_times = options.pop("with_times", False)
        events, weighting = events_to_merge(source, options, "needed" if with_times else "if there")
    events = without_forgotten(events, forgotten)
    weighting = {"target": target} | weighting
    return Dataset(merged_events(events, weighting, with_times, name_of(source)), events, weighting)


def without_forgotten(events: Events, forgotten: Forgotten) -> Events:
    """Drops forgotten people's events, and the ids of those who have none left."""
    if not (is_unwanted := forgotten.unwanted(events)).any():
        return events
    is_kept = np.isnan(forgotten.times_of(events.user_ids))
    is_kept[events.users[~is_unwanted]] = True
    kept = events.take(~is_unwanted)
    return replace(
        kept,
        users=(np.cumsum(is_kept, dtype=np.int32) - 1)[kept.users],
        user_ids=events.user_ids[is_kept],
        guests=events.guests,
        summary=events.summary | {"skipped_events_of_forgotten_users": int(is_unwanted.sum())},
    )


def weighting_of(interactions: Interactions) -> dict[str, Any]:
    """The options by which they were merged. The target is in the events' origin."""
    origin = interactions.origin or {}
    return {name: origin[name] for name in (origin.keys() & setting_names(Weighting)) - {"target"}}


def require_times(interactions: Interactions, capabilities: Capabilities) -> None:
    """Refuses interactions whose source had times that they lack, if those would be missed."""
    origin = interactions.origin or {}
    if problem := origin.get("time_problem"):
        raise ValueError(f"the times of these interactions could not be read: {problem}")
    is_bare = all(
        p is None for p in (interactions.events, interactions.times, interactions.rated_at)
    )
    if is_bare and "time" in origin.get("labels", ()) and capabilities.uses_events:
        raise ValueError("these interactions have lost their log's times; give the log itself")


def with_values_like(events: Events, ledger: Ledger) -> Events:
    """Matches an update's values to the fit's, where one has ratings and the other counts."""
    fitted, given = ((part.origin or {}).get("labels") for part in (ledger, events))
    if events.values is None or not (fitted and given):
        return events
    earlier, name, values = str(fitted.get("value", "")), str(given["value"]), events.values
    if is_rating(earlier) and is_count(name):  # a quantity of 1 is no one-star rating
        return replace(events, values=np.where(values > 0, ledger.typical, values))
    has_low_ratings = is_rating(name) and values.min() <= 0.4 * max(values.max(), 5)
    if (
        has_low_ratings
        and not is_flag(name)
        and (ledger.origin or {})["repeats"] == "sum"
        and not is_rating(earlier)
    ):
        raise ValueError(
            f"the column {name} has low ratings, but the model was fitted on no ratings, and would "
            "count them as interest; leave them out, or pass --value-column none"
        )
    return events

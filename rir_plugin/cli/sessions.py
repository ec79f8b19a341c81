"""The flags that describe a session or a cart, and what its list predicts."""

import argparse
from typing import Any

from . import options as shared


def add_session_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_ids(
        add, "--history", "the items of a session, the latest last; of one --user or none"
    )
    add("--history-kinds", nargs="+", metavar="KIND", help="a kind for each item of --history")
    add("--history-times", nargs="+", metavar="TIME", help="a time for each item of --history")
    shared.add_ids(add, "--cart", "the items of an order so far, whose rest the list predicts")
    add("--only-seen", action="store_true", help="just what --user has had, what is due first")
    add(
        "--horizon",
        choices=["next", "period"],
        help="for a hybrid: the next event or the coming days (default: next after --history)",
    )


def session_arguments(options: argparse.Namespace, model: object) -> dict[str, Any]:
    """The arguments `history`, `cart`, `only_seen` and `horizon`, where they are given."""
    from ..models.capabilities import capabilities_of

    if not capabilities_of(model).uses_events:
        shared.refuse_given(options, ["horizon"], "this model has one score for all lists")
    asked: dict[str, Any] = {"horizon": options.horizon}
    asked |= {name: value for name in ("cart", "only_seen") if (value := getattr(options, name))}
    if not options.history:
        shared.refuse_given(options, ["history_kinds", "history_times"], "it is for --history")
        return asked
    events = [{"item": item} for item in options.history]
    for name, values in (("kind", options.history_kinds), ("time", options.history_times)):
        if values and len(values) != len(events):
            raise ValueError(
                f"--history has {len(events)} items, but --history-{name}s has {len(values)}"
            )
        for event, value in zip(events, values or (), strict=False):
            event[name] = value
    return asked | {"history": events}

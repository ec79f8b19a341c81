"""Show what is read from a file of interactions, or what a saved model holds."""

import argparse
import json
from typing import Any

from ..io.names import ROLES
from . import options as shared
from . import reading

_ROLES = (*ROLES, "kind", "order")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help=f"{reading.FILE_HELP}; or a model")
    parser.add_argument("--json", action="store_true", help="print JSON")
    reading.add_item_features(parser, "whose columns' kinds to show")
    reading.add_feature_kinds(parser)
    reading.add_input_options(parser)


def _of_log(options: argparse.Namespace) -> dict[str, Any]:
    import numpy as np

    from ..data.kinds import Kinds
    from ..features.kinds import kinds_of
    from ..hybrid.model import HybridRIR
    from ..io.item_tables import read_item_table
    from ..io.reading import merged_events

    if not options.item_features:
        shared.refuse_given(options, ["feature_kinds"], "it is for --item-features")
    events, weighting = reading.read_events(options, options.file, "optional")
    interactions = merged_events(events, weighting, False, options.file)
    values = interactions.matrix.data
    summary = interactions.summary | {
        "lowest_value": float(values.min()),
        "highest_value": float(values.max()),
        "first_users": interactions.user_ids[:5].tolist(),
        "first_items": interactions.item_ids[:5].tolist(),
    }
    if events.kinds is not None:
        codes, names = Kinds.from_names(events.kinds)
        counts = np.bincount(codes)
        summary["kinds"] = {names[k]: int(counts[k]) for k in np.argsort(-counts)[:20] if counts[k]}
    if options.item_features:
        table = read_item_table(
            options.item_features, interactions.origin, log_items=events.item_ids
        )
        overrides = HybridRIR(feature_kinds=options.feature_kinds).feature_kinds
        summary["item_table"] = table.coverage(interactions.item_ids) | table.summary
        summary["feature_kinds"] = kinds_of(table.columns, overrides)
    return summary


def _of_model(options: argparse.Namespace) -> dict[str, Any]:
    from ..recommender.snapshot import Snapshot

    unused = ["item_features", "feature_kinds", *reading.input_values(options)]
    shared.refuse_given(options, unused, "the file is a model")
    snapshot = Snapshot.load(options.file)
    summary: dict[str, Any] = {"model": snapshot.model_name, "users": len(snapshot.users)}
    summary |= {"items": len(snapshot.items), "interactions": snapshot.ledger.whole.matrix.nnz}
    history = snapshot.history
    summary |= {
        "events": history.stored.count if history.holds_all_events else None,
        "events_since_the_fit": history.events_since_fit,
        "target": snapshot.ledger.target,
        "retired_items": len(snapshot.retired),
        "forgotten_users": len(history.forgotten.until),
    }
    if snapshot.rules:
        summary["rules"] = snapshot.rules
    if snapshot.table:
        learnt = {name: kind for name, (kind, _) in snapshot.ranker.features.items()}
        summary["item_table"] = snapshot.table.coverage(
            snapshot.items.ids[snapshot.ledger.counts > 0]
        )
        summary["feature_kinds"] = dict.fromkeys(snapshot.table.columns, "rules") | learnt
    return summary


def run(options: argparse.Namespace) -> None:
    from ..io.archive import is_archive

    summary = _of_model(options) if is_archive(options.file) else _of_log(options)
    if options.json:
        print(json.dumps(summary, indent=2))
        return
    for name, value in summary.items():
        if name == "columns":
            shown = {role: repr(value[role]) if role in value else "none" for role in _ROLES}
            value = ", ".join(f"{role} = {column}" for role, column in shown.items())
        elif isinstance(value, dict):
            value = ", ".join(f"{role} = {column!r}" for role, column in value.items())
        elif isinstance(value, list):
            value = ", ".join(map(repr, value))
        elif value and not isinstance(value, str):
            value = f"{value:,}"
        if value:
            print(f"{name.replace('_', ' ') + ':':26}{value}")

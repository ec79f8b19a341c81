"""Train a model on a file of interactions, and save it with its ids."""

import argparse
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..io.atomic import check_outputs
from . import options as shared
from . import process, reading, rules, splitting

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..data.item_table import ItemTable
    from ..experiments.config import Config
    from ..recommender.snapshot import Snapshot


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help=reading.FILE_HELP)
    add(
        "-o",
        "--output",
        required=True,
        type=shared.output,
        metavar="MODEL",
        help="the file to write",
    )
    add(
        "--early-stopping",
        type=shared.at_least(1),
        nargs="?",
        const=3,
        metavar="PATIENCE",
        help="find the best epoch on a validation part, giving up after this many worse ones "
        "(default: 3); then fit all the data for that long",
    )
    add(
        "--force",
        action="store_true",
        help="replace a model even with under a fifth of its events, or retire over half its items",
    )
    add("--metric", default="ndcg@10", help="for early stopping (default: ndcg@10)")
    splitting.add_validation_split(parser)
    add(
        "--checkpoint",
        type=shared.kept_file,
        metavar="FILE",
        help="saved each epoch; the same command goes on from it, and removes it when done",
    )
    reading.add_item_features(parser, "for the rules, and for a hybrid to learn from")
    reading.add_feature_kinds(parser)
    rules.add_rules_file(parser, "to store, in place of those of the file that it replaces")
    shared.add_model_options(parser)
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..models.factors import FactorModel
    from ..recommender.fitting import FitJob, run_fit
    from ..training.fitting import Schedule

    _check(options)
    splits = bool(options.early_stopping)
    named = shared.named_config(options, splits)
    if named and isinstance(named.build(), FactorModel):
        raise ValueError(f"{named.model} is a baseline for benchmarks, and can't be saved")

    chosen: list[tuple[str, str]] = []  # the model's name, and the size of what it is fitted on

    def choose(dataset: "Dataset", table: "ItemTable | None", is_hybrid: bool) -> "Config":
        reading.report(options.file, dataset.interactions.summary)
        reading.report_table(options.item_features, table, dataset.interactions.item_ids)
        config = shared.chosen_config(options, splits, "hybrid" if is_hybrid else "rir")
        config = reading.for_the_task(config, options, dataset)
        if options.feature_kinds:
            config = config.changed({"feature_kinds": options.feature_kinds})
        chosen.append((config.model, str(dataset.interactions)))
        return config

    def on_resuming(epochs: int) -> None:
        shared.announce(f"going on from epoch {epochs} in {options.checkpoint}")

    schedule = Schedule(
        options.early_stopping,
        options.metric,
        options.split,
        options.seed,
        options.checkpoint,
        show_progress=sys.stderr.isatty() or None,
    )
    target, given = named.params.get("target") if named else None, reading.input_values(options)
    job = FitJob(
        options.file,
        given,
        target,
        options.item_features,
        schedule,
        options.output,
        options.force,
        options.rules,
    )
    snapshot = run_fit(job, choose, on_resuming=on_resuming)
    for line in _remarks(snapshot, *chosen[0], options):
        process.report(line, options.output)


def _remarks(
    snapshot: "Snapshot", model: str, held: str, options: argparse.Namespace
) -> Iterator[str]:
    summary = snapshot.summary
    if counts := reading.described(summary["carried_over"]):
        held = str(snapshot.ledger.whole)
        yield f"carried over from updates during the fit: {counts}"
    if "live_events" in summary:
        yield f"live events taken over from the earlier model: {summary['live_events']:,}"
    if len(snapshot.retired):
        yield f"retired items: {len(snapshot.retired):,}"
    if snapshot.rules:
        yield f"stored rules: {', '.join(snapshot.rules)}"
    for name, (kind, share) in snapshot.ranker.features.items():
        yield f"learnt from {name} as {kind}, with a share of {share:.0%}"
    if "best_epoch" in summary:
        score = f"{options.metric} {summary['validation_score']:.4f}"
        yield f"best epoch: {summary['best_epoch']}, with validation {score}"
    target = f", with the target {summary['target']}" if "target" in summary else ""
    yield f"saved {options.output}: {model} on {held}{target}"


def _check(options: argparse.Namespace) -> None:
    if not options.item_features:
        shared.refuse_given(options, ["feature_kinds"], "it is for --item-features")
    if options.split and not options.early_stopping:
        raise ValueError("--split says how --early-stopping validates; give both or neither")
    if not options.early_stopping:
        shared.refuse_given(options, ["metric"], "it is for --early-stopping")
    check_outputs(
        [options.output, options.checkpoint],
        [options.file, options.config, options.item_features, options.rules],
    )

"""Train a model on a file of interactions, and save it with its ids."""

import argparse
import sys

from . import options as shared
from . import process, reading, splitting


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
    shared.add_model_options(parser)
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..data.events import events_on
    from ..io.atomic import taking_turns
    from ..models.factors import FactorModel
    from ..persistence.registry import ranker_for
    from ..recommender import fitting
    from ..recommender.replacing import Predecessor
    from ..recommender.sources import without_forgotten
    from ..training.fitting import Training

    _check(options)
    named = shared.named_config(options, splits=bool(options.early_stopping))
    if named and isinstance(named.build(), FactorModel):
        raise ValueError(f"{named.model} is a baseline for benchmarks, and can't be saved")
    predecessor = Predecessor.at(options.output)
    events, weighting = reading.read_events(options, options.file, "if there", named)
    events = without_forgotten(events, predecessor.forgotten)
    if options.early_stopping:
        options.split = options.split or splitting.usual_split(events)
    log = reading.merged(options, options.file, events, weighting)
    found = log.whole
    table = reading.item_table(options, found.item_ids, found.origin)
    if not options.force:
        predecessor.check_size(found, events)
    retired = predecessor.retired(found, table, options.force)
    config = reading.config_for(options, log, splits=bool(options.early_stopping))
    if options.feature_kinds:
        config = config.changed({"feature_kinds": options.feature_kinds})
    model = ranker_for(config.build()).for_data(found, events)
    config = config.changed(config.taken({"target": ranker_for(model).target}))
    training = Training(
        config,
        fitting.liked_matrix(found),
        options.early_stopping,
        options.metric,
        options.seed,
        options.checkpoint,
        show_progress=sys.stderr.isatty() or found.matrix.nnz > 1_000_000,
        timeline=log.timeline,
        events=events_on(events, found.user_ids, found.item_ids),
        features=fitting.features_for(model, found, table),
    )
    if training.resumed_at:
        print(f"going on from epoch {training.resumed_at} in {options.checkpoint}", file=sys.stderr)
    model = training.run()
    fitted = fitting.around(model, found, events, table)
    sources = options.file, options.item_features
    fitted = fitting.with_past(fitted, *sources, predecessor.forgotten, retired)
    with taking_turns(options.output):  # or an update in hand would put the old model back
        fitted, carried = predecessor.carried_into(fitted)
        fitted.save(options.output)
    held = found
    if counts := reading.described(carried):
        held = fitted.ledger.whole
        process.report(f"carried over from updates during the fit: {counts}", options.output)
    if len(fitted.retired):
        process.report(f"retired items: {len(fitted.retired):,}", options.output)
    for name, (kind, share) in fitted.ranker.features.items():
        process.report(f"learnt from {name} as {kind}, with a share of {share:.0%}", options.output)
    if options.checkpoint:
        options.checkpoint.unlink(missing_ok=True)
    if training.scores:
        best = max(training.scores)
        line = f"best epoch: {training.best_epoch}, with validation {options.metric} {best:.4f}"
        process.report(line, options.output)
    target = f", with the target {found.summary['target']}" if "target" in found.summary else ""
    process.report(f"saved {options.output}: {config.model} on {held}{target}", options.output)


def _check(options: argparse.Namespace) -> None:
    if not options.item_features:
        shared.refuse_given(options, ["feature_kinds"], "it is for --item-features")
    if options.split and not options.early_stopping:
        raise ValueError("--split says how --early-stopping validates; give both or neither")
    if not options.early_stopping:
        shared.refuse_given(options, ["metric"], "it is for --early-stopping")
    shared.check_outputs(
        [options.output, options.checkpoint], [options.file, options.config, options.item_features]
    )

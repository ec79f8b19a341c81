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
    reading.add_kind_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..data.events import events_on
    from ..io.atomic import taking_turns
    from ..io.files import digest_of
    from ..models.factors import FactorModel
    from ..recommender.fitted import Fitted, features_for
    from ..training.fitting import Training

    config = shared.chosen_config(options, splits=bool(options.early_stopping))
    config = reading.for_the_task(config, options)
    if options.feature_kinds:
        if not options.item_features:
            shared.refuse_given(options, ["feature_kinds"], "it is for --item-features")
        config = config.changed({"feature_kinds": options.feature_kinds})
    if isinstance(config.build(), FactorModel):
        raise ValueError(f"{config.model} is a baseline for benchmarks, and can't be saved")
    if options.split and not options.early_stopping:
        raise ValueError("--split says how --early-stopping validates; give both or neither")
    if not options.early_stopping:
        shared.refuse_given(options, ["metric"], "it is for --early-stopping")
    shared.check_outputs(
        [options.output, options.checkpoint], [options.file, options.config, options.item_features]
    )
    found, timeline, events, _ = reading.read(options, options.file, [config], recent=True)
    digest, table = (
        digest_of(options.file),
        reading.item_table(options, found.item_ids, found.origin),
    )
    events = None if events is None else events_on(events, found.user_ids, found.item_ids)
    training = Training(
        config,
        found.matrix,
        options.early_stopping,
        options.metric,
        options.seed,
        options.checkpoint,
        show_progress=sys.stderr.isatty() or found.matrix.nnz > 1_000_000,
        timeline=timeline,
        events=events,
        features=features_for(config.build(), found, table),
    )
    if training.resumed_at:
        print(f"going on from epoch {training.resumed_at} in {options.checkpoint}", file=sys.stderr)
    model = training.run()
    with taking_turns(options.output):  # or an update in hand would put the old model back
        Fitted.of(model, found, events, table, digest).save(options.output)
    for name, (kind, share) in getattr(model, "features", {}).items():
        process.report(f"learnt from {name} as {kind}, with a share of {share:.0%}", options.output)
    if options.checkpoint:
        options.checkpoint.unlink(missing_ok=True)
    if training.scores:
        best = max(training.scores)
        line = f"best epoch: {training.best_epoch}, with validation {options.metric} {best:.4f}"
        process.report(line, options.output)
    process.report(f"saved {options.output}: {config.model} on {found}", options.output)

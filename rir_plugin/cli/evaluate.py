"""Score one model: trained on a split of FILE or, if FILE is a saved model, on --test."""

import argparse
import json
from typing import TYPE_CHECKING

from . import options as shared
from . import reading, splitting

if TYPE_CHECKING:
    from ..experiments.benchmark import Entry


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help=f"a model from `rir fit`, or {reading.FILE_HELP}"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    splitting.add_split_options(parser)
    shared.add_model_options(parser)
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..experiments.table import aligned, cell, title
    from ..io.archive import is_archive

    result = (_of_saved(options) if is_archive(options.file) else _of_trained(options)).summary()
    if options.json:
        print(json.dumps(result["mean"], indent=2))
    else:
        print(aligned([[title(column), cell(result, column)] for column in result["mean"]]))


def _of_trained(options: argparse.Namespace) -> "Entry":
    from ..experiments.benchmark import Entry, Protocol, run_benchmark

    entry = Entry(shared.chosen_config(options), "as given")
    splitting.check(options)
    splits = splitting.splits_of(options, reading.read(options, options.file))
    protocol = Protocol(options.cutoffs, options.auc, seed=options.seed)
    run_benchmark([entry], splits, protocol, shared.announce)
    return entry


def _of_saved(options: argparse.Namespace) -> "Entry":
    from ..experiments.benchmark import Entry
    from ..experiments.config import Config
    from ..kernels.threads import thread_count
    from ..metrics.ranking import evaluate
    from ..recommender import Recommender

    if not options.test or options.model or options.config or options.set:
        raise ValueError(f"{options.file} is a trained model: give --test FILE, and no settings")
    splitting.check(options)
    shared.refuse_given(options, ["factors", "bits", "seed", "min_count"], "the model is trained")
    saved = Recommender.load(options.file)
    saved.model.num_threads = thread_count(options.threads)
    parts = splitting.given_parts(options, saved.interactions, alone=True)
    metrics = evaluate(saved.model, parts.seen, parts.test, options.cutoffs, options.auc)
    return Entry(Config("rir", {}), runs=[metrics])

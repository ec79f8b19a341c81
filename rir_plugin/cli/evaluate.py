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
        widths = {name: f"(95%: ±{width:.4f})" for name, width in result["interval"].items()}
        print(aligned([[title(c), cell(result, c), widths.get(c, "")] for c in result["mean"]]))


def _of_trained(options: argparse.Namespace) -> "Entry":
    from ..experiments.benchmark import Entry, Protocol, run_benchmark

    splitting.check(options)
    dataset = splitting.read(options, shared.named_config(options))
    entry = Entry(reading.config_for(options, dataset), "as given")
    splits = splitting.splits_of(options, dataset)
    protocol = Protocol(options.cutoffs, options.auc, seed=options.seed)
    run_benchmark([entry], splits, protocol, shared.announce)
    splitting.announce_protocol(entry.config.model, options, dataset)
    return entry


def _of_saved(options: argparse.Namespace) -> "Entry":
    from ..experiments.benchmark import Entry
    from ..experiments.config import Config
    from ..experiments.judging import judged
    from ..recommender import Recommender
    from ..recommender.recommender import snapshot_of
    from ..runtime.threads import thread_count

    if not options.test or options.model or options.config or options.set:
        raise ValueError(f"{options.file} is a trained model: give --test FILE, and no settings")
    splitting.check(options)
    shared.refuse_given(
        options, ["factors", "bits", "seed", "min_count", "target"], "the model is trained"
    )
    saved = Recommender.load(options.file)
    saved.model.num_threads = thread_count(options.threads)
    parts = splitting.given_parts(options, snapshot_of(saved).ledger.whole, alone=True)
    if parts.is_empty:
        raise ValueError(f"the model knows no pair of a user and an item in {options.test}")
    if parts.next_events:
        parts.next_events.check(saved.model, type(saved.model).__name__)
    entry = Entry(Config("rir", {}))
    entry.record(judged(saved.model, parts, options.cutoffs, options.auc), {})
    return entry

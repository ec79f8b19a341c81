"""Compare models on the same splits: quality, fit time and recommend time."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as shared
from . import reading

if TYPE_CHECKING:
    from ..experiments.benchmark import Entry

_USUAL_MODELS = ["rir", "rir-logit", "dpr", "discrete-rir", "als", "bpr", "popularity"]
_TUNED, _USUAL_TRIALS = "-tuned", 20


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help=reading.FILE_HELP)
    add(
        "--models",
        type=shared.names,
        metavar="NAME,NAME",
        help=f"{shared.MODELS}, or popularity; NAME-tuned is tuned first "
        f"(default: {','.join(_USUAL_MODELS)})",
    )
    add("--config", action="append", default=[], metavar="YAML", help="adds a model; repeatable")
    add(
        "--tune",
        type=shared.at_least(1),
        metavar="N",
        help=f"trials for every model or, if any is named NAME-tuned, for those ({_USUAL_TRIALS})",
    )
    add("--tune-metric", default="ndcg@10", metavar="METRIC", help="default: ndcg@10")
    add(
        "--metrics",
        type=shared.names,
        default=["ndcg", "recall"],
        metavar="NAME,NAME",
        help="columns, from ndcg, recall, precision, map, mrr, hit_rate and coverage "
        "(default: ndcg,recall); the JSON has them all",
    )
    add(
        "--json",
        nargs="?",
        const="-",
        metavar="FILE",
        help="write the results as JSON; with no FILE, in place of the table",
    )
    add("--report", metavar="HTML", help="write one page with the table and charts")
    reading.add_split_options(parser)
    shared.add_setting_options(parser)
    reading.add_input_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..data.atomic import replacing
    from ..experiments.benchmark import Protocol, run_benchmark
    from ..experiments.machine import describe_machine
    from ..experiments.metrics import parse_metric
    from ..experiments.report import html_report
    from ..experiments.table import columns_for, heading, results_table

    metrics = [f"{name.lower()}@{cutoff}" for cutoff in options.cutoffs for name in options.metrics]
    for metric in (*metrics, options.tune_metric):
        parse_metric(metric)
    json_file = None if options.json == "-" else options.json
    shared.check_outputs([json_file, options.report], [options.data, options.test, *options.config])
    entries, machine = _entries(options), describe_machine()
    found = reading.read(options.data, options)
    splits = reading.splits_of(options, found)
    curve_metric = metrics[0] if options.report else None
    protocol = Protocol(
        options.cutoffs, options.auc, options.tune_metric, options.seed, curve_metric
    )
    run_benchmark(entries, splits, protocol, shared.announce)

    results = [entry.summary() for entry in entries]
    record = {
        "data": {"name": Path(options.data).name, **found.summary},
        "split": "given" if options.test else options.split or "random",
        "splits": len(splits),
        "machine": machine | {"threads": options.threads or machine["threads"]},
        "results": results,
    }
    columns = columns_for(results, metrics + ["auc"] * options.auc)
    if options.json == "-":
        print(json.dumps(record, indent=2))
    else:
        print(f"{Path(options.data).name}: {heading(record)}\n\n{results_table(results, columns)}")
    if json_file:
        with replacing(json_file) as draft:
            draft.write_text(json.dumps(record, indent=2), encoding="utf-8")
    if options.report:
        with replacing(options.report) as draft:
            draft.write_text(html_report(record, columns), encoding="utf-8")


def _entries(options: argparse.Namespace) -> "list[Entry]":
    from ..experiments.benchmark import Entry
    from ..experiments.catalogue import family
    from ..experiments.config import Config
    from ..solvers.declaration import Settings

    models = [name.lower() for name in options.models or ([] if options.config else _USUAL_MODELS)]
    for_all = 0 if any(name.endswith(_TUNED) for name in models) else options.tune or 0
    entries = [
        Entry(
            Config(name.removesuffix(_TUNED), {}),
            trials=options.tune or _USUAL_TRIALS if name.endswith(_TUNED) else for_all,
        )
        for name in models
    ] + [Entry(Config.read(path), Path(path).name, for_all) for path in options.config]

    assigned = shared.assigned_settings(options)
    unused = set(assigned)
    for entry in entries:
        kind = family(entry.config.model)
        if issubclass(kind.kind, Settings):
            taken = {name: value for name, value in assigned.items() if kind.takes(name)}
            unused -= set(taken)
            if taken:
                entry.config = entry.config._replace(params=entry.config.params | taken)
                entry.origin = " ".join(f"{name}={value}" for name, value in taken.items())
        entry.config = entry.config.with_defaults(shared.shared_settings(options))
        entry.config.build()  # so that a bad value stops the run before it starts
        entry.trials *= bool(kind.most_epochs)
    if unused:
        raise ValueError(
            f"--set {min(unused)}: none of this package's chosen models has that setting"
        )
    return entries

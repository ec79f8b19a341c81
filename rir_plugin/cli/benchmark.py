"""Compare models on the same splits: quality, fit time and recommend time."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as shared

if TYPE_CHECKING:
    from ..experiments.benchmark import Entry

_USUAL_MODELS = ["rir", "rir-logit", "dpr", "discrete-rir", "als", "bpr", "popularity"]
_TUNED, _USUAL_TRIALS = "-tuned", 20


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", metavar="DATA", help="a users x items matrix in an .npz file, or ml-100k")
    add(
        "--models",
        type=shared.names,
        metavar="NAME,NAME",
        help="from rir, rir-logit, rir-weighted, dpr, discrete-rir, discrete-rir-rerank, als, bpr "
        "and popularity; NAME-tuned is tuned first "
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
    shared.add_split_options(parser)
    shared.add_setting_options(parser)


def run(options: argparse.Namespace) -> None:
    from ..data.atomic import check_writable, replacing
    from ..data.matrices import load_matrix
    from ..experiments.benchmark import Protocol, run_benchmark
    from ..experiments.machine import describe_machine
    from ..experiments.metrics import parse_metric
    from ..experiments.table import columns_for, results_table

    columns = [f"{name.lower()}@{cutoff}" for cutoff in options.cutoffs for name in options.metrics]
    for metric in (*columns, options.tune_metric):
        parse_metric(metric)
    if options.json not in (None, "-"):
        check_writable(options.json)
    entries, machine = _entries(options), describe_machine()
    machine["threads"] = options.threads or machine["threads"]
    matrix = load_matrix(options.data)
    protocol = Protocol(options.cutoffs, options.auc, options.tune_metric, seed=options.seed)
    splits = shared.splits_of(options, matrix)
    run_benchmark(entries, splits, protocol, lambda step: print(step, file=sys.stderr))

    results = [entry.summary() for entry in entries]
    users, items = matrix.shape
    data = {"name": options.data, "users": users, "items": items, "interactions": matrix.nnz}
    split = "given" if options.test else options.split or "random"
    record = {"data": data, "split": split, "machine": machine, "results": results}
    if options.json == "-":
        print(json.dumps(record, indent=2))
        return
    print(
        f"{options.data}: {users:,} users, {items:,} items, {matrix.nnz:,} interactions; "
        f"{len(splits)} x {split} split; {machine['simd']} on {machine['threads']} threads\n"
    )
    print(results_table(results, columns_for(results, columns + ["auc"] * options.auc)))
    if options.json:
        with replacing(options.json) as draft:
            draft.write_text(json.dumps(record, indent=2), encoding="utf-8")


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

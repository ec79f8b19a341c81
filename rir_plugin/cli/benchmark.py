"""Compare models on the same splits: quality, fit time and recommend time."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..data.options import CASE_SPLITS, NEXT_SPLITS, SHOP_LISTS, TIME_SPLITS
from ..io.atomic import check_outputs
from . import options as shared
from . import reading, splitting

if TYPE_CHECKING:
    from ..data.dataset import Dataset
    from ..experiments.benchmark import Entry, Protocol
    from ..experiments.experiment import Experiment

_USUAL_MODELS = ["rir", "rir-logit", "dpr", "discrete-rir", "als", "bpr", "popularity"]
_USUAL_BY_TIME = ["hybrid", "rir", "als", "best-sellers", "buy-again", "neighbours"]
_USUAL_NEXT = ["hybrid", "rir", "sequential-rules", "session-knn", "best-sellers"]
_USUAL_CARTS = ["hybrid", "co-occurrence", "buy-again", "best-sellers"]
_TUNED, _USUAL_TRIALS = "-tuned", 20
_IN_EXPERIMENTS = ("splits", "test_share", "min_count", "cutoffs", "metrics", "auc", "tune_metric")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="DATA", help=reading.FILE_HELP)
    add(
        "--models",
        type=shared.names,
        metavar="NAME,NAME",
        help=f"{shared.MODELS}, or the baselines best-sellers, buy-again, neighbours, "
        "co-occurrence, sequential-rules, session-knn, tf-idf, popularity, sql-rank, dcf and pph; "
        "NAME-tuned is tuned first "
        f"(default: {','.join(_USUAL_MODELS)}; by time: {','.join(_USUAL_BY_TIME)}; "
        f"for the next item: {','.join(_USUAL_NEXT)}; for carts: {','.join(_USUAL_CARTS)})",
    )
    add(
        "--config",
        action="append",
        default=[],
        metavar="YAML",
        help="adds a model, and is repeatable; or one experiment file, as in configs/paper/",
    )
    add(
        "--tune",
        type=shared.at_least(1),
        metavar="N",
        help=f"trials for every model or, if any is named NAME-tuned, for those ({_USUAL_TRIALS})",
    )
    add("--tune-metric", default="ndcg@10", metavar="METRIC", help="default: ndcg@10")
    add(
        "--validation-share",
        type=shared.share,
        metavar="SHARE",
        help="for tuning (default: 0.1, or one item a user with --split leave-one-out)",
    )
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
    add(
        "--report",
        type=shared.output,
        metavar="HTML",
        help="write one page with a verdict, sample lists, the tables and charts",
    )
    add(
        "--lists",
        type=_list_names,
        metavar="NAME,NAME",
        help=f"the shop's lists to judge against best-sellers, from {', '.join(SHOP_LISTS)} "
        "(default: with --report, all that the log has)",
    )
    add(
        "--plot",
        type=shared.output,
        metavar="SVG",
        help="write the experiment's figure, or quality against time",
    )
    shared.add_include_seen(parser, "tune every model for lists that may have repeats")
    splitting.add_split_options(parser)
    shared.add_setting_options(parser)
    reading.add_input_options(parser)
    reading.add_item_features(
        parser, "for hybrid and tf-idf to learn from, and for the titles of a report"
    )
    # Left as None until an experiment file has had its say.
    usual = {name: parser.get_default(name) for name in _IN_EXPERIMENTS}
    parser.set_defaults(usual=usual, **dict.fromkeys(usual))


def _list_names(text: str) -> list[str]:
    names = shared.names(text.lower())
    if unknown := [name for name in names if name not in SHOP_LISTS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]!r} is none of {', '.join(SHOP_LISTS)}")
    return names


def run(options: argparse.Namespace) -> None:
    from ..evaluation.metrics import parse_metric
    from ..experiments.benchmark import Protocol, run_benchmark
    from ..experiments.figure import Figure
    from ..experiments.machine import describe_machine
    from ..experiments.report import html_report
    from ..experiments.table import (
        CERTAINTY,
        aligned,
        certainty_rows,
        columns_for,
        heading,
        list_rows,
        table_rows,
    )
    from ..experiments.verdict import TITLES, in_words
    from ..models.capabilities import capabilities_of

    experiment = _experiment(options)
    _fill_in(options, experiment.options if experiment else {})
    if experiment and not (options.split or options.test or options.cut):
        options.split = "random"  # a file's protocol does not depend on the data
    splitting.check(options)
    metrics = [f"{name.lower()}@{cutoff}" for cutoff in options.cutoffs for name in options.metrics]
    metrics += ["auc"] * options.auc
    for metric in (*metrics, options.tune_metric):
        parse_metric(metric)
    json_file = None if options.json == "-" else options.json
    outputs = [json_file, options.report, options.plot]
    check_outputs(outputs, [options.file, options.test, options.item_features, *options.config])
    dataset = splitting.read(options, None, as_papers=experiment is not None)
    entries = experiment.entries if experiment else _named_entries(options)
    _apply_settings(entries, options, dataset)
    if not any(entry.trials for entry in entries):
        shared.refuse_given(
            options, ["tune", "tune_metric", "validation_share", "include_seen"], "nothing is tuned"
        )
    if not (
        options.report or any(capabilities_of(e.config.build()).uses_features for e in entries)
    ):
        shared.refuse_given(options, ["item_features"], "none of these models learns from them")
    if options.split in CASE_SPLITS and options.tune_metric == "auc":
        raise ValueError(f"the split {options.split} judges lists, and has no AUC")
    figure = (experiment and experiment.figure) or Figure("fit_seconds", metrics[0], "x")
    if options.plot or options.report or figure.is_curve:
        figure.check(metrics, entries)

    machine = describe_machine()
    splits = splitting.splits_of(options, dataset)
    curve_metric = metrics[0] if figure.is_curve or (options.report and not experiment) else None
    leaves_one_out = options.split == "leave-one-out"
    protocol = Protocol(
        options.cutoffs,
        options.auc,
        options.tune_metric,
        options.seed,
        figure.y if figure.is_curve and figure.y in metrics else curve_metric,
        options.validation_share or (None if leaves_one_out else 0.1),
        times_search=not experiment,
        tunes_including_seen=options.include_seen,
        table=reading.item_table(
            options, dataset.interactions.item_ids, dataset.interactions.origin
        ),
        judges_lists=bool(options.lists or (options.report and not experiment)),
        lists=options.lists,
    )
    left_out, verdicts, samples = run_benchmark(entries, splits, protocol, shared.announce)

    if options.split in ("random", "leave-one-out") and "time" in dataset.interactions.summary.get(
        "columns", ()
    ):
        shared.announce("this log has times, so a random split flatters; see --split global-time")

    results = [entry.summary() for entry in entries if not entry.diverged]
    diverged = "; ".join(entry.label for entry in entries if entry.diverged)
    failure = ValueError(f"the fit diverged, so its row is missing: {diverged}")
    if not results:
        raise failure
    record = {
        **({"experiment": experiment.title} if experiment else {}),
        "data": {"name": Path(str(options.file)).name, **dataset.interactions.summary},
        "split": options.split or "given",
        "splits": len(splits),
        "protocol": {
            "test_share": options.test_share if splitting.is_by_share(options) else None,
            "cut": options.cut,
            "min_count": options.min_count,
            "tune_metric": protocol.tuning_metric,
            "validation_share": protocol.validation_share,
            "seed": protocol.seed,
        },
        "left_out_of_test": left_out,
        "machine": machine | {"threads": options.threads or machine["threads"]},
        "results": results,
        **({"lists": verdicts} if verdicts else {}),
    }
    columns = [*metrics, "fit_seconds"] if experiment else columns_for(results, metrics)
    lines = [experiment.title] if experiment else []
    lines += [
        f"{Path(str(options.file)).name}: {heading(record)}",
        "",
        aligned(table_rows(results, columns)),
    ]
    lines += (
        [] if experiment else ["", f"{CERTAINTY}:", "", aligned(certainty_rows(results, metrics))]
    )
    lines += ["", figure.table(results)] if figure.is_curve else []
    for verdict in verdicts:
        lines += [
            "",
            f"{TITLES[verdict['list']]}. {in_words(verdict)}",
            "",
            aligned(list_rows(verdict)),
        ]
    writers = (
        lambda: json.dumps(record, indent=2),
        lambda: html_report(
            record, columns, figure, samples, _titles(options, protocol, dataset) if samples else {}
        ),
        lambda: figure.svg(results),
    )
    files = {path: text for path, text in zip(outputs, writers, strict=True) if path}
    sources = [options.file, options.test, options.item_features]
    _deliver(writers[0]() if options.json == "-" else "\n".join(lines), files, sources)
    if diverged:
        raise failure


def _titles(
    options: argparse.Namespace, protocol: "Protocol", dataset: "Dataset"
) -> dict[str, str]:
    from ..experiments.titles import titles_in_log, titles_in_table

    titles = titles_in_table(protocol.table) if protocol.table else {}
    return titles or titles_in_log(options.file, dataset.interactions.origin or {})


def _deliver(shown: str, files: dict[str, Callable[[], str]], sources: list[str | None]) -> None:
    """Prints the table and writes the files. One that fails costs none of the others."""
    from ..io.atomic import descriptor_of, write_text
    from ..io.permissions import access_of

    failures = []
    try:
        print(shown, file=sys.stderr if 1 in map(descriptor_of, files) else sys.stdout, flush=True)
    except OSError as error:
        failures.append(error)
    for path, text in files.items():
        try:
            write_text(path, text(), access_of(*sources))
        except OSError as error:
            failures.append(error)
    if failures:
        raise failures[-1]


def _fill_in(options: argparse.Namespace, from_file: dict[str, Any]) -> None:
    """Fills in the options: flags win over an experiment file, and it over the defaults."""
    if options.test or options.split in TIME_SPLITS + CASE_SPLITS:  # these can't be repeated
        from_file = {k: v for k, v in from_file.items() if k not in ("split", "splits")}
    for name, value in (options.usual | from_file).items():
        if getattr(options, name) is None:
            setattr(options, name, value)


def _experiment(options: argparse.Namespace) -> "Experiment | None":
    from ..experiments.experiment import Experiment

    files = [path for path in map(Path, options.config) if Experiment.is_in(path)]
    if not files:
        return None
    if options.models or len(options.config) > 1:
        raise ValueError(f"{files[0]} names its own models; give no --models and no other --config")
    return Experiment.read(files[0], options.tune)


def _named_entries(options: argparse.Namespace) -> "list[Entry]":
    from ..experiments.benchmark import Entry
    from ..experiments.config import Config

    usual = _USUAL_BY_TIME if options.split in TIME_SPLITS else _USUAL_MODELS
    if options.split in NEXT_SPLITS:
        usual = _USUAL_NEXT
    elif options.split == "carts":
        usual = _USUAL_CARTS
    elif options.item_features:
        usual = ["hybrid", "tf-idf", *(usual[1:] if usual is _USUAL_BY_TIME else ["rir"])]
    models = [name.lower() for name in options.models or ([] if options.config else usual)]
    for_all = 0 if any(name.endswith(_TUNED) for name in models) else options.tune or 0
    return [
        Entry(
            Config(name.removesuffix(_TUNED), {}),
            trials=options.tune or _USUAL_TRIALS if name.endswith(_TUNED) else for_all,
        )
        for name in models
    ] + [Entry(Config.read(path), Path(path).name, for_all) for path in options.config]


def _apply_settings(
    entries: "list[Entry]", options: argparse.Namespace, dataset: "Dataset"
) -> None:
    from ..experiments.catalogue import family
    from ..settings import Settings

    assigned = shared.assigned_settings(options)
    sizes = shared.flagged_settings(options, "factors", "bits")
    of_run = shared.flagged_settings(options, "threads", "seed")
    unused = set(assigned) | set(sizes)
    for entry in entries:
        kind = family(entry.config.model)
        # A file of one model keeps its size, so that several sizes can be compared.
        given = dict(sizes) if entry.name else {}
        given |= assigned if issubclass(kind.kind, Settings) else {}
        taken = entry.config.taken(given)
        if swept := set(taken | of_run) & set(entry.point):
            raise ValueError(f"{min(swept)} is swept by the file, so a flag can't set it")
        unused -= set(taken) | set(entry.config.taken(sizes)).difference(entry.config.params)
        entry.config = entry.config.changed(entry.config.taken(of_run))
        if taken:
            entry.config = entry.config.changed(taken)
            entry.origin = " ".join(f"{name}={value}" for name, value in taken.items())
        entry.config = entry.config.with_defaults(shared.shared_settings(options))
        entry.config = reading.for_the_task(entry.config, options, dataset)
        entry.config.build()  # so that a bad value stops the run before it starts
        entry.trials *= bool(kind.most_epochs)
    if unused:
        name = min(unused)
        if name in assigned:
            raise ValueError(f"--set {name}: none of this package's chosen models has that setting")
        raise ValueError(
            f"--{name} does not apply: each model lacks it, or has its own from a file"
        )

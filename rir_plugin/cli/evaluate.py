"""Score one model: trained on a split of FILE or, if FILE is a saved model, on --test.

With rules, it also says what they cost.
"""

import argparse
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from . import options as shared
from . import reading, rules, splitting

if TYPE_CHECKING:
    from ..data.id_map import Ids
    from ..data.item_table import ItemTable
    from ..experiments.benchmark import Entry
    from ..rules.selection import Selection
    from ..rules.stored import StoredRules


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help=f"a model from `rir fit`, or {reading.FILE_HELP}"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    splitting.add_split_options(parser)
    shared.add_model_options(parser)
    reading.add_input_options(parser)
    reading.add_item_features(parser, "for the rules, and for a hybrid to learn from")
    rules.add_rules_file(parser, "whose cost to measure, in place of a saved model's")
    rules.add_rule_flags(parser)


def run(options: argparse.Namespace) -> None:
    from ..io.archive import is_archive

    shared.refuse_given(options, ["columns"], "no list is shown")
    result = (_of_saved(options) if is_archive(options.file) else _of_trained(options)).summary()
    if options.json:
        print(json.dumps(result["mean"], indent=2))
    else:
        print(_as_text(result))


def _as_text(result: dict[str, Any]) -> str:
    from ..experiments.ruled import COST, WITH_RULES
    from ..experiments.table import aligned, cell, title

    means = result["mean"]
    widths = {name: f"(95%: ±{width:.4f})" for name, width in result["interval"].items()}
    names = [name for name in means if not name.endswith((WITH_RULES, COST))]
    text = aligned([[title(name), cell(result, name), widths.get(name, "")] for name in names])
    if not (ruled := [name for name in names if name + COST in means]):
        return text
    rows = [["What the rules cost", "without", "with them", "change", ""]]
    for name in ruled:
        change = f"{-means[name + COST] / means[name] + 0:+.1%}" if means[name] else "-"
        rows.append(
            [
                name,
                cell(result, name),
                cell(result, name + WITH_RULES),
                change,
                widths.get(name + COST, ""),
            ]
        )
    return f"{text}\n\n{aligned(rows)}"


def _ruling(
    options: argparse.Namespace,
    item_ids: "Ids",
    origin: Any,
    table: "ItemTable | None",
    stored: "StoredRules",
    kinds: dict[str, str],
) -> "Callable[[Ids], Selection] | None":
    """What gives the selection of the rules among any items, or None if there are no rules."""
    from ..data.id_map import IdMap
    from ..rules.arguments import checked_rules
    from ..rules.catalogue import Catalogue
    from ..rules.stored import ALWAYS, stored_rules

    stored = stored_rules(options.rules) if options.rules else stored
    asked = checked_rules(rules.flagged_rules(options, IdMap(item_ids), origin))
    if not (asked or stored.get(ALWAYS)):
        shared.refuse_given(options, ["rules"], "it has none under always; give a --scenario")
        return None

    def selection(ids: "Ids") -> "Selection":
        return Catalogue(IdMap(ids), table, ids[:0], kinds, stored).selection(asked)

    selection(item_ids)  # so that a bad rule stops the run before it starts
    return selection


def _of_trained(options: argparse.Namespace) -> "Entry":
    from ..experiments.benchmark import Entry, Protocol, run_benchmark
    from ..models.factors import FactorModel

    splitting.check(options)
    dataset = splitting.read(options, shared.named_config(options))
    entry = Entry(reading.config_for(options, dataset), "as given")
    splits = splitting.splits_of(options, dataset)
    item_ids, origin = dataset.interactions.item_ids, dataset.interactions.origin
    table = reading.item_table(options, item_ids, origin)
    if (ruling := _ruling(options, item_ids, origin, table, {}, {})) and isinstance(
        entry.config.build(), FactorModel
    ):
        raise ValueError(f"{entry.config.model} is a baseline for benchmarks, and takes no rules")
    protocol = Protocol(options.cutoffs, options.auc, seed=options.seed, table=table, rules=ruling)
    run_benchmark([entry], splits, protocol, shared.announce)
    splitting.announce_protocol(entry.config.model, options, dataset)
    return entry


def _of_saved(options: argparse.Namespace) -> "Entry":
    from ..evaluation.cases import require_answers
    from ..experiments.benchmark import Entry
    from ..experiments.config import Config
    from ..experiments.judging import judged
    from ..experiments.ruled import with_costs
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
    snapshot = snapshot_of(saved)
    item_ids, origin = snapshot.items.ids, snapshot.ledger.origin
    table = reading.item_table(options, item_ids, origin) or snapshot.table
    kinds = {name: kind for name, (kind, _) in snapshot.ranker.features.items()}
    ruling = _ruling(options, item_ids, origin, table, snapshot.rules, kinds)
    parts = splitting.given_parts(options, snapshot.ledger.whole, alone=True)
    if parts.is_empty:
        raise ValueError(f"the model knows no pair of a user and an item in {options.test}")
    if parts.cases:
        require_answers(saved.model, type(saved.model).__name__, parts.cases)
    entry = Entry(Config("rir", {}))
    figures = judged(saved.model, parts, options.cutoffs, options.auc)
    if ruling:
        figures = with_costs(figures, saved.model, parts, options.cutoffs, ruling(item_ids))
    entry.record(figures, {})
    return entry

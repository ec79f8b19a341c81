"""Fits, times and scores several models on the same splits."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from implicit.recommender_base import ModelFitError
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from ..data.id_map import Ids
from ..data.item_table import ItemTable
from ..evaluation.cases import require_answers
from ..evaluation.metrics import Figures, figures_of
from ..evaluation.splits import random_split
from ..evaluation.timeline import Parts, Timeline
from ..models.capabilities import fit_model
from ..models.codes.base import CodeModel, with_random_ties
from ..rules.selection import Selection
from ..runtime.threads import even_blocks
from ..settings import Range
from ..training.validation import Progress, Validation
from .baselines.best_sellers import BestSellers
from .catalogue import Params, family
from .config import Config
from .judging import interval, judged, paired_p
from .ruled import with_costs
from .shop_lists import ShopList, shop_lists
from .table import point_label
from .verdict import BEST_SELLERS, Verdict, samples_of, verdict_on

DATA_SHARE = "data_share"  # in a sweep: the share of each user's training items that is used
_COUNTED = ("unknown", "also_in_training", "cold_users", "cold_items")


@dataclass
class Entry:
    """One model of a benchmark, with its measurements: a row of the table."""

    config: Config
    origin: str = "defaults"  # where its settings come from
    trials: int = 0  # to tune it with
    name: str = ""  # in an experiment, with `point` in place of the label
    point: Params = field(default_factory=dict)  # its values in a sweep
    ranges: dict[str, Range] = field(default_factory=dict)  # to tune it in, if not the model's own
    published: dict[str, float] = field(default_factory=dict)
    runs: list[dict[str, float]] = field(default_factory=list)  # one for each split
    curve: list[dict[str, float]] = field(default_factory=list)
    diverged: bool = False
    intervals: list[dict[str, float | None]] = field(default_factory=list)  # as `runs`
    tests: dict[str, dict[str, Any]] = field(default_factory=dict)  # against the best baseline
    listed: dict[str, NDArray | None] = field(default_factory=dict)  # for each of the shop's lists

    def record(self, figures: Figures, costs: dict[str, float]) -> None:
        self.runs.append({name: float(values.mean()) for name, values in figures.items()} | costs)
        self.intervals.append({name: interval(values) for name, values in figures.items()})

    @property
    def label(self) -> str:
        if self.name:
            return point_label(self.name, self.point)
        kind = family(self.config.model)
        return f"{kind.label}, {self.origin}" if kind.most_epochs else kind.label

    def summary(self) -> dict[str, Any]:
        columns, widths = _by_name(self.runs), _by_name(self.intervals)
        return {
            "label": self.label,
            "name": self.name or self.label,
            "point": self.point,
            "published": self.published,
            "model": self.config.model,
            "origin": self.origin,
            "params": family(self.config.model).fixed | self.config.params,
            "mean": {name: float(np.mean(values)) for name, values in columns.items()},
            "std": {name: _spread(values) for name, values in columns.items()},
            "interval": {name: float(np.mean(values)) for name, values in widths.items()},
            "against_best_baseline": self.tests,
            "runs": self.runs,
            "curve": self.curve,
        }


def _by_name(runs: Sequence[Mapping[str, float | None]]) -> dict[str, list[float]]:
    """Each figure's values over the runs. A window may lack one, such as that of repeats."""
    columns: dict[str, list[float]] = {}
    for name, value in (pair for run in runs for pair in run.items()):
        if value is not None:
            columns.setdefault(name, []).append(value)
    return columns


def _spread(values: list[float]) -> float | None:
    return float(np.std(values, ddof=1)) if len(values) > 1 else None


@dataclass(frozen=True)
class Protocol:
    """How a benchmark tunes, scores and times its models."""

    cutoffs: Sequence[int] = (10,)
    auc: bool = False
    tuning_metric: str = "ndcg@10"
    seed: int = 0
    curve_metric: str | None = None  # to record learning curves in
    validation_share: float | None = 0.1  # None for one item a user
    times_search: bool = True
    tunes_including_seen: bool = False
    table: ItemTable | None = None  # for the models that learn from descriptions
    rules: Callable[[Ids], Selection] | None = None  # for a split's items, to measure their cost
    judges_lists: bool = False  # on the last split, against best-sellers
    lists: Sequence[str] | None = None  # of the shop's; None for all that the log has


class Outcome(NamedTuple):
    """What a benchmark gives beside each entry's measurements."""

    left_out: dict[str, int]  # what the test parts have beside new items
    verdicts: list[Verdict]
    samples: dict[str, list[dict[str, list[str]]]]  # for each list


def run_benchmark(
    entries: list[Entry],
    splits: Sequence[Callable[[], Parts]],
    protocol: Protocol,
    announce: Callable[[str], object] = lambda step: None,
) -> Outcome:
    """Fills in each entry's runs.

    Tuning sees only the training part of the first split.
    """
    counts: Counter[str] = Counter()
    for number, make_split in enumerate(splits):
        parts = make_split()
        parts = parts._replace(
            train=parts.train.astype(np.float32), seen=parts.seen.astype(np.float32)
        )
        if parts.is_empty:
            raise ValueError(
                "the test part is empty; with few items a user, try --split leave-one-out"
            )
        counts.update(
            dict(zip(_COUNTED, (parts.unknown, parts.repeated, *parts.cold), strict=True))
        )
        if cases := parts.cases:
            for entry in entries:
                require_answers(entry.config.build(), entry.label, cases)
        figures: dict[int, Figures] = {}
        is_judged = protocol.judges_lists and number == len(splits) - 1
        lists = shop_lists(parts, protocol.lists, protocol.seed) if is_judged else []
        for place, entry in enumerate(entries):
            share = entry.point.get(DATA_SHARE, 1)
            part = (
                random_split(parts.train, 1 - share, protocol.seed)[0] if share < 1 else parts.train
            )
            if entry.trials and not number:
                announce(f"tuning {entry.name or family(entry.config.model).label}")
                _tune(entry, part, parts.past, protocol)
            announce(f"split {number + 1} of {len(splits)}: {entry.label}")
            try:
                model, figures[place], costs = _measure(entry.config, part, parts, protocol)
            except ModelFitError:  # implicit's; the other rows are still worth having
                entry.diverged = True
                continue
            ruled = figures[place]
            if protocol.rules and parts.item_ids is not None:
                ruled = with_costs(
                    ruled, model, parts, protocol.cutoffs, protocol.rules(parts.item_ids)
                )
            entry.record(ruled, costs)
            entry.listed = {listed.name: listed.listed(model) for listed in lists}
            has_curve = family(entry.config.model).most_epochs and (parts.test.nnz or cases)
            if protocol.curve_metric and not number and has_curve:
                scorer = Validation(
                    part, parts.test, protocol.curve_metric, parts.seen, parts.events, False, cases
                )
                entry.curve = learning_curve(entry.config, scorer)
        _compare(entries, figures)
    return Outcome(dict(counts), *_verdicts(entries, lists, parts, protocol.seed))


def _verdicts(
    entries: list[Entry], lists: list[ShopList], parts: Parts, seed: int
) -> tuple[list[Verdict], dict[str, Any]]:
    """Judges each list of the first model that is no baseline, against the best best-sellers."""
    verdicts, samples, usual = [], {}, BestSellers()
    if lists:
        usual.fit(parts.train, events=parts.events)
    entries = sorted(
        entries, key=lambda e: (family(e.config.model).is_baseline, e.config.model == BEST_SELLERS)
    )
    for listed in lists:
        of_entries = [(e, ids) for e in entries if (ids := e.listed.get(listed.name)) is not None]
        if not of_entries:
            continue
        plain: list[Any] = [ids for e, ids in of_entries if e.config.model == BEST_SELLERS]
        best_sellers = max(plain or [listed.listed(usual)], key=lambda ids: listed.hits(ids).sum())
        verdicts.append(verdict_on(listed, {e.label: ids for e, ids in of_entries}, best_sellers))
        if parts.item_ids is not None:
            samples[listed.name] = samples_of(listed, of_entries[0][1], parts.item_ids, seed)
    return verdicts, samples


def _compare(entries: list[Entry], figures: dict[int, Figures]) -> None:
    """Tests each entry against each figure's best baseline. Of splits, the weakest counts."""
    baselines = [place for place in figures if family(entries[place].config.model).is_baseline]
    for name in figures[baselines[0]] if baselines else ():
        best = max(baselines, key=lambda place: figures[place][name].mean())
        for place in set(figures) - set(baselines) if len(figures[best][name]) > 1 else ():
            p, tests = paired_p(figures[place][name], figures[best][name]), entries[place].tests
            if name not in tests or p > tests[name]["p"]:
                tests[name] = {"baseline": entries[best].label, "p": p}


def learning_curve(config: Config, scorer: Validation) -> list[dict[str, float]]:
    """The score by epoch, from a second fit, so that scoring disturbs no timed one."""
    curve: list[dict[str, float]] = []

    def record(progress: Progress) -> None:
        point = {
            "epochs": progress.epochs,
            "seconds": progress.seconds,
            scorer.metric: progress.score,
        }
        curve.append(point if progress.loss is None else point | {"loss": progress.loss})

    with threadpool_limits(1, "blas"):
        scorer.follow(config.build(), record)
    return curve


def _tune(entry: Entry, train: csr_matrix, past: Timeline | None, protocol: Protocol) -> None:
    """Tunes an entry. Where the test part is the latest, so is the validation part."""
    from .tuning import search  # Optuna is slow to import

    seed, share = protocol.seed, protocol.validation_share
    repeats = family(entry.config.model).includes_seen or protocol.tunes_including_seen
    validation = Validation.split(train, protocol.tuning_metric, share, seed, past, repeats)
    if past and (used := entry.point.get(DATA_SHARE, 1)) < 1:  # `past` has every event
        validation = replace(validation, train=random_split(validation.train, 1 - used, seed)[0])
    tuned = search(entry.config, validation, entry.trials, seed=seed, ranges=entry.ranges)
    entry.config, entry.origin = tuned.config, f"tuned in {tuned.trials} trials"


def _measure(
    config: Config, fitted: csr_matrix, parts: Parts, protocol: Protocol
) -> tuple[Any, Figures, dict[str, float]]:
    """Fits, times and scores one model.

    `fitted` may be a part of `train`. The whole is left out of rankings, so that parts compare.
    """
    table, ids = protocol.table, parts.item_ids
    features = table.rows_for(ids) if table and ids is not None else None
    # implicit trains fastest with BLAS on one thread, but recommends fastest with all of them.
    with threadpool_limits(1, "blas"):
        model = config.build()
        started = time.perf_counter()
        fit_model(model, fitted, parts.events, False, features=features)
        costs = {"fit_seconds": time.perf_counter() - started}
    with threadpool_limits(config.params.get("num_threads") or None, "blas"):
        if cases := parts.cases:
            started = time.perf_counter()
            lists = cases.lists(model, max(protocol.cutoffs))
            costs["lists_seconds"] = time.perf_counter() - started
            return model, cases.figures(lists, list(protocol.cutoffs)), costs
        if protocol.times_search:
            seconds = _time_recommend(model, parts.seen)
            costs |= {"recommend_seconds": seconds, "queries_per_second": fitted.shape[0] / seconds}
        quality = judged(model, parts, protocol.cutoffs, protocol.auc)
    if getattr(model, "user_codes", None) is not None and parts.test.nnz:
        shuffled = figures_of(
            with_random_ties(model, protocol.seed), parts.seen, parts.test, protocol.cutoffs
        )
        quality |= {f"{name} random ties": values for name, values in shuffled.items()}
    return model, quality, costs | {"bytes_per_item": _bytes_per_item(model)}


def _bytes_per_item(model: Any) -> int:
    """The bytes that a search reads for each item."""
    if not isinstance(model, CodeModel):
        return model.item_factors[0].nbytes
    state = model.state_dict()
    return sum(
        state[key][0].nbytes
        for key in ("item_codes", "item_scales", "floats_item_factors")
        if key in state
    )


def _time_recommend(model: Any, train: csr_matrix) -> float:
    """The seconds that every user's top ten take."""
    users, seconds = np.arange(train.shape[0]), 0.0
    for block in even_blocks(len(users), 10_000):
        seen = train[block]
        started = time.perf_counter()
        model.recommend(users[block], seen, N=min(10, train.shape[1]))
        seconds += time.perf_counter() - started
    return seconds

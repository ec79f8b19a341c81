"""A hybrid's fit: the weights on the latest events, and then the signals on all."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..arrays.rows import Rows, checked_rows
from ..data.cuts import last_events, later_events
from ..data.events import Events
from ..data.kinds import Kinds, Meaning, chosen_target, meaning_of
from ..features.encoder import Block, Coder, fitted_coders
from ..features.kinds import Columns, kinds_of
from ..history.histories import MOST_KINDS, Clock, Histories, Log
from ..history.pasts import Pasts
from ..kernels.arguments import UserQueries
from ..runtime.locks import Lock
from ..runtime.threads import run, thread_count
from ..solvers.fold_in import UserFoldIn
from ..solvers.square import SquareSolver
from ..solvers.start import start_solver
from . import scoring
from .content.descriptions import Content
from .content.weights import HIDDEN_SHARE, Trial, some_users
from .neighbours import neighbour_table
from .settings import HybridSettings
from .signals import declared
from .weights import fitted_weights

_SET_ASIDE = 0.1
_FEW_UNUSED = 1000  # items with only a description, which every search of a fit may score
_UNORDERED_WINDOW = 5  # times the setting: with no order, pairs far apart say as much


class Parts(NamedTuple):
    """What the signals are computed from: the taste, the histories and the neighbours."""

    taste: SquareSolver
    histories: Histories
    table: Rows


class HybridFit(NamedTuple):
    """The result of a hybrid's fit."""

    parts: Parts
    kinds: list[str]
    weights: NDArray[np.float64]  # [2, signals]: for unseen items, and with repeats
    content: Content | None


class Features(NamedTuple):
    """The encoded item table, with a row for each column of the matrix and perhaps more."""

    coders: list[Coder]
    blocks: list[Block]

    def content(
        self, taste: SquareSolver, hidden: NDArray | bool = False
    ) -> tuple[Content, NDArray]:
        """Fits the content. Returns it, with the count of users that each item taught with."""
        counts = taste.problem.item_counts
        counts = np.pad(counts, (0, self.blocks[0].shape[0] - len(counts))) * np.logical_not(hidden)
        return Content.fitted(*self, taste.item_factors[:, : taste.factors], counts), counts


class _ItemTable:
    """An item table that is encoded by the first of two threads to need it."""

    def __init__(self, columns: Columns | None, settings: HybridSettings) -> None:
        self._encoded, self._encoding = cache(partial(_features, columns, settings)), Lock()

    @property
    def features(self) -> Features | None:
        with self._encoding:
            return self._encoded()


def fit_hybrid(
    rows: Rows, events: Events | None, settings: HybridSettings, columns: Columns | None
) -> HybridFit:
    generator = np.random.default_rng(settings.random_state)
    (kinds, target), table = _kinds(events, settings.target), _ItemTable(columns, settings)
    log = _log(rows, events, kinds, target, generator)

    def whole() -> tuple[Parts, Content | None]:
        features, parts = table.features, _fitted_parts(rows, log, len(kinds), settings)
        return parts, features and features.content(parts.taste)[0]

    # Side by side, since each has steps that use one core.
    jobs: list[Callable[[], Any]] = [
        lambda: _weights(rows, log, kinds, target, settings, generator, table),
        whole,
    ]
    results = run(lambda job: job(), jobs, thread_count(settings.num_threads))
    (weights, of_content), (parts, content) = results
    return HybridFit(parts, kinds, weights, content and replace(content, **of_content))


def _features(columns: Columns | None, settings: HybridSettings) -> Features | None:
    if columns is None or "content" in settings.without.split("+"):
        return None
    features = Features(*fitted_coders(columns, kinds_of(columns, settings.feature_kinds)))
    return features if features.coders else None


def _weights(
    rows: Rows,
    log: Log,
    kinds: list[str],
    target: str | None,
    settings: HybridSettings,
    generator: np.random.Generator,
    item_table: _ItemTable,
) -> tuple[NDArray[np.float64], dict[str, NDArray]]:
    """Fits the signals' weights on held-out events. Returns them, with those of the content."""
    names = [signal.name for signal in declared(kinds)]
    groups = [signal.group for signal in declared(kinds)]
    priors = list(np.array([signal.prior for signal in declared(kinds)], float).T)
    used = ~np.isin(groups, settings.without.split("+"))
    priors = priors if target is None else [priors[1]] * 2
    weights, later = np.array(priors) * used, _set_aside(log, settings.horizon, generator)
    for name, weight in (settings.blend or {}).items():
        if name not in names:
            raise ValueError(f"blend names {name!r}, but the signals are {names}")
        weights[:, names.index(name)] = weight
    if settings.blend or not later.any() or later.all():
        return weights * used, {}
    past, future = log.take(~later), log.take(later)
    seen = barred = _pairs(past, rows)
    if target is not None:
        future = future.take(future.kinds == kinds.index(target))
        barred = _pairs(past.take(past.kinds == kinds.index(target)), rows)
    wanted = _pairs(future, rows)
    wanted = wanted.where(seen.counts[wanted.owners()] > 0)
    known, repeated = (
        seen.column_counts()[wanted.indices] > 0,
        barred.holds(wanted.owners(), wanted.indices),
    )
    earlier = rows.where(seen.holds(rows.owners(), rows.indices))
    taste, histories, table = parts = _fitted_parts(earlier, past, len(kinds), settings)
    counts, threads = taste.problem.item_counts, taste.threads
    users, items = (f[:, : taste.factors] for f in (taste.user_factors, taste.item_factors))
    geometry, user_queries = (
        scoring.Geometry.from_factors(items, counts, threads),
        scoring.user_queries(users, histories),
    )
    scorer = scoring.Scorer(geometry, counts, Pasts.from_histories(histories, len(counts)), table)
    fit = partial(fitted_weights, scorer, user_queries)
    # With a target, an item that was only looked at is new, and those looks say much.
    new = used & (~np.isin(groups, ["repeats", "kinds"]) | (target is not None))
    weights[0] = fit(wanted.where(known & ~repeated), barred, priors[0], new, generator, threads)
    if repeated.any():
        weights[1] = fit(wanted.where(known), None, priors[1], used, generator, threads)
    else:  # nothing says how repeats go
        weights[1, new] = weights[0, new]
    if (features := item_table.features) is None:
        return weights, {}

    cold, whole, really_new = _with_hidden_items(parts, features, generator)
    trial = Trial(cold, user_queries, barred, generator, threads, whole)
    fresh = wanted.where(~repeated)
    trial = trial.with_content_weights(*_without_cold_items(rows, parts, cold, generator))
    biases = [trial.bias(fresh, weights[0], False, really_new)] * 2
    if repeated.any():  # a hidden item's repeats could not happen to a new one
        possible = wanted.where(~repeated | (cold.counts[wanted.indices] > 0))
        biases[1] = trial.bias(possible, weights[1], True, really_new)
    assert trial.scorer.content
    return weights, {"weights": trial.scorer.content.weights, "biases": np.array(biases)}


def _with_hidden_items(
    parts: Parts, features: Features, generator: np.random.Generator
) -> tuple[scoring.Scorer, scoring.Scorer | None, NDArray[np.bool_] | None]:
    """The two scorers of a Trial and, with times, the items that had no events anyway."""
    (taste, histories, table), total = parts, features.blocks[0].shape[0]
    described, users = features.content(taste, generator.random(total) < HIDDEN_SHARE)

    def scorer_of(count: int) -> scoring.Scorer:
        content, counts = described.of_first(count), users[:count]
        factors = np.pad(taste.item_factors[:, : taste.factors], ((0, count - len(table)), (0, 0)))
        geometry = scoring.Geometry.from_factors(factors, counts, taste.threads, content)
        pasts = Pasts.from_histories(histories, count)
        return scoring.Scorer(geometry, counts, pasts, table.squared(count), content)

    count = total if total - len(table) <= max(_FEW_UNUSED, len(table) // 5) else len(table)
    really_new = np.pad(taste.problem.item_counts, (0, count - len(table))) == 0
    whole = None if count == total else scorer_of(total)
    return scorer_of(count), whole, really_new if histories.clock.unit else None


def _without_cold_items(
    rows: Rows, parts: Parts, cold: scoring.Scorer, generator: np.random.Generator
) -> tuple[Rows, UserQueries]:
    """Some users' pairs with cold-start items, and their queries without those pairs."""
    taste, earlier = parts.taste, parts.taste.problem.users.rows
    is_cold = cold.counts[rows.indices] == 0
    users = some_users(rows.where(is_cold & (earlier.counts[rows.owners()] > 0)), generator)
    user_rows = rows.take(users)
    is_cold = cold.counts[user_rows.indices] == 0
    kept = user_rows.where(
        ~is_cold & earlier.take(users).holds(user_rows.owners(), user_rows.indices)
    )
    items = np.ascontiguousarray(taste.item_factors[:, : taste.factors])
    fold_in = UserFoldIn(taste.problem.objective, items, taste.problem.item_counts, taste.threads)
    tastes = fold_in.solve(kept, taste.threads).factors
    return user_rows.where(is_cold), scoring.user_queries(
        tastes, cold.pasts.take(users).matching(kept)
    )


def _kinds(events: Events | None, given: str | None) -> tuple[list[str], str | None]:
    """The kinds that get a signal of their own, and the target."""
    if events is None or events.kinds is None:
        return [], chosen_target((), given)
    codes, names = Kinds.from_names(events.kinds)
    target = chosen_target(names, given)
    counts = {
        name: count
        for name, count in zip(names, np.bincount(codes, None, len(names)).tolist(), strict=True)
        if name == target or (count and meaning_of(name) < Meaning.UNDO and (name or not target))
    }
    ranked = sorted(counts, key=lambda kind: (kind != target, -counts[kind], kind))
    return sorted(ranked[:MOST_KINDS]) if len(ranked) > 1 or target is not None else [], target


def _log(
    rows: Rows,
    events: Events | None,
    kinds: list[str],
    target: str | None,
    generator: np.random.Generator,
) -> Log:
    """The events of the pairs that train. A pair with none counts as one of the first."""
    log = Log.from_pairs(rows.indices[:0], rows.indices[:0], 0.0)
    if events is not None:
        log = Log.from_events(events, kinds, 0.0, target)
    owners, logged = rows.owners(), _pairs(log, rows)
    if not (
        np.array_equal(logged.indptr, rows.indptr) and np.array_equal(logged.indices, rows.indices)
    ):
        log = log.take(rows.holds(log.users, log.items))
        lacking = ~logged.holds(owners, rows.indices)
        first = Log.from_pairs(
            owners[lacking], rows.indices[lacking], log.times[0] if len(log.times) else 0.0
        )
        log = first.then(log)
    return (
        log if Clock.from_times(log.times).unit else log.take(generator.permutation(len(log.users)))
    )


def _pairs(log: Log, like: Rows) -> Rows:
    entries = np.ones(len(log.users), bool), (log.users, log.items)
    return replace(
        checked_rows(csr_matrix(entries, (len(like), like.columns)), "the events"), values=None
    )


def _set_aside(log: Log, horizon: str, generator: np.random.Generator) -> NDArray[np.bool_]:
    if not Clock.from_times(log.times).unit:
        return generator.random(len(log.users)) < _SET_ASIDE
    return (
        last_events(log.times, log.users)
        if horizon == "next"
        else later_events(log.times, _SET_ASIDE)
    )


def _fitted_parts(rows: Rows, log: Log, kinds: int, settings: HybridSettings) -> Parts:
    taste, clock = start_solver(rows, settings), Clock.from_times(log.times)
    for _ in taste.run(settings.iterations, with_loss=False):
        pass
    table = _neighbours(rows, log, clock, settings)
    return Parts(taste, Histories.from_log(log, len(rows), kinds, clock), table)


def neighbours_of(rows: Rows, events: Events, settings: HybridSettings) -> Rows:
    """The table of neighbours that a fit would count."""
    log = _log(rows, events, [], None, np.random.default_rng(settings.random_state))
    return _neighbours(rows, log, Clock.from_times(log.times), settings)


def _neighbours(rows: Rows, log: Log, clock: Clock, settings: HybridSettings) -> Rows:
    window = settings.window * (1 if clock.unit else _UNORDERED_WINDOW)
    shape, threads = (len(rows), rows.columns), thread_count(settings.num_threads)
    return neighbour_table(log, shape, clock.unit > 0, window, settings.neighbours, threads)

"""A hybrid's fit: the weights on the latest events, and then the signals on all."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from ..data.events import Events
from ..data.histories import MOST_KINDS, Clock, Histories, Log
from ..data.pasts import Pasts
from ..data.rows import Rows, checked_rows
from ..data.splits import last_events, later_events
from ..kernels.threads import run, thread_count
from . import signals
from .blend_weights import fitted_weights
from .neighbours import neighbour_table
from .settings import HybridSettings
from .square import SquareSolver
from .start import start_solver

_SET_ASIDE = 0.1
_UNORDERED_WINDOW = 5  # times the setting: with no order, pairs far apart say as much


class Parts(NamedTuple):
    taste: SquareSolver
    histories: Histories
    table: Rows


class HybridFit(NamedTuple):
    parts: Parts
    kinds: list[str]
    weights: NDArray[np.float64]  # [2, signals]: for new items, and with repeats


def fit_hybrid(rows: Rows, events: Events | None, settings: HybridSettings) -> HybridFit:
    generator = np.random.default_rng(settings.random_state)
    kinds = _kinds(events, settings.target)
    log = _log(rows, events, kinds, generator)
    # Side by side, since each has steps that use one core.
    jobs: list[Callable[[], Any]] = [
        lambda: _weights(rows, log, kinds, settings, generator),
        lambda: _parts(rows, log, len(kinds), settings),
    ]
    weights, parts = run(lambda job: job(), jobs, thread_count(settings.num_threads))
    return HybridFit(parts, kinds, weights)


def _weights(
    rows: Rows, log: Log, kinds: list[str], settings: HybridSettings, generator: np.random.Generator
) -> NDArray[np.float64]:
    groups, *priors = map(np.array, zip(*signals.declared(kinds).values(), strict=True))
    used = ~np.isin(groups, settings.without.split("+"))
    weights, later = np.array(priors) * used, _set_aside(log, settings.horizon, generator)
    if not later.any() or later.all():
        return weights
    past, future = log.take(~later), log.take(later)
    if settings.target is not None:
        future = future.take(future.kinds == kinds.index(settings.target))
    seen, wanted = _pairs(past, rows), _pairs(future, rows)
    known = (seen.counts[wanted.owners()] > 0) & (seen.column_counts()[wanted.indices] > 0)
    earlier = rows.where(seen.holds(rows.owners(), rows.indices))
    taste, histories, table = _parts(earlier, past, len(kinds), settings)
    threads, repeated = taste.threads, seen.holds(wanted.owners(), wanted.indices)
    users, items = (f[:, : taste.factors] for f in (taste.user_factors, taste.item_factors))
    counts = taste.problem.item_counts
    geometry = signals.Geometry.of(items, counts, threads)
    found = signals.Signals(geometry, counts, Pasts.of(histories, len(counts)), table)
    fit = partial(fitted_weights, found, signals.visitors(users, histories))
    new = used & ~np.isin(groups, ["repeats", "kinds"])
    weights[0] = fit(wanted.where(known & ~repeated), seen, priors[0], new, generator, threads)
    if repeated.any():
        weights[1] = fit(wanted.where(known), None, priors[1], used, generator, threads)
    else:  # nothing says how repeats go
        weights[1, new] = weights[0, new]
    return weights


def _kinds(events: Events | None, target: str | None) -> list[str]:
    counts = Counter([] if events is None or events.kinds is None else events.kinds.tolist())
    if target is not None and target not in counts:
        found = ", ".join(map(repr, sorted(counts)[:20])) or "none"
        raise ValueError(f"target is {target!r}, but the kinds of event are {found}")
    ranked = sorted(counts, key=lambda kind: (kind != target, -counts[kind], kind))
    return sorted(ranked[:MOST_KINDS]) if len(ranked) > 1 or target is not None else []


def _log(
    rows: Rows, events: Events | None, kinds: list[str], generator: np.random.Generator
) -> Log:
    """The events of the pairs that train. A pair with none counts as one of the first."""
    log = Log.of_pairs(rows.indices[:0], rows.indices[:0], 0.0)
    if events is not None:
        log = Log.of(events, kinds, 0.0)
    owners, logged = rows.owners(), _pairs(log, rows)
    if not (
        np.array_equal(logged.indptr, rows.indptr) and np.array_equal(logged.indices, rows.indices)
    ):
        log = log.take(rows.holds(log.users, log.items))
        lacking = ~logged.holds(owners, rows.indices)
        first = Log.of_pairs(
            owners[lacking], rows.indices[lacking], log.times[0] if len(log.times) else 0.0
        )
        log = first.then(log)
    return log if Clock.of(log.times).unit else log.take(generator.permutation(len(log.users)))


def _pairs(log: Log, like: Rows) -> Rows:
    entries = np.ones(len(log.users), bool), (log.users, log.items)
    return replace(
        checked_rows(csr_matrix(entries, (len(like), like.columns)), "the events"), values=None
    )


def _set_aside(log: Log, horizon: str, generator: np.random.Generator) -> NDArray[np.bool_]:
    if not Clock.of(log.times).unit:
        return generator.random(len(log.users)) < _SET_ASIDE
    return (
        last_events(log.times, log.users)
        if horizon == "next"
        else later_events(log.times, _SET_ASIDE)
    )


def _parts(rows: Rows, log: Log, kinds: int, settings: HybridSettings) -> Parts:
    taste, clock = start_solver(rows, settings), Clock.of(log.times)
    for _ in taste.run(settings.iterations, with_loss=False):
        pass
    window = settings.window * (1 if clock.unit else _UNORDERED_WINDOW)
    shape, threads = (len(rows), rows.columns), thread_count(settings.num_threads)
    table = neighbour_table(log, shape, clock.unit > 0, window, settings.neighbours, threads)
    return Parts(taste, Histories.of(log, len(rows), kinds, clock), table)

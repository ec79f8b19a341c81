"""The hybrid's signals, context and search, against literal versions of docs/method.md."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin.arrays.rows import checked_rows, grouped
from rir_plugin.history.histories import Histories
from rir_plugin.history.pasts import Pasts
from rir_plugin.hybrid.heads import Head
from rir_plugin.hybrid.neighbours import count_neighbours
from rir_plugin.hybrid.scoring import Geometry, Scorer, user_queries
from rir_plugin.hybrid.signals import OF_ITEMS, declared
from rir_plugin.hybrid.signals.context import context_inputs
from rir_plugin.kernels.arguments import Network, SessionEvents
from rir_plugin.search.index import Filter
from support.signals import CLOCK, ITEMS, USERS, literal_history, random_log

SEEDS, FACTORS = st.integers(0, 2**32), st.sampled_from([3, 24, 64])
NAMES = [signal.name for signal in declared(["a", "b"])]
CONTEXT = [part.name for part in context_inputs(["a", "b"])]
COUNTS = "had", "times had", "had lately", "had lately as a", "had lately as b"
EVERY_ITEM = np.tile(np.arange(ITEMS, dtype=np.int32), (USERS, 1))


class Case:
    """Random factors and stored events, and so many more events that come as sessions."""

    def __init__(self, seed, factors, in_sessions):
        self.generator = generator = np.random.default_rng(seed)
        self.stored, session = random_log(generator, 200), random_log(generator, in_sessions)
        self.tastes = generator.normal(size=(USERS, factors))
        self.tastes[-1] = 0
        self.vectors = generator.normal(size=(ITEMS, factors)) * generator.lognormal(
            size=(ITEMS, 1)
        )
        histories = Histories.from_log(by_user := self.stored.by_user(USERS), 2, CLOCK)
        self.neighbours = count_neighbours(by_user, ITEMS, True, 10, 20, 1)
        self.counts = np.bincount(histories.items, minlength=ITEMS)
        geometry = Geometry.from_factors(self.vectors, self.counts, 2)
        pasts = Pasts.from_histories(histories, ITEMS)
        self.scorer = Scorer(geometry, self.counts, pasts.trends, self.neighbours)
        self.queries = user_queries(self.tastes, histories)
        both = self.stored.then(session)
        self.log = both.take(np.argsort(both.times, kind="stable"))
        if in_sessions:
            indptr, order = grouped(session.users, USERS)
            _, items, times, kinds = session.take(order)
            events = SessionEvents(items, times, CLOCK.fading(times).astype(np.float32), kinds)
            spans = np.column_stack([indptr[:-1], indptr[1:], np.ones(USERS, int)])
            self.queries = replace(self.queries, spans=spans, events=events)

    def of_items(self):
        trends = dict.fromkeys((0.15, 0.02), 0.3)
        for user in range(USERS):
            for item, (time, _) in literal_history(self.stored, user).items():
                for half_life in trends:
                    weight = 0.5 ** ((CLOCK.present - time) / CLOCK.unit / half_life)
                    trends[half_life] = trends[half_life] + weight * (np.arange(ITEMS) == item)
        first_time, events, users, follows, starts, ends = self.neighbours.habits.T
        return {
            "popularity": np.log1p(self.counts),
            "trend": np.log(trends[0.15]),
            "sharp trend": np.log(trends[0.02]),
            "age": np.log1p(100 * (CLOCK.present - first_time) / CLOCK.unit) * (events > 0),
            "often repeated": np.log((events + 3) / (users + 3)),
            "follows itself": np.log((follows + 0.5) / (events + 5)),
            "starts histories": np.log((starts + 0.5) / (events + 5)),
            "ends histories": np.log((ends + 0.5) / (events + 5)),
        }

    def personal(self, user):
        signals, history = {}, literal_history(self.log, user)
        if not history:
            return signals
        centred = self.vectors - self.vectors[self.counts > 0].mean(axis=0)
        directions = centred / np.linalg.norm(centred, axis=1, keepdims=True)
        had, places, taste = list(history), np.arange(len(history)), centred @ self.tastes[user]
        recent, lasting, even = (base**places / np.sum(base**places) for base in (0.7, 0.95, 1.0))
        table = self.neighbours.table
        near, shares = table.to_scipy().toarray(), np.zeros((3, ITEMS, ITEMS))
        shares[:, table.owners(), table.indices] = self.neighbours.transitions.T / 65535
        signals["taste"] = taste / np.sqrt(np.mean(taste[self.counts > 0] ** 2))
        signals["recent taste"] = directions @ (recent @ directions[had])
        signals["lasting taste"] = directions @ (lasting @ directions[had])
        signals["like the last item"] = directions @ directions[had[0]]
        signals["neighbours"] = np.log1p(300 * (even @ near[had]))
        signals["recent neighbours"] = np.log1p(300 * (recent @ near[had]))
        for name, of_kind in zip(("right after", "soon after", "before"), shares, strict=True):
            signals[f"{name} the last item"] = np.log1p(300 * of_kind[had[0]])
            signals[f"{name} recent items"] = np.log1p(300 * (recent[:5] @ of_kind[had[:5]]))
        for place, (item, (time, counts)) in enumerate(history.items()):
            ago = (history[had[0]][0] - time) / CLOCK.unit
            names = "had last", "had few items ago", "had a moment ago", *COUNTS
            values = place == 0, 1 / (1 + place), 1 / (1 + 1000 * ago), 1, *np.log1p(counts)
            for name, value in zip(names, values, strict=True):
                signals.setdefault(name, np.zeros(ITEMS))[item] = value
        return signals

    def signals(self):
        by_user = [self.personal(user) | self.of_items() for user in range(USERS)]
        nothing = np.zeros(ITEMS)
        return np.array([np.column_stack([s.get(n, nothing) for n in NAMES]) for s in by_user])

    def context(self, user):
        if not (history := literal_history(self.log, user)):
            return np.zeros(len(CONTEXT))
        had, times = list(history), [time for time, _ in history.values()]
        signals = self.personal(user) | self.of_items()
        spans = {
            "time since the last event": CLOCK.present - times[0],
            "time between the last two items": times[0] - times[:2][-1],
            "time since the first item": times[0] - times[-1],
        }
        inputs = {name: np.log1p(1e5 * span / CLOCK.unit) for name, span in spans.items()}
        inputs |= {"items had": np.log(len(had)), "has times": 1}
        inputs["share of repeats"] = signals["times had"][had[:20]].mean()
        inputs |= {f"the last item's {name}": values[had[0]] for name, values in signals.items()}
        inputs |= {
            f"the latest items' {s.name}": signals[s.name][had[:20]].mean() for s in OF_ITEMS
        }
        return np.array([inputs[name] for name in CONTEXT])


@given(SEEDS, FACTORS, st.sampled_from([0, 3, 40]))
def test_the_signals_and_the_context(level, seed, factors, in_sessions):
    case = Case(seed, factors, in_sessions)
    expected = case.signals()
    signals, contexts = case.scorer.inputs(case.queries, EVERY_ITEM, 2)
    assert_allclose(signals[..., : len(NAMES)], expected, atol=1e-4)
    assert_allclose(contexts, [case.context(user) for user in range(USERS)], atol=1e-4)
    few = case.generator.integers(ITEMS, size=(USERS, 4), dtype=np.int32)
    of_few = np.take_along_axis(expected, few[..., None], 1)
    assert_allclose(case.scorer.signal_values(case.queries, few, 1), of_few, atol=1e-4)


@given(SEEDS, FACTORS, st.booleans(), st.sampled_from([1, 10, 150]), st.sampled_from([0, 16, 48]))
def test_the_search_is_exact(level, monkeypatch, seed, factors, is_dense, count, hidden):
    monkeypatch.setattr("rir_plugin.hybrid.scoring._FAVOURITES", 7)
    case = Case(seed, factors, 10 * (seed % 2))
    generator, (signals, contexts) = case.generator, case.scorer.inputs(case.queries, EVERY_ITEM, 1)
    signals = signals[..., : len(NAMES)].astype(float)
    weights = generator.normal(size=len(NAMES)) * ([is_dense] * 4 + [1] * (len(NAMES) - 4))
    every, network = signals @ weights, None
    if hidden:
        shapes = (len(NAMES), hidden), (len(CONTEXT) + 1, hidden), hidden
        network = Network(*(generator.normal(0, 0.2, s).astype(np.float32) for s in shapes), 1.5)
    index = case.scorer.index(Head(weights, network))
    if hidden:
        of_items = signals[0, :, -len(OF_ITEMS) :] @ weights[-len(OF_ITEMS) :]
        assert_allclose(np.sort(of_items[index.favourites]), np.sort(of_items)[-7:], atol=1e-4)
        of_context = contexts @ network.of_context[:-1] + network.of_context[-1]
        output = np.maximum(signals @ network.of_signals + of_context[:, None], 0) @ network.output
        is_shortlisted = signals[..., [NAMES.index("neighbours"), NAMES.index("had")]].any(axis=2)
        is_shortlisted[:, index.favourites] = True
        every += 1.5 * np.where(is_shortlisted, output / np.hypot(1, output), -1)

    seen, usable = generator.random((USERS, ITEMS)) < 0.2, generator.random(ITEMS) < 0.8
    rule = Filter(np.flatnonzero(usable).astype(np.int32), checked_rows(csr_matrix(seen), "seen"))
    ids, scores = index.search(case.queries, count, rule, 2)
    every = np.where(usable & ~seen, every, -np.inf)
    assert_allclose(scores, -np.sort(-every)[:, :count], atol=1e-3)
    assert_allclose(scores[ids >= 0], np.take_along_axis(every, ids, 1)[ids >= 0], atol=1e-3)
    longest = index.search(case.queries, ITEMS, rule, 1)
    assert_array_equal([ids, scores], [part[:, :count] for part in longest])

"""What a fit does differently on a large log: stages, and a sample of the held-out users."""

from dataclasses import replace

import numpy as np
import pytest

from rir_plugin import HybridRIR, evaluate, read_events
from rir_plugin.arrays.rows import Rows, checked_rows
from rir_plugin.evaluation.timeline import Timeline
from rir_plugin.hybrid import held_out as holding
from rir_plugin.hybrid import learning
from rir_plugin.hybrid.cuts import LocalCutter
from rir_plugin.hybrid.memory import memory_of_fit
from rir_plugin.hybrid.parts import GrowingTaste
from rir_plugin.hybrid.task import Task
from support.shop import shop_log

EVENTS = read_events(shop_log())
ROWS = checked_rows(EVENTS.to_interactions(keep_ids=True).matrix, "the shop")


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr("rir_plugin.hybrid.task.MANY_EVENTS", 0)
    monkeypatch.setattr(holding, "_PERIOD_USERS", 20)
    monkeypatch.setattr(holding, "_FEWEST_CASES", 60)
    monkeypatch.setattr(holding, "_MOST_CASES", 60)


def task_of(events=EVENTS, **settings):
    settings = HybridRIR(8, random_state=0, **settings)
    return Task.from_events(ROWS, events, settings, np.random.default_rng(0))


def test_stages_change_no_bit(monkeypatch):
    def state():
        model = HybridRIR(8, random_state=0)
        model.fit(ROWS.to_scipy(), events=EVENTS)
        return model.state_dict()

    together = state()
    monkeypatch.setattr("rir_plugin.hybrid.task.MANY_EVENTS", 0)
    monkeypatch.setattr(holding, "_asked_users", lambda task, *_: np.ones(len(task.rows), bool))
    np.testing.assert_equal(state(), together)


@pytest.mark.parametrize("target", [None, "none"])
def test_the_sample_has_enough_for_both_horizons(as_if_large, target):
    task = task_of(target=target)
    marks = holding.held_out(task, np.random.default_rng(0))
    owners = task.log.for_each_event(np.arange(len(ROWS)))
    is_wanted = marks.is_later.copy()
    if task.target:
        is_wanted &= task.log.kinds == task.kinds.index(task.target)
    assert len(marks.cases) == 60 and len(np.intersect1d(owners[is_wanted], marks.users)) >= 20
    assert len(marks.users) < len(np.unique(owners[marks.is_aside])) / 2
    # Nobody's later events reach the signals, whether they are in the sample or not.
    assert marks.is_aside[task.log.times >= marks.moment.time].all()


def test_with_no_times_the_sample_is_of_users_who_have_a_held_out_pair(as_if_large):
    task = task_of(replace(EVENTS, times=None), target="none")
    marks = holding.held_out(task, np.random.default_rng(0))
    owners = task.log.for_each_event(np.arange(len(ROWS)))
    assert np.unique(owners[marks.is_later]).tolist() == marks.users.tolist()
    assert len(marks.users) == 20 and marks.is_aside.mean() == pytest.approx(0.1, abs=0.02)


def test_the_samples_signals_are_those_of_the_whole_table(as_if_large, monkeypatch):
    def signals():
        task = task_of(target="none")
        cutter = LocalCutter(task, GrowingTaste(task.settings), False)
        cut, cases, _ = learning.lessons_of(task, cutter, np.random.default_rng(0))
        items = np.tile(np.arange(ROWS.columns, dtype=np.int32), (len(cases.targets), 1))
        return cut.scorer.inputs(cases.queries, items, 1)

    of_sample = signals()
    monkeypatch.setattr("rir_plugin.hybrid.cuts.items_of", lambda *_: np.arange(ROWS.columns))
    np.testing.assert_equal(of_sample, signals())


def test_a_sample_teaches_about_as_much(monkeypatch):
    parts = Timeline(read_events(shop_log(3000, 120, 50_000)), False, {"target": "none"}).split(0.1)

    def quality():
        model = HybridRIR(8, random_state=0, target="none")
        model.fit(parts.train, events=parts.events)
        return evaluate(model, parts.seen, parts.test)["ndcg@10"]

    of_all = quality()
    monkeypatch.setattr("rir_plugin.hybrid.task.MANY_EVENTS", 0)
    monkeypatch.setattr(holding, "_PERIOD_USERS", 400)
    monkeypatch.setattr(holding, "_MOST_CASES", 2000)
    assert of_all != quality() > 0.95 * of_all


@pytest.mark.parametrize(
    ("events", "items", "least", "most"), [(10**7, 400_000, 2.3e9, 3e9), (10**8, 10**6, 13e9, 15e9)]
)
def test_the_estimate_of_memory_lies_just_above_the_published_peaks(events, items, least, most):
    indptr, indices = np.broadcast_to(0, events // 10 + 1), np.broadcast_to(0, events * 88 // 100)
    assert least < memory_of_fit(Rows(indptr, indices, items), events, HybridRIR(), None) < most

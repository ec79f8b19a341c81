"""`rir report`, on simulated shoppers whose true lift is known."""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rir_plugin.experiments.earnings import earnings
from rir_plugin.journal import lists, pruning
from rir_plugin.journal.entries import MICROS, clock, person_of
from rir_plugin.journal.outcomes import Tallies
from support.journal import arrival, new_journal

DAY = 86_400


def shoppers(lift, people, generator):
    """Few of them see most lists, and each has a rate of their own. A tenth are the control."""
    seen, arm = generator.lognormal(1, 1, people).astype(int) + 1, generator.random(people) < 0.1
    clicked = generator.binomial(seen, generator.beta(2, 8, people) * 0.6 * (1 + lift * ~arm))
    bought = generator.binomial(clicked, 0.3)
    counts = {"lists": seen, "clicked": clicked, "bought": bought, "followed": bought}
    return pd.DataFrame(
        {"person": range(people), "scenario": "home", "share": 0.1} | counts
    ).assign(arm=arm.astype(int))


@pytest.mark.parametrize("lift", [0, 0.5, -0.2])
def test_the_interval_holds_the_true_lift_19_times_in_20(lift):
    generator, held = np.random.default_rng(0), []
    for _ in range(150):
        people = shoppers(lift, 3000, generator)
        (row,) = earnings(Tallies(people, people[:0].assign(day=0)))["lifts"]
        ends = (row[rate]["interval"] for rate in ("click_rate", "purchase_rate"))
        held += [low < lift < high for low, high in ends]
    assert 0.92 < np.mean(held) < 0.985


def served(name, user, moment, scenario="home", share=0.1, arm=0):
    when = int(moment * MICROS)
    return lists.ServedList(
        lists.id_prefix(when) + name, when, person_of(user), scenario, share, arm
    )


@pytest.mark.parametrize("lift", [0, 1])
def test_the_report_finds_the_lift_and_is_the_same_after_pruning(database, rir, lift, monkeypatch):
    generator, start, shown, events = np.random.default_rng(1), time.time() - 20 * DAY, [], []
    people = shoppers(lift * 0.6, 3000, generator)
    for user, count, clicked, bought, arm in people[
        ["person", "lists", "clicked", "bought", "arm"]
    ].values.tolist():
        for number in range(count):
            moment, scenario = start + generator.random() * 19 * DAY, ("home", "<b>")[user % 2]
            shown.append(one := served(f"{user}-{number}", str(user), moment, scenario, arm=arm))
            click = {"kind": "click", "list_id": one.id}
            events += [arrival(str(user), str(number), moment + 5, **click)] * (number < clicked)
            events += [arrival(str(user), str(number), moment + 99, kind="buy")] * (number < bought)
    with new_journal(database) as journal:
        lists.record(journal, shown)
        journal.append(events)
        text, report = rir(f"report {database} -o page.html"), rir(f"report {database} --json")
        for days in (0, 30):
            monkeypatch.setattr(pruning, "clock", lambda days=days: clock() + days * DAY * MICROS)
            pruning.register(journal, "model", journal.head().position)
            assert pruning.prune(journal, 0).lists
            assert rir(f"report {database} --json") == report
    rows, overall = json.loads(report)["scenarios"], json.loads(report)["lifts"][0]
    for name in ("lists", "clicked", "bought"):
        assert sum(row[name] for row in rows) == people[name].sum()
    low, high = overall["click_rate"]["interval"]
    assert low < lift * 0.6 < high < low + 0.6
    assert ("unlikely to be chance" in text.splitlines()[1]) == bool(lift)
    page = Path("page.html").read_text()
    assert page.count("<svg") == 3 and "<b>" not in page and "&lt;b&gt;" in page


def test_what_counts_as_a_click_and_as_a_purchase(rir, tmp_path):
    start = time.time() - 30 * DAY
    steps = {
        "twice": [("click", 1, True), ("click", 2, True)],
        "named": [("purchase", 1, True)],
        "later": [(None, 1, True), ("purchase", 6 * DAY, False)],
        "too late": [("click", 1, True), ("purchase", 8 * DAY, False)],
        "before": [("purchase", 1, False), ("click", 2, True)],
        "shown": [("impression", 1, True), ("dislike", 2, True), ("purchase", 3, False)],
    }
    with new_journal(f"sqlite:///{tmp_path}/live.db") as journal:
        assert "No list" in rir("report live.db -o page.html")
        for name, events in steps.items():
            lists.record(journal, [one := served(name, name, start, name, share=0)])
            journal.append(
                [
                    arrival(name, "i", start + delay, kind=kind, list_id=one.id if names else None)
                    for kind, delay, names in events
                ]
            )
    rows = json.loads(rir("report live.db --json"))["scenarios"]
    assert {row["scenario"] for row in rows if not row["clicked"]} == {"shown"}
    assert {row["scenario"] for row in rows if row["bought"]} == {"named", "later"}
    assert "no control group" in rir("report live.db")


def test_a_list_is_not_pruned_before_its_purchase_can_come(database, rir):
    with new_journal(database) as journal:
        lists.record(journal, [one := served("a", "ann", time.time() - 3 * DAY)])
        journal.append([arrival("ann", "i", kind="click", list_id=one.id)])
        pruning.register(journal, "model", journal.head().position)
        assert pruning.prune(journal, 0) == (0, 0)
        journal.append([arrival("ann", "i", kind="purchase")])
    assert json.loads(rir(f"report {database} --json"))["scenarios"][0]["bought"] == 1

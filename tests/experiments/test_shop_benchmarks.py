"""The split for carts, the cost of rules, and the report's verdict."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from rir_plugin import HybridRIR, Recommender, read_events
from rir_plugin.arrays.rows import Rows
from rir_plugin.evaluation.carts import Carts
from rir_plugin.experiments.baselines.orders import CoOccurrence
from rir_plugin.experiments.shop_lists import ShopList
from rir_plugin.experiments.verdict import in_words, verdict_on
from support.shop import grocer_log, shop_items

GROCER, MARKUP = grocer_log(200, 900), "<img src=x>"


@pytest.fixture
def grocer(rir):
    GROCER.assign(description=MARKUP + GROCER["item"]).to_csv("log.csv", index=False)
    shop_items().to_csv("items.csv", index=False)
    return rir


def test_each_case_is_a_whole_later_order_of_which_nothing_trains():
    events = GROCER.copy()
    events.loc[events.index[-1], "time"] = events["time"].min()  # the last order began long ago
    parts = Carts(read_events(events), False).split(0.2)
    firsts, ids, cases = events.groupby("order_id")["time"].min(), parts.item_ids, parts.cases
    later = events[events["order_id"].map(firsts) > parts.events.times.max()]
    orders = [sorted(items) for _, items in later.groupby("order_id", sort=False)["item"]]
    anonymous = np.flatnonzero(cases.users < 0)
    halves = [(cases.carts.row(n), cases.wanted.row(n)) for n in anonymous]
    assert [sorted(ids[np.append(*both)]) for both in halves] == [o for o in orders if len(o) > 1]
    assert all(len(cart) == (len(cart) + len(rest)) // 2 for cart, rest in halves)


@pytest.mark.parametrize("power", [0, 0.5])
def test_co_occurrence_is_the_plain_count(power):
    parts = Carts(read_events(GROCER), False).split(0.2)
    model = CoOccurrence(power=power)
    model.fit(parts.train, events=parts.events)
    past = GROCER[GROCER["time"] <= parts.events.times.max()]
    lines = past.groupby(["order_id", "item"]).size().unstack(fill_value=0).to_numpy()
    counts = lines.sum(axis=0)
    table = lines.T @ lines / counts[:, None] ** (1 - power) / counts**power
    ids, scores = parts.cases.lists(model, 3)
    for case in range(20):
        cart = parts.cases.carts.row(case)
        expected = np.sort(np.delete(table[cart].sum(axis=0), cart))[:-4:-1]
        assert scores[case] == pytest.approx(expected, 1e-5) and not np.isin(ids[case], cart).any()


def test_the_hybrid_beats_both_baselines_on_carts(grocer):
    models = "hybrid,co-occurrence-tuned,buy-again-tuned,best-sellers,rir,als"
    record = json.loads(
        grocer(f"benchmark log.csv --split carts --models {models} --tune 2 --json")
    )
    hybrid, *others = (result["mean"] for result in record["results"])
    assert hybrid["ndcg@10 known user"] > max(other["ndcg@10 known user"] for other in others)
    assert others[0]["ndcg@10"] > 1.3 * others[2]["ndcg@10"]
    assert "no later order has two" in grocer(
        "evaluate log.csv --split carts --order-column none", 1
    )


@pytest.mark.parametrize("split", ["global-time", "carts", "random", "sequences"])
def test_evaluate_says_what_rules_cost(grocer, split):
    def figures(rules):
        options = f"--factors 4 --item-features items.csv --json {rules}"
        return json.loads(grocer(f"evaluate log.csv --split {split} {options}"))

    free, costly = figures("--where stock!=9"), figures("--where brand=b3 --cap stock=1")
    assert free["ndcg@10 with rules"] == pytest.approx(free["ndcg@10"], abs=1e-3)
    assert costly["ndcg@10"] == free["ndcg@10"] > 1.5 * costly["ndcg@10 with rules"]
    assert costly["ndcg@10 lost to rules"] == pytest.approx(
        free["ndcg@10"] - costly["ndcg@10 with rules"]
    )


def test_a_saved_models_rules_are_judged_as_its_lists_are(grocer):
    shop = Recommender(HybridRIR(4)).fit(GROCER[:4000], item_features=shop_items())
    shop.set_rules({"always": {"where": {"stock": {"min": 1}}}, "home": {"pin": {"011": 1}}}).save(
        "m"
    )
    GROCER[4000:].to_csv("later.csv", index=False)
    new = GROCER.drop_duplicates(["user", "item"]).loc[4000:]
    new = new[new["user"].isin(shop.user_ids) & new["item"].isin(shop.item_ids)]
    lists = shop.recommend(new["user"].unique(), scenario="home")
    figures = json.loads(grocer("evaluate m --test later.csv --scenario home --json"))
    assert figures["precision@10 with rules"] == pytest.approx(len(lists.merge(new)) / len(lists))
    assert re.search(
        r"What the rules cost.*\n+ndcg@10 .*-\d+\.\d%", grocer("evaluate m --test later.csv")
    )
    assert "no column 'colour'" in grocer("evaluate m --test later.csv --where colour=red", 1)


def verdict_for(ours, theirs):
    count = len(ours)
    listed = ShopList(
        "home", Rows(np.arange(count + 1), np.zeros(count, "i"), 2), np.arange(count), None, None
    )
    ours, theirs = (1 - np.array(hits, np.int32)[:, None] for hits in (ours, theirs))
    return verdict_on(listed, {"ours": ours}, theirs)


def test_the_verdict_is_sure_only_where_it_may_be():
    better = in_words(verdict_for([1] * 60 + [0] * 40, [1] * 30 + [0] * 70))
    assert better.startswith("30 more hits than best-sellers, or 100% more: 60 against 30, in 100")
    assert "very unlikely to be chance" in better and "between 21 more and 39 more" in better
    assert "2 fewer hits" in (
        level := in_words(verdict_for([1, 0] * 19 + [0, 0], [0, 1] * 19 + [1, 1]))
    )
    assert "could be chance" in level and "too few" in in_words(verdict_for([1] * 5, [0] * 5))
    generator = np.random.default_rng(0)
    intervals = [verdict_for(*generator.random((2, 200)) < 0.3)["interval"] for _ in range(300)]
    assert 0.91 < np.mean([low <= 0 <= high for low, high in intervals]) < 0.99


def test_the_report_opens_with_the_verdict_and_shows_lists_with_titles(grocer):
    record = json.loads(
        grocer("benchmark log.csv --models buy-again,hybrid --report r.html --json")
    )
    page = Path("r.html").read_text()
    assert [verdict["list"] for verdict in record["lists"]] == ["home", "again", "cart", "together"]
    assert {verdict["model"] for verdict in record["lists"]} == {"HybridRIR, defaults"}
    assert re.findall("<h2>(.*?)</h2>", page)[:5] == [
        "Verdict",
        "Home page",
        "Buy again",
        "Cart",
        "Bought together",
    ]
    assert page.count('class="sample"') == 12 and "<mark>&lt;img src=x&gt;0" in page
    assert MARKUP not in page and not re.search(r">u\d+<", page)
    printed = grocer(
        "benchmark log.csv --models hybrid --lists cart --item-features items.csv --report r.html"
    )
    assert (
        "Cart. " in printed
        and "Home page" not in printed
        and "Thing " in Path("r.html").read_text()
    )
    assert "needs a split by time" in grocer("benchmark log.csv --split random --lists cart", 1)

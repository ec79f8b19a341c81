"""Lists under rules, against a walk down the whole unruled list."""

import datetime
import functools
import inspect
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from implicit.cpu.als import AlternatingLeastSquares
from implicit.cpu.bpr import BayesianPersonalizedRanking
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender, read_interactions
from support.logs import log, reloaded
from support.models import MODELS
from support.shop import shop_items, shop_log

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")
SHOP, TABLE = shop_log(60, 80, 900), shop_items(80)[3:]
KINDS = MODELS | {
    "als": lambda: AlternatingLeastSquares(6, iterations=2, random_state=0),
    "bpr": lambda: BayesianPersonalizedRanking(6, iterations=2, random_state=0),
}
IDS = st.sampled_from([f"{n:03}" for n in range(85)])
WHERE = [
    (None, lambda row: True),
    ({"brand": "b1"}, lambda row: row.get("brand") == "b1"),
    ({"brand": ["b0", "b2", None]}, lambda row: row.get("brand") in ("b0", "b2", None)),
    ({"price": {"min": 3, "below": 9.5}}, lambda row: 3 <= row.get("price", 0) < 9.5),
    ({"tags": "t1", "stock": {"above": 0}}, lambda r: "t1" in r.get("tags", "") and r["stock"]),
    ({"brand": []}, lambda row: False),
]


@functools.cache
def fitted(name="square"):
    return Recommender(KINDS[name]()).fit(SHOP, False).set_item_features(TABLE)


def walked(frame, column, n, allow, deny, passes, cap):
    cells, used, found = TABLE.set_index("item").to_dict("index"), Counter(), []
    for item, score in zip(frame[column], frame["score"], strict=True):
        row = cells.get(item, {})
        values = [(name, v) for name in cap or () if row for v in row[name].split("|")]
        if item in deny or not (allow is None or item in allow) or not passes(row):
            continue
        if all(used[value] < cap[value[0]] for value in values):
            used.update(values)
            found.append((item, score))
    return found[:n]


@pytest.mark.parametrize("name", KINDS)
@settings(max_examples=20)
@given(
    st.sampled_from([1, 3, 12, 100]),
    st.none() | st.lists(IDS, max_size=60),
    st.lists(IDS, max_size=30),
    st.sampled_from(WHERE),
    st.sampled_from([None, {"brand": 1}, {"brand": 2, "tags": 3}]),
    st.booleans(),
)
def test_every_list_is_exact_and_full(name, n, allow, deny, where, cap, seen):
    shop, rules = fitted(name), {"allow": allow, "deny": deny, "where": where[0], "cap": cap}
    calls = [
        lambda n, **r: shop.recommend(["u1", "u2"], n, include_seen=seen, **r).query("user=='u2'"),
        lambda n, **r: pd.concat(shop.recommend_all(n, seen, **r)).query("user == 'u7'"),
        lambda n, **r: shop.recommend("nobody", n, fallback=True, **r),
        lambda n, **r: shop.similar(["010", "011"], n, **r).query("item == '011'"),
        lambda n, **r: pd.DataFrame(shop.recommend_one("u3", n, seen, **r), ["item", "score"]).T,
    ]
    if name != "bpr":
        calls.append(lambda n, **r: shop.recommend_new(["004", "050"], n, seen, **r))
        calls.append(lambda n, **r: shop.recommend_new(["004"], n, seen, user="u5", **r))
    for call in calls:
        found = call(n, **rules)
        column = "similar_item" if "similar_item" in found else "item"
        expected = walked(call(100), column, n, allow, deny, where[1], cap)
        assert found[column].tolist() == [item for item, _ in expected]
        assert found["score"].tolist() == pytest.approx([s for _, s in expected], abs=1e-4)


def test_columns_come_beside_the_ids_and_the_table_is_replaced_without_a_refit():
    shop = reloaded(fitted())
    assert_frame_equal(shop.item_features, TABLE.reset_index(drop=True), check_dtype=False)
    table = pd.DataFrame({"SKU": ["005", "new"], "score": [7, 8], "Size": "S"})
    shop.set_item_features(None).set_item_features(table)
    found = shop.rank("u1", ["005", "006"], columns=["score", "size"]).set_index("item")
    assert found["item_score"].astype(object).to_dict() == {"005": 7, "006": None}
    assert found["size"]["005"] == "S"
    shop.update(log("u2,new"))
    assert shop.recommend("u1", where={"score": 8})["item"].tolist() == ["new"]
    assert reloaded(shop.set_item_features(None)).item_features is None


@pytest.mark.parametrize(
    ("cells", "condition"),
    [
        ([True, False, None], True),
        ([True, False, None], "TRUE"),
        (np.array([0.1, 0.2, np.nan], np.float32), 0.1),
        (np.array([0.1, 0.2, np.inf], np.float32), {"max": 0.1}),
        ([7, 8, 9], "7"),
        (["7", "007", "x"], 7.0),
        (["9", "10", None], {"max": 9}),
        ([["a", "b"], ["c"], []], "b"),
        ([[1, 2], [3], None], [2, 4]),
        (["a | b", "a", ""], "b"),
        (["a | b", "a", ""], "a | b"),
        (["", "a", "b"], None),
        (pd.Categorical(["a", "b", None]), {"a"}),
        (["31/01/2024", "01/02/2024", None], {"below": "2024-02-01"}),
        (pd.to_datetime(["2024-03-01", "2023-01-01", None]), {"min": datetime.date(2024, 1, 1)}),
        (["__import__('os').abort()", "1", "2"], "__import__('os').abort()"),
    ],
)
def test_a_condition_finds_just_the_first_item(cells, condition):
    shop = reloaded(fitted()).set_item_features(
        pd.DataFrame({"item": ["001", "002", "003"], "a column": cells}), force=True
    )
    found = reloaded(shop).rank("u1", ["001", "002", "003"], where={"a column": condition})
    assert found["item"].tolist() == ["001"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"where": "price > 3"}, "where must be a dict"),
        ({"where": {"colour": 1}}, "where: there is no column 'colour', only .*brand"),
        ({"where": {"price": "cheap"}}, "'price' holds numbers, and 'cheap' is not a number"),
        ({"where": {"price": {"from": 1}}}, "takes a range by min, max, above, below"),
        ({"where": {"price": {"min": float("nan")}}}, "'nan' is not a number"),
        ({"where": {"brand": {"min": 1}}}, "'brand' has no range, since 'b"),
        ({"where": {"brand": [["b1"]]}}, "no list inside it"),
        ({"cap": {"brand": 0}}, "cap must be"),
        ({"columns": "colour"}, "columns: there is no column"),
    ],
)
def test_a_bad_rule_is_named_before_any_list_is_made(rules, message):
    with pytest.raises(ValueError, match=message):
        fitted().recommend_all(**rules)


@pytest.mark.parametrize("name", ["square", "hybrid", "dpr", "als"])
def test_the_fallback_is_recent_best_sellers_and_says_so(name):
    old, new = (
        [(f"{i}{n}", i, t + n) for n in range(c)] for i, t, c in [("old", 0, 9), ("new", 900, 3)]
    )
    rows = [*old, *new, *[("fan", "odd", 903)] * 5]
    shop = Recommender(KINDS[name]()).fit(
        pd.DataFrame(rows, columns=["user", "item", "time"]).assign(
            time=lambda f: f["time"] * 1000
        ),
        False,
    )
    found = reloaded(shop).recommend(["nobody", "old1"], 1, fallback=True)
    assert found["source"].tolist() == ["best-sellers", "model"] and found["item"][0] == "new"
    assert shop.recommend("nobody", 1, "popular")["item"].tolist() == ["old"]
    for history, skipped in (([], 0), (["?", "!"], 2)):
        found = shop.recommend_new(history, 1, fallback=True, deny="new")
        assert found.attrs == {"source": "best-sellers", "skipped": skipped}
        assert found["item"].tolist() == ["odd"]
    found = shop.recommend_new(["?", "old"], fallback=True)
    assert found.attrs == {"source": "model", "skipped": 1}
    assert found["score"].tolist() == shop.recommend_new(["old"])["score"].tolist()
    with pytest.raises(KeyError, match="item '\\?'"):
        shop.recommend_new(["?", "old"])
    shop.update(pd.DataFrame({"user": list("abcde"), "item": "old", "time": 904_000}))
    assert shop.recommend("nobody", 1, fallback=True)["item"].tolist() == ["old"]


def test_returns_one_fan_and_a_mistyped_year_make_no_best_seller():
    def sales(users, item, quantity=1, later=0):
        time = SHOP["time"].max() + later
        return pd.DataFrame({"user": users, "item": item, "quantity": quantity, "time": time})

    shop, crowd = reloaded(fitted()), [f"u{n}" for n in range(40)]
    shop.update(sales(["u1"], "typo", later=365 * 86_400)).update(sales(crowd, "returned"))
    shop.update(sales(crowd, "returned", -1)).update(sales(crowd[:20], "hit"))
    for _ in range(25):
        shop.update(sales(["u1"], "fad"), once=False)
    found = shop.recommend("nobody", 90, fallback=True).set_index("item")["score"]
    assert found.index[0] == "hit" and found["hit"] > 15
    assert found[["returned", "fad"]].tolist() == [0, pytest.approx(found["hit"] / 20)]


@pytest.mark.parametrize("read", [lambda events: events, read_interactions])
def test_one_time_that_can_not_be_read_is_refused_with_its_row(read):
    events = log("a,x,1,soon b,x,1,1 b,y,1,2")
    with pytest.raises(ValueError, match=r"row 1, column time has 'soon'.*--time-column none"):
        Recommender(RIR(2)).fit(read(events), False)
    shop = Recommender(RIR(2)).fit(events, False, time_column="none")
    assert shop.recommend("c", fallback=True)["score"].tolist() == [2, 1]


@pytest.mark.parametrize("name", ["square", "hybrid", "scaled"])
def test_a_visit_gives_the_list_that_an_update_would(name):
    visit, shop = ["031", "004", "031"], reloaded(fitted(name))
    found = shop.recommend_new(visit, 80, True, user="u5", horizon="period")
    found = found.set_index("item")["score"]
    later = shop.update(pd.DataFrame({"user": "u5", "item": visit})).recommend(
        "u5", 80, include_seen=True
    )
    others = later[~later["item"].isin(visit)]  # whose trend it moves
    assert found[others["item"]].tolist() == pytest.approx(others["score"].tolist(), abs=1e-3)


@pytest.mark.parametrize("name", KINDS)
def test_candidates_have_the_order_of_the_lists_and_best_users_their_users(name):
    shop = fitted(name)
    every = pd.concat(shop.recommend_all(80, include_seen=True))
    own = every.query("user == 'u1' and item in ['003', '040', '012']")
    found = shop.rank("u1", ["003", "?", "040", "012", "003"], fallback=True)
    assert found["item"].tolist() == own["item"].tolist() and found.attrs["skipped"] == 1
    for repeats, lists in ((True, every), (False, pd.concat(shop.recommend_all(80)))):
        expected = lists.query("item == '040'").set_index("user")["score"]
        found = shop.best_users("040", 100, repeats).set_index("user")["score"]
        assert found.is_monotonic_decreasing
        assert sorted(found.index) == sorted(expected.index)


@pytest.mark.parametrize("kind", [RIR, HybridRIR])
def test_best_users_finds_more_later_buyers_than_the_most_active_users(kind):
    """Users keep to one of four groups of items, and differ fiftyfold in how much they buy."""
    generator, rates = np.random.default_rng(0), np.geomspace(1, 50, 400)
    users = generator.choice(400, 8000, p=rates / rates.sum())
    items = 4 * generator.integers(75, size=8000) + (users + (generator.random(8000) < 0.1)) % 4
    events = pd.DataFrame({"user": users, "item": items}).astype(str).assign(time=range(8000))
    past, later = events[:6000], events[6000:]
    shop, hits = Recommender(kind(8, random_state=0)).fit(past, False), np.zeros(2)
    for item, buyers in later.groupby("item")["user"].agg(set)[:100].items():
        active = past["user"][~past["user"].isin(past["user"][past["item"] == item])].value_counts()
        lists = shop.best_users(item, 20)["user"], active.index[:20]
        hits += [len(buyers.intersection(users)) for users in lists]
    assert hits[0] > 2 * hits[1]


@pytest.mark.parametrize("name", ["square", "hybrid"])
@pytest.mark.parametrize("user", [None, "u1", "nobody"])
@pytest.mark.parametrize("history", [None, ["003", "?", "040"]])
def test_every_form_of_asking_takes_a_history_the_fallback_and_the_rules(name, user, history):
    shop = fitted(name)
    asked = {"fallback": True, "deny": ["004"], "cap": {"brand": 2}, "columns": ["brand"]}
    frame = shop.recommend(user, 5, history=history, **asked)
    assert ("user" in frame) == (user is not None or history is None) and len(frame) == 5
    assert set(frame["source"]) == {"model" if history or user == "u1" else "best-sellers"}
    assert frame.attrs["skipped"] == bool(history)
    new = shop.recommend_new(history or [], 5, user=user, **asked)
    assert_frame_equal(frame.drop(columns="user", errors="ignore"), new)
    cells = {"brand": frame["brand"].tolist()}
    expected = frame["item"].tolist(), frame["score"].tolist(), cells
    assert shop.recommend_one(user, 5, history=history, **asked) == expected


def test_one_history_serves_several_users_and_an_unknown_item_has_a_fallback():
    shop = fitted("hybrid")
    each = [shop.recommend(user, history="003") for user in ("u1", "u2")]
    assert_frame_equal(
        shop.recommend(["u1", "u2"], history="003"), pd.concat(each, ignore_index=True)
    )
    similar = shop.similar(["?", "003"], 2, fallback=True)
    assert similar["source"].tolist() == ["best-sellers"] * 2 + ["model"] * 2
    assert similar["similar_item"][:2].tolist() == shop.recommend_one("?", 2, fallback=True)[0]


def test_rules_are_named_arguments():
    for method in (
        "recommend",
        "recommend_one",
        "recommend_all",
        "recommend_new",
        "rank",
        "similar",
    ):
        arguments = inspect.signature(getattr(Recommender, method)).parameters
        assert {"allow", "deny", "where", "cap", "columns"} <= arguments.keys()

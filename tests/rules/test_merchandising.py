"""Negation, boosts and pins, and what `explain` says of the rules."""

import functools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from implicit.cpu.als import AlternatingLeastSquares

from rir_plugin import Recommender
from rir_plugin.rules.arguments import RULES
from rir_plugin.rules.selection import Selection
from rir_plugin.search.index import best_among
from support.models import MODELS
from support.shop import shop_items, shop_log

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")
SHOP, TABLE = shop_log(60, 80, 900), shop_items(80)[3:]
CELLS = TABLE.set_index("item")
KINDS = MODELS | {"als": lambda: AlternatingLeastSquares(6, iterations=2, random_state=0)}


@functools.cache
def fitted(name="hybrid"):
    return Recommender(KINDS[name]()).fit(SHOP, False).set_item_features(TABLE)


def allowed(where):
    return set(fitted().recommend("u1", 99, include_seen=True, where=where)["item"])


def test_not_keeps_empty_cells_and_bars_an_item_for_any_of_its_tags():
    without_row = {"000", "001", "002"}
    assert allowed({"brand": {"not": "b1"}}) == {*CELLS.query("brand != 'b1'").index} | without_row
    assert allowed({"brand": {"not": None}}) == {*CELLS.index}
    is_barred = CELLS["tags"].str.contains("t1|x2")
    assert allowed({"tags": {"not": ["T1", "x2"]}}) == {*CELLS.index[~is_barred]} | without_row
    assert (
        allowed({"price": {"not": {"min": 1}}}) == {*CELLS.query("price < 1").index} | without_row
    )
    assert allowed({"stock": {"min": 1, "not": 2}}) == {*CELLS.query("stock in (1, 3)").index}
    both = CELLS["tags"].str.contains("t1") & ~CELLS["tags"].str.contains("x2")
    assert allowed(RULES["where"].parse(["tags=t1", "tags != x2"])) == {*CELLS.index[both]}


@pytest.mark.parametrize(
    ("rule", "texts", "value"),
    [
        ("where", ["a!=x", "a!=y", "b!="], {"a": {"not": ["x", "y"]}, "b": {"not": [None]}}),
        ("boost", ["at>12:30:0.5"], [{"where": {"at": {"above": "12:30"}}, "by": 0.5}]),
        ("boost", ['{"items": [1], "by": 2}'], [{"items": [1], "by": 2}]),
        ("pin", ["a=b=2", "c=1"], {"a=b": 2, "c": 1}),
    ],
)
def test_the_flags_give_the_values_of_python(rule, texts, value):
    assert RULES[rule].parse(texts) == value


def list_of(scores, boosts, count):
    def search(_, count, among):
        items = among.narrowed(np.arange(len(scores)))
        return best_among(items, scores[items], count)

    selection = Selection(len(scores))
    for items, factor in boosts:
        selection = selection.boosted(items, factor)
    return selection.best(search, 1, count)[0][0].tolist()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (300, -9000), (2, 50)])
def test_by_two_halves_a_place_at_any_sign_and_scale(scale, shift):
    scores = shift - scale * np.log(np.arange(1, 501))

    def place(factor):
        return list_of(scores, [(np.array([39]), factor)], 500).index(39) + 1

    assert [place(factor) for factor in (1, 2.02, 8.1, 0.248)] == [40, 20, 5, 161]


@given(st.integers(0, 99), st.integers(1, 12), st.sampled_from([1, 10, 300]))
def test_many_overlapping_boosts_give_the_exact_list(seed, count, n):
    generator = np.random.default_rng(seed)
    scores, halvings = generator.normal(size=300).astype("f"), np.zeros(300)
    boosts = [
        (np.flatnonzero(generator.random(300) < 0.3), 2 ** generator.normal(0, 3))
        for _ in range(count)
    ]
    for items, factor in boosts:
        halvings[items] += np.log2(factor)
    ordered = np.sort(scores)[::-1].astype(float)
    expected = np.argsort(-(scores + (ordered[3] - ordered[63]) / 4 * halvings))[:n]
    assert list_of(scores, boosts, n) == expected.tolist()


def calls(shop):
    listed = [
        lambda n, **r: shop.recommend(["u1", "u2"], n, **r).query("user == 'u2'"),
        lambda n, **r: shop.recommend("nobody", n, fallback=True, **r),
        lambda n, **r: shop.similar("010", n, **r).drop(columns="item"),
    ]
    return listed + [
        lambda n, **r: shop.recommend("u2", n, history=["010"], **r),
        lambda n, **r: shop.recommend("u2", n, cart=["010"], **r),
    ] * (type(shop.model).__name__ != "DPR" or shop.model.capabilities.folds_in)


def items_in(frame):
    return frame["item" if "item" in frame else "similar_item"].tolist()


@pytest.mark.parametrize("name", KINDS)
def test_a_boost_moves_only_its_items_in_every_list(name):
    acme = set(CELLS.query("brand == 'b1'").index)
    for call in calls(fitted(name)):
        plain = items_in(call(99))
        places = []
        for factor in (1e-20, 0.5, 1, 3, 1e20):
            frame = call(99, boost=[{"where": {"brand": "b1"}, "by": factor}])
            items = items_in(frame)
            assert frame["score"].is_monotonic_decreasing
            for group in (acme, set(plain) - acme):
                assert [i for i in items if i in group] == [i for i in plain if i in group]
            assert items_in(call(5, boost={"items": acme, "by": factor})) == items[:5]
            places.append(sum(place for place, item in enumerate(items) if item in acme))
        count = len(acme & set(plain))
        assert places == sorted(places, reverse=True) and places[-1] == sum(range(count))
        assert places[0] == sum(range(len(plain) - count, len(plain)))


@pytest.mark.parametrize("name", ["hybrid", "square", "dpr"])
@settings(max_examples=15)
@given(
    st.lists(st.sampled_from([f"{n:03}" for n in range(5, 15)]), max_size=4, unique=True),
    st.permutations([1, 2, 7, 200]),
    st.sampled_from([None, 1, 3]),
)
def test_pins_take_their_places_unless_they_are_barred(name, pinned, places, most):
    pin, rules = dict(zip(pinned, places, strict=False)), {"deny": ["007"]}
    for call in calls(fitted(name)):
        plain, used, expected = items_in(call(99, **rules)), Counter(), []
        for item in sorted(set(pin) & set(plain), key=pin.get) + [i for i in plain if i not in pin]:
            brand = CELLS["brand"].get(item)
            used[brand] += 1
            expected += [item] * (not (most and brand) or used[brand] <= most)
        listed = [item for item in expected if item not in pin]
        for item in (item for item in expected if item in pin):
            listed.insert(pin[item] - 1, item)
        for n in (3, 99):
            cap = most and {"brand": most}
            assert items_in(call(n, pin=pin | {"nothing": 50}, cap=cap, **rules)) == listed[:n]


@pytest.mark.parametrize(
    "rules",
    [
        {"boost": [{"where": {}, "by": 0}]},
        {"boost": [{"where": {}, "by": float("nan")}]},
        {"boost": [{"by": 2}]},
        {"boost": [{"where": {"colour": "red"}, "by": 2}]},
        {"boost": [{"where": {}, "by": 2}] * 51},
        {"pin": {"004": 1, "005": 1}},
        {"pin": {"004": 0}},
        {"pin": ["004"]},
        {"where": {"brand": {"not": {"not": "b1"}}}},
    ],
)
def test_a_bad_rule_is_refused_by_its_name(rules):
    with pytest.raises(ValueError, match=f"^{next(iter(rules))}"):
        fitted().recommend("u1", **rules)


@pytest.mark.parametrize("name", ["hybrid", "square"])
@pytest.mark.parametrize(
    "asked", [{}, {"history": ["010"]}, {"cart": ["010"]}, {"only_seen": True}]
)
def test_explain_adds_up_to_the_boosted_score(name, asked):
    shop, boost = fitted(name), [{"where": {"brand": ["b1", "b2"]}, "by": 4}]
    listed = shop.recommend("u1", 99, boost=boost, where={"brand": ["b1", "b2"]}, **asked)
    item, score = listed.iloc[0][["item", "score"]]
    plain, boosted = (shop.explain("u1", item, 99, **asked, **r) for r in ({}, {"boost": boost}))
    assert boosted.attrs["score"] == pytest.approx(score, abs=2e-3)
    assert boosted.attrs["signals"]["boost"] == pytest.approx(
        score - plain.attrs["score"], abs=2e-3
    )
    assert (plain.attrs["rules"], boosted.attrs["rules"]) == ({}, {"boost": 4})


def test_explain_names_what_bars_or_pins_an_item():
    shop = Recommender(MODELS["hybrid"]()).fit(SHOP, item_features=TABLE)
    first, *others = shop.recommend("u1", 20, where={"brand": "b1"})["item"]
    shop.set_rules({"home": {"where": {"brand": "b2"}}})
    bought = shop.recommend_one("u1", only_seen=True)[0][0]

    def effects(item, **asked):
        return shop.explain("u1", item, **asked).attrs["rules"]

    assert effects(first, pin={first: 3}) == {"pin": 3}
    barred = effects(first, pin={first: 3}, deny=first, scenario="home")
    assert barred == {"barred_by": ["where of home", "deny"]}
    assert effects(bought) == {"barred_by": ["seen"]}
    assert effects(first, cart=first) == {"barred_by": ["cart"]}
    assert effects(first, cap={"brand": 1}) == {}
    assert effects(others[0], cap={"brand": 1}) == {"barred_by": ["cap"]}
    shop.set_item_features(TABLE[TABLE["item"] != first])
    assert effects(first) == {"barred_by": ["retired"]}

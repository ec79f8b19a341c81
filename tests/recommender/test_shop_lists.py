"""The cart, bought together, alternatives and buy again."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender
from support.logs import reloaded
from support.paths import SAVED
from support.shop import grocer_log, shop_items, shop_log

GROCER, DAY = grocer_log(), 86_400


def fitted(events=GROCER, table=None, **settings):
    return Recommender(HybridRIR(8, random_state=0, **settings)).fit(events, item_features=table)


@pytest.fixture(scope="module")
def shop():
    shop = fitted(table=shop_items(130))
    assert "cart_network1_bound" in shop.model.state_dict()  # so the tests reach the second stage
    return shop


def test_a_cart_brings_its_complements_and_a_known_user_their_staple(shop):
    assert set(shop.recommend(cart=["010", "040"], n=2)["item"]) == {"011", "041"}
    items = shop.recommend_one("u7", 5, cart=["010", "040", "010"])[0]
    assert set(items) == {"011", "041", "107", "000", "001"}
    everything = shop.recommend("u7", 999, cart=["010", "107"])["item"]
    assert set(shop.item_ids) - set(everything) == {"010", "107"} and everything.is_unique


def test_every_way_to_ask_for_a_cart_agrees(shop):
    cart = ["010", "040"]
    listed = shop.recommend("u7", 130, cart=cart).drop(columns="user")
    assert_frame_equal(shop.recommend_new(user="u7", n=130, cart=cart[::-1]), listed)
    assert_frame_equal(shop.rank("u7", shop.item_ids, cart=cart), listed)
    odd = listed[listed["item"].astype(int) % 7 == 1].reset_index(drop=True)
    assert shop.recommend("u7", 130, cart=cart, allow=odd["item"])["score"].equals(odd["score"])
    for item, score in listed.iloc[[0, 9, 125]][["item", "score"]].to_numpy():
        assert shop.explain("u7", item, cart=cart).attrs["score"] == pytest.approx(score, abs=1e-3)
    assert shop.explain(None, "011", 1, cart=cart)["item"].item() == "010"
    for copy in (reloaded(shop), pickle.loads(pickle.dumps(shop))):
        assert_frame_equal(copy.recommend_new(user="u7", n=130, cart=cart), listed)


def test_empty_and_unknown_carts(shop):
    with pytest.raises(KeyError, match="item 'nothing'"):
        shop.recommend(cart=["010", "nothing"])
    with pytest.raises(ValueError, match="the cart is empty"):
        shop.recommend(cart=[])
    with pytest.raises(ValueError, match="give no horizon"):
        shop.recommend(cart=["010"], horizon="next")
    skipping = shop.recommend("nobody", cart=["010", "nothing"], fallback=True)
    assert skipping["item"].equals(shop.recommend(cart="010")["item"])
    assert skipping.attrs["skipped"] == 1 and set(skipping["source"]) == {"model"}
    assert shop.recommend(cart=["nothing"], fallback=True).attrs["source"] == "best-sellers"
    assert_frame_equal(shop.recommend("u7", cart=[]), shop.recommend("u7", include_seen=True))


def test_a_cart_never_brings_back_what_the_user_said_no_to():
    dislike = GROCER[-1:].assign(user="u7", item="011", time=2e9, event="dislike")
    shop = fitted(pd.concat([GROCER.assign(event="buy"), dislike]))
    assert "011" in shop.recommend_one("u8", cart=["010"])[0]
    assert "011" not in shop.recommend_one("u7", 130, cart=["010"])[0]
    assert "011" not in shop.recommend_one("u7", 130, only_seen=True)[0]


@pytest.mark.parametrize("model", [RIR(4, random_state=0), HybridRIR(4, random_state=0)])
def test_a_model_with_no_orders_takes_a_cart_as_a_session(model):
    shop = Recommender(model).fit(shop_log(60, 80, 900), False, target="none")
    as_session = shop.recommend(
        "u1", history=["010", "004"], include_seen=True, deny=["010", "004"]
    )
    assert_frame_equal(shop.recommend("u1", cart=["010", "004"]), as_session)
    assert_frame_equal(shop.similar("010", together=True), shop.similar("010"))


@pytest.mark.parametrize(
    "events",
    [
        GROCER.drop(columns="time"),
        GROCER.assign(time=GROCER.groupby("order_id")["time"].transform("min")).drop(
            columns="order_id"
        ),
        pd.concat([GROCER.assign(event="buy"), GROCER.assign(event="view", item="099")]),
    ],
    ids=["ids alone", "moments alone", "only purchases"],
)
def test_orders_are_found(events):
    shop = Recommender().fit(events)
    assert shop.similar(["010", "041"], 1, together=True)["similar_item"].tolist() == ["011", "040"]
    assert shop.recommend_one(cart=["020"], n=1)[0] == ["021"]


def test_bought_together_is_not_the_best_sellers_and_is_full(shop):
    lists = shop.similar([f"{n:03}" for n in range(10, 100)], 3, together=True)
    first = lists.query("rank == 1")
    assert (first["similar_item"].astype(int) == first["item"].astype(int) ^ 1).all()
    assert lists["similar_item"].isin(["000", "001"]).mean() < 0.05
    long = shop.similar("010", 50, together=True)
    assert len(long) == 50 and long["score"].is_monotonic_decreasing
    assert_frame_equal(shop.similar("010", 4, together=True), long[:4])


def test_orders_change_no_other_list_and_no_thread_changes_a_bit(shop):
    bare = fitted(table=shop_items(130), without="orders")
    assert_frame_equal(next(bare.recommend_all()), next(shop.recommend_all()))
    states = [fitted(num_threads=threads).model.state_dict() for threads in (1, 3)]
    keys = [key for key in states[0] if key.startswith(("cart_", "order_"))]
    assert len(keys) > 10 and all(np.array_equal(states[0][key], states[1][key]) for key in keys)


def test_carts_follow_updates_and_forgetting():
    shop = fitted(
        pd.concat([GROCER, GROCER[:2].assign(user="ana", item=["rare", "010"], order_id="x")])
    )
    later = pd.DataFrame({"user": "bo", "item": ["new", "077"], "time": GROCER["time"].max() + 9})
    shop = reloaded(shop.update(later))
    assert {"new", "077"} & set(shop.recommend_one("bo", cart=["010"])[0])
    assert len(shop.recommend(cart=["new"])) == len(shop.similar("new", together=True)) == 10
    assert shop.similar("rare", 1, together=True)["score"].item() > 0
    assert shop.forget("ana").model.state_dict()["order_totals"][shop.item_ids == "rare"].sum() == 0


def test_alternatives_share_their_description_and_can_keep_to_its_values(shop):
    cells = shop_items(130).set_index("item")
    table = shop_items(130).assign(brand=[f"b{n % 10}" for n in range(130)])[["item", "brand"]]
    lists = fitted(table=table).similar(table["item"], 5)
    assert (lists["item"].str[-1] == lists["similar_item"].str[-1]).all()
    whole = shop.similar("010", 130)
    assert len(whole) == 129
    assert_frame_equal(shop.similar(["011", "010"], 4)[4:].reset_index(drop=True), whole[:4])
    for together in (False, True):
        every = shop.similar(["010", "071"], 130, together=together)
        ours, theirs = (
            cells.loc[every[c], ["brand", "stock"]].to_numpy() for c in ("item", "similar_item")
        )
        same = shop.similar(["010", "071"], 130, together=together, same=["Brand", "stock"])
        assert (
            same["similar_item"].tolist()
            == every[(ours == theirs).all(axis=1)]["similar_item"].tolist()
        )
    with pytest.raises(ValueError, match="same: there is no column 'colour'"):
        shop.similar("010", same="colour")


def test_an_earlier_file_has_its_alternatives_until_it_is_refitted():
    shop = reloaded(Recommender.load(SAVED / "v2-recommender.npz"))

    def by_taste():
        ids, _ = shop.model.similar_items(shop.item_ids.tolist().index("004"), 40)
        return [item for item in shop.item_ids[ids[1:]] if item != "025"][:10]

    assert shop.similar("004")["similar_item"].tolist() == by_taste()
    assert shop.refit().similar("004")["similar_item"].tolist() != by_taste()


def rhythms(seed=0):
    """Each user buys six items, each at a rhythm of its own. Also gives the days until the next."""
    generator, rows, waits = np.random.default_rng(seed), [], {}
    for user in range(60):
        for item in generator.choice(30, 6, replace=False):
            period = (7, 14, 30)[item % 3]
            days = np.arange(-generator.integers(period), -300, -period)
            rows += [(f"u{user}", f"i{item}", 1.7e9 + day * DAY) for day in days]
            waits[f"u{user}", f"i{item}"] = days[0] + period
    return pd.DataFrame(rows, columns=["user", "item", "time"]), waits


@pytest.mark.parametrize("model", [RIR(4, random_state=0), HybridRIR(4, random_state=0)])
def test_buy_again_has_what_is_due_first(model):
    events, waits = rhythms()
    shop = Recommender(model).fit(events, False)
    lists = next(shop.recommend_all(only_seen=True))
    assert set(zip(lists["user"], lists["item"], strict=True)) == set(waits)
    lists["wait"] = [waits[pair] for pair in zip(lists["user"], lists["item"], strict=True)]
    by_rank = lists.groupby("rank")["wait"].mean()
    assert by_rank[1] < 4 and by_rank[6] > 15 and by_rank.is_monotonic_increasing
    user, _, item, score, _ = lists.iloc[1]
    assert shop.explain(user, item, only_seen=True).attrs["score"] == pytest.approx(score, abs=1e-4)


def test_buy_again_holds_only_purchases():
    events = shop_log(60, 80, 900)
    shop = fitted(events)
    bought = set(events.query("user == 'u1' and event == 'buy'")["item"])
    assert set(shop.recommend("u1", 99, only_seen=True)["item"]) == bought
    cart = min(bought)
    assert set(shop.recommend("u1", 99, only_seen=True, cart=cart)["item"]) == bought - {cart}
    assert shop.recommend("nobody", only_seen=True, fallback=True).empty
    with pytest.raises(ValueError, match="there is no user"):
        shop.recommend(history=["001"], only_seen=True)
    untimed = Recommender().fit(events[["user", "item"]], False)
    had = events.query("user == 'u1'")["item"].unique()
    assert (
        untimed.recommend_one("u1", 99, only_seen=True)[0]
        == untimed.rank("u1", had)["item"].tolist()
    )


def test_the_commands_give_the_lists_of_python(rir, shop):
    shop.save("m")
    for command, frame in [
        ("recommend m --cart 010 040", shop.recommend(cart=["010", "040"])),
        ("recommend m --user u7 --cart 010", shop.recommend_new(user="u7", cart="010")),
        ("recommend m --user u7 --only-seen", shop.recommend("u7", only_seen=True)),
        (
            "recommend m --cart 010 --candidates 001 011",
            shop.rank(None, ["001", "011"], cart="010"),
        ),
        (
            "similar m --item 010 --together --same brand",
            shop.similar("010", together=True, same="brand"),
        ),
        ("explain m --cart 010 --item 011", shop.explain(None, "011", cart="010")),
        (
            "recommend m --user u7 --where brand!=b1 --boost stock>2:3 --pin 129=2",
            shop.recommend(
                "u7",
                where={"brand": {"not": "b1"}},
                boost={"where": {"stock": 3}, "by": 3},
                pin={129: 2},
            ),
        ),
    ]:
        assert rir(command).split() == frame.to_csv(index=False).split()


@pytest.fixture(scope="module")
def small_shop():
    return Recommender(HybridRIR(8, random_state=0)).fit(grocer_log(), item_features=shop_items())


@pytest.mark.parametrize(
    ("kinds", "is_listed"),
    [("remove_from_cart cart", True), ("cart remove_from_cart", False), ("dislike view", False)],
)
def test_only_new_interest_ends_a_no(small_shop, kinds, is_listed):
    history = [{"item": "021", "kind": kind} for kind in kinds.split()]
    assert ("021" in small_shop.recommend_one(cart=["020"], history=history)[0]) == is_listed


def test_buying_again_keeps_what_is_due_in_a_session(small_shop):
    listed = small_shop.recommend("u1", 5, only_seen=True, history=["010"])
    for item, score in zip(listed["item"], listed["score"], strict=True):
        parts = small_shop.explain("u1", item, only_seen=True, history=["010"]).attrs
        assert "due" in parts["signals"] and parts["score"] == pytest.approx(score, abs=1e-3)
    assert "101" in set(listed["item"])


def test_other_forms_of_carts_and_histories(small_shop):
    expected, line = small_shop.recommend_one(cart=["010"]), {"item": "010", "quantity": 2}
    for cart in ([line], pd.DataFrame([line])):
        assert small_shop.recommend_one(cart=cart) == expected
    times = "2024-03-01T09:00:00", "2024-03-01T09:30:00+01:00"
    events = (
        {"item": item, "time": time} for item, time in zip(["010", "020"], times, strict=True)
    )
    in_order = [{"item": "020", "time": 1709281800}, {"item": "010", "time": 1709283600}]
    assert small_shop.recommend_one(history=events) == small_shop.recommend_one(history=in_order)
    with pytest.raises(ValueError, match="an event is an id, or a dict"):
        small_shop.recommend(history=[("010", "view")], fallback=True)
    assert len(small_shop.explain("nobody", "011", cart=["010"], fallback=True))


@pytest.mark.parametrize(
    ("barred", "cells"),
    [(True, ["TRUE", "FALSE", "tbd"]), (True, ["yes", "no", "no"]), ("wine", ["Wine", "a", "b"])],
)
def test_a_bar_outlasts_a_change_in_its_columns_spelling(small_shop, barred, cells):
    table = pd.DataFrame({"item": ["010", "011", "012"], "x": cells})
    shop = (
        reloaded(small_shop)
        .add_items(table)
        .set_rules({"always": {"where": {"x": {"not": barred}}}})
    )
    assert set(shop.rank("u1", table["item"])["item"]) == {"011", "012"}

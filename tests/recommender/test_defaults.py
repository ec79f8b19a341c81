"""With no option set: the model, the target, negative feedback and retired items."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender, read_events, read_interactions
from support.logs import log, pairs, reloaded
from support.models import MODELS
from support.paths import SAVED
from support.shop import shop_items, shop_log

SHOP = shop_log(60, 80, 900)
BOTH = ["square", "hybrid"]


def fitted(source=SHOP, name="hybrid", **options):
    return Recommender(MODELS[name]()).fit(source, False, **options)


def offered(recommender, user):
    return set(recommender.recommend_one(user, 1000)[0])


def best_sellers(recommender):
    return recommender.recommend("nobody", 1000, fallback=True).set_index("item")["score"]


@pytest.mark.parametrize(
    ("columns", "features", "kind"),
    [
        ([], False, RIR),
        (["time"], False, HybridRIR),
        (["event"], False, HybridRIR),
        ([], True, HybridRIR),
    ],
)
def test_the_default_model_suits_the_data(rir, columns, features, kind):
    events = SHOP[["user", "item", *columns]]
    recommender = Recommender().fit(
        events, False, item_features=shop_items(80) if features else None
    )
    assert type(recommender.model) is kind and recommender.summary["model"] == kind.__name__
    events.to_csv("log.csv", index=False)
    shop_items(80).to_csv("items.csv", index=False)
    printed = rir("fit log.csv -o model --factors 4" + " --item-features items.csv" * features)
    assert f"saved model: {'rir' if kind is RIR else 'hybrid'} on" in printed


def test_a_matrix_and_options_that_watch_epochs_get_rir(rir, clustered):
    assert type(Recommender().fit(SHOP, False).fit(clustered, False).model) is RIR
    for flags in ("--checkpoint state", "--early-stopping"):
        assert "saved model: rir on" in rir(f"fit plays.csv -o model --factors 2 {flags}")


def test_interactions_bring_their_times_and_kinds():
    expected = pd.concat(fitted().recommend_all())
    for source in (read_interactions(SHOP), fitted(name="square").interactions):
        assert_frame_equal(pd.concat(fitted(source).recommend_all()), expected)
    with pytest.raises(ValueError, match="lost their log's times"):
        fitted(Recommender.load(SAVED / "013c4f2" / "recommender-square.npz").interactions)


def test_a_changed_matrix_trains_as_it_is_and_keeps_its_times():
    read = read_interactions(SHOP.drop(columns="event"))
    changed = dataclasses.replace(read, matrix=read.matrix.multiply(read.matrix > 1).tocsr())
    recommender = fitted(changed)
    assert recommender.model.weights["trend"] != (0.25, 0.2) and best_sellers(recommender).max() % 1
    assert pairs(recommender.refit().interactions) == pairs(changed)
    assert recommender.model.state_dict()["clock"][1] > 0


@pytest.mark.parametrize("name", BOTH)
def test_only_the_target_bars_an_item_and_counts_as_a_sale(name):
    crowd = pd.DataFrame({"user": SHOP["user"].unique(), "item": "shown", "event": "View"})
    recommender = fitted(pd.concat([SHOP, crowd.assign(time=SHOP["time"].max())]), name)
    assert recommender.summary["target"] == "buy" and best_sellers(recommender)["shown"] == 0
    bought = set(SHOP.query("user == 'u1' and event == 'buy'")["item"])
    assert offered(reloaded(recommender), "u1") == set(recommender.item_ids) - bought
    first, second, third = sorted(offered(recommender, "u1"))[:3]
    listed = recommender.recommend_new([first], 1000, user="u1")["item"]
    assert set(listed) == offered(recommender, "u1") - {first}
    recommender.update(log(f"u1,{first},VIEW u1,{second},BUY", "user item event"))
    recommender.update(log(f"u1,{third}"))
    assert set(recommender.item_ids) - offered(recommender, "u1") == bought | {second, third}


def test_the_list_has_what_is_in_the_cart():
    events = shop_log()
    carts = events.groupby("user").last().query("event == 'cart'")["item"]
    carts = carts[
        [
            (u, i, "buy") not in set(zip(*events[["user", "item", "event"]].T.values, strict=True))
            for u, i in carts.items()
        ]
    ]
    assert np.mean(fitted(events).recommend(carts.index, 1)["item"].to_numpy() == carts) > 0.9


def test_kinds_match_in_any_letter_case():
    shouted = SHOP.assign(event=SHOP["event"].where(SHOP.index % 2 == 0, SHOP["event"].str.upper()))
    lists = [pd.concat(fitted(e, target="Cart").recommend_all()) for e in (SHOP, shouted)]
    assert_frame_equal(*lists, atol=1e-4)


@pytest.mark.parametrize(
    ("kinds", "target"),
    [
        ("view addtocart transaction", "transaction"),
        ("view_item begin_checkout purchase refund", "purchase"),
        ("ProductViewed OrderCompleted OrderCancelled", "OrderCompleted"),
        ("view click", None),
        ("view order purchase", None),
        ("purchase refunds/create return_visit", "purchase"),
    ],
)
def test_one_kind_that_plainly_means_a_purchase_is_the_target(kinds, target):
    events = pd.DataFrame({"user": "ana", "item": kinds.split(), "event": kinds.split()})
    assert read_interactions(events).summary.get("target") == target
    assert "target" not in read_interactions(events, target="none").summary


def test_a_second_fit_chooses_its_target_anew():
    recommender = reloaded(fitted()).fit(SHOP.replace({"buy": "purchase"}), False)
    assert recommender.summary["target"] == "purchase"
    assert "target" not in recommender.fit(SHOP.drop(columns="event"), False).summary


@pytest.mark.parametrize("target", [None, "none"])
def test_a_refit_finds_a_target_that_came_later_unless_none_is_wanted(target):
    recommender = fitted(SHOP[:400].drop(columns="event"), target=target).update(SHOP[400:])
    assert reloaded(recommender).refit().summary.get("target") == (None if target else "buy")


def test_quantities_and_ratings_are_not_taken_for_each_other():
    plain = SHOP.drop(columns="event")
    day = pd.DataFrame({"user": plain["user"].unique(), "item": "hit", "time": plain["time"].max()})
    rated = fitted(plain.assign(rating=5)).update(day.assign(quantity=1))
    assert best_sellers(rated).index[0] == "hit"
    with pytest.raises(ValueError, match="rating has low ratings"):
        fitted(plain.assign(quantity=2)).update(day.assign(rating=1))


@pytest.mark.parametrize("cells", [[1, 0], [True, False], ["Yes", "no"], ["1", "-1"]])
def test_a_column_of_likes_says_no_too(cells):
    read = read_interactions(pd.DataFrame({"user": "a", "item": ["x", "y"], "liked": cells}))
    assert pairs(read) == {("a", "x"): 1} and len(read.withheld.users) == 1


@pytest.mark.parametrize("name", BOTH)
@pytest.mark.parametrize("top", [5, 10, 100])
@pytest.mark.parametrize("later", [False, True])
def test_an_item_with_only_low_ratings_is_no_best_seller_and_no_trend(name, top, later):
    rated = SHOP.drop(columns="event").assign(rating=top * (0.8 + SHOP.index % 2 / 5))
    haters = [f"u{n}" for n in range(40)] + ["stranger"]
    bad = pd.DataFrame(
        {"user": haters, "item": "bad", "time": SHOP["time"].max(), "rating": top / 5}
    )
    recommender = (
        fitted(rated, name).update(bad) if later else fitted(pd.concat([rated, bad]), name)
    )
    assert recommender.summary["negative_interactions"] == 41
    recommender = reloaded(recommender)
    assert recommender.interactions.matrix.nnz == read_interactions(rated).matrix.nnz + 41
    assert best_sellers(recommender)["bad"] == 0
    assert "bad" not in set(pd.concat(recommender.recommend_all(5))["item"]) | offered(
        recommender, "u1"
    )
    assert recommender.recommend_one("stranger")[0][0] in best_sellers(recommender).index[:15]
    recommender.update(bad[:20].assign(rating=top, time=bad["time"] + 1))
    assert best_sellers(recommender).index[0] == "bad"


def test_weights_that_are_called_ratings_and_a_given_bound_leave_all_to_train():
    weights = SHOP.assign(rating=np.where(SHOP.index % 9, 1, 5))
    ratings = log("a,x,5 b,x,4 b,y,1", "user item rating")
    for read in (
        read_interactions(weights, kind_column="none"),
        read_interactions(ratings, min_value=0),
        read_interactions(SHOP.assign(score=SHOP["event"].map({"view": 1, "cart": 3, "buy": 5}))),
    ):
        assert read.liked.nnz == read.matrix.nnz
    assert read_interactions(ratings).liked.nnz == 2


@pytest.mark.parametrize(
    ("kinds", "is_liked", "is_barred"),
    [
        ("view", True, False),
        ("view cart purchase", True, True),
        ("purchase RefundIssued", False, True),
        ("view cart purchase order_cancelled", False, True),
        ("purchase purchase returned", True, True),
        ("view cart remove_from_cart", False, True),
        ("cart remove_from_cart cart", True, False),
        ("cart purchase remove_from_cart", True, True),
        ("play skip", False, True),
        ("view thumbs_down view", False, True),
        ("purchase dislike", False, True),
        ("\N{THUMBS UP SIGN} \N{THUMBS DOWN SIGN}", False, True),
        ("not_interested purchase", True, True),
    ],
)
@pytest.mark.parametrize("one_by_one", [False, True])
def test_the_usual_ways_of_saying_no(kinds, is_liked, is_barred, one_by_one):
    first = log("ana,jam,purchase,1 bo,tea,view,2 bo,jam,purchase,3", "user item event time")
    events = pd.DataFrame({"user": "ana", "item": "tea", "event": kinds.split()})
    events["time"] = (4 + events.index).astype(str)
    recommender = fitted(first if one_by_one else pd.concat([first, events]), "square")
    for row in range(len(events) * one_by_one):
        recommender = reloaded(recommender).update(events[row : row + 1])
    assert recommender.interactions.liked.nnz == 3 + is_liked
    assert ("tea" not in offered(recommender, "ana")) == is_barred
    assert (best_sellers(recommender)["tea"] > 1e-9) == (is_liked and "purchase" in kinds)


KINDS = st.sampled_from(["view", "cart", "buy", "refund", "dislike", "remove_from_cart", ""])


@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.sampled_from("xy"), KINDS), max_size=10), st.data()
)
def test_kinds_in_parts_give_what_all_at_once_do(rows, data):
    rows = [("a", "z", "view"), ("b", "x", "buy"), ("c", "y", "view"), ("c", "z", "buy"), *rows]
    events = pd.DataFrame(rows, columns=["user", "item", "event"]).assign(time=range(len(rows)))
    cut = data.draw(st.integers(4, len(rows)))
    parts, whole = (
        fitted(events[:cut], "square").update(events[cut:]).interactions,
        read_interactions(events),
    )
    for view in ("matrix", "liked", "seen"):
        ours, expected = (
            {
                p
                for p in pairs(dataclasses.replace(i, matrix=getattr(i, view)))
                if p[0] in whole.user_ids and p[1] in whole.item_ids
            }
            for i in (parts, whole)
        )
        assert ours == expected


def test_a_refund_cancels_as_a_negative_quantity_does():
    signed = log("a,x,3,1 a,x,-1,2 a,y,2,3 a,y,-2,4", "user item quantity time")
    by_kind = signed.assign(quantity=[3, 1, 2, -2], event=["sale", "refund"] * 2)
    assert pairs(read_events(by_kind).to_interactions()) == pairs(read_interactions(signed))


def every_list(shop):
    frames = [
        *shop.recommend_all(100, include_seen=True),
        shop.recommend("nobody", 100, fallback=True),
        shop.recommend("nobody", 100, unknown="popular"),
        shop.recommend("u1", allow=shop.item_ids, include_seen=True),
        *(
            [shop.recommend("u1", 100, where={"brand": None})]
            if shop.item_features is not None
            else []
        ),
        shop.recommend_new(["009"], 100),
        shop.rank("u1", shop.item_ids),
        shop.similar("009", 100)[["similar_item"]].set_axis(["item"], axis=1),
    ]
    return set(pd.concat(f["item"] for f in frames)) | offered(shop, "u1")


@pytest.mark.parametrize("name", BOTH)
def test_an_item_that_leaves_the_table_is_retired_until_a_table_lists_it(name):
    table, gone = shop_items(90), {"003", "089"}  # one with sales, and one without
    shop = fitted(name=name, item_features=table)
    before = every_list(shop)
    shop.add_items(table[:1]).set_item_features(table[~table["item"].isin(gone)])
    assert shop.item_features.attrs["retired_items"] == 2
    assert every_list(shop) == before - gone
    shop = reloaded(shop.set_item_features(None))
    assert every_list(shop) == before - gone and ("u1", "003") in pairs(
        shop.update(log("u1,003 u2,089")).interactions
    )
    assert not gone & (
        every_list(shop) | every_list(shop.refit()) | every_list(shop.fit(SHOP, False))
    )
    assert "003" in every_list(shop.add_items(table[3:4]))


def test_a_cut_off_table_is_refused_though_most_items_were_never_listed():
    shop = fitted(item_features=shop_items(30))
    with pytest.raises(ValueError, match="retire 29 of the 30 items"):
        shop.set_item_features(shop_items(1))


def test_retiring_on_the_command_line(rir):
    def listed(flags=""):
        printed = rir(f"recommend model --user u1 --include-seen -n 100 {flags}")
        return {line.split(",")[2] for line in printed.splitlines()[1:]}

    SHOP.to_csv("log.csv", index=False)
    for name, rows in {"all": slice(80), "most": slice(1, 80), "cut": slice(30)}.items():
        shop_items(80)[rows].to_csv(f"{name}.csv", index=False)
    rir("fit log.csv --item-features all.csv --factors 4 -o model")
    saved = Path("model").read_bytes()
    for command in ("update model --replace-items", "fit log.csv -o model"):
        assert "would retire 50 of the 80 items" in rir(f"{command} --item-features cut.csv", 1)
    assert Path("model").read_bytes() == saved
    assert len(listed("--item-features cut.csv --columns brand")) == 80
    rir("update model --item-features most.csv --replace-items")
    assert "retired items: 1" in rir.messages and "000" not in listed()
    assert "retired items: 1" in rir("fit log.csv --factors 4 -o model") and "000" not in listed()
    rir("fit log.csv --item-features all.csv --factors 4 -o model")
    assert "000" in listed()
    rir("update model --item-features cut.csv --replace-items --force")
    assert len(listed()) == 30 and json.loads(rir("inspect model --json"))["retired_items"] == 50

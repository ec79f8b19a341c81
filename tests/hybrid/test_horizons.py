"""One model for the next event and for the coming days, and a history's kinds and times."""

import datetime
import io

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender
from support.shop import shop_items, shop_log

SHOP = shop_log()
END = int(SHOP["time"].max())


def fitted(events=SHOP, table=None, **settings):
    model = HybridRIR(8, random_state=0, **{"target": "none"} | settings)
    return Recommender(model).fit(events, item_features=table)


@pytest.fixture(scope="module")
def shop():
    shop = fitted(table=shop_items(130))
    assert "network3_bound" in shop.model.state_dict()  # so the tests reach the second stage
    return shop


def scores_after(shop, history, **more):
    return shop.recommend_new(history, 130, True, **more).set_index("item")["score"].sort_index()


def test_the_request_chooses_and_the_setting_is_only_a_stored_users_default(shop):
    other = fitted(table=shop_items(130), horizon="next")
    by_horizon = {name: shop.recommend("u7", horizon=name) for name in ("period", "next")}
    assert not by_horizon["period"].equals(by_horizon["next"])
    assert_frame_equal(shop.recommend("u7"), by_horizon["period"])
    assert_frame_equal(other.recommend("u7"), by_horizon["next"])
    assert_frame_equal(other.recommend("u7", horizon="period"), by_horizon["period"])
    assert_frame_equal(next(shop.recommend_all(horizon="next")), next(other.recommend_all()))
    assert shop.recommend_one("u7", horizon="next")[0] == by_horizon["next"]["item"].tolist()
    for model in (shop, other):
        assert scores_after(model, ["061"]).equals(scores_after(shop, ["061"], horizon="next"))
    assert not scores_after(shop, ["061"]).equals(scores_after(shop, ["061"], horizon="period"))


def test_each_horizon_is_the_better_at_its_own_job():
    events = shop_log(events=9000)
    shop, later = fitted(events[:8000]), events[8000:]
    wanted = later.groupby("user")["item"].agg(list)

    def hits(horizon, count, of_later):
        lists = shop.recommend(wanted.index, count, include_seen=True, horizon=horizon)
        return sum(row.item in wanted[row.user][of_later] for row in lists.itertuples())

    assert hits("next", 1, slice(1)) > 1.1 * hits("period", 1, slice(1))
    assert hits("period", 10, slice(1, None)) > hits("next", 10, slice(1, None))


def test_an_item_in_the_cart_counts_more_than_one_that_was_viewed(shop):
    cart, shouted, view = (
        scores_after(shop, ["010", {"item": "061", "kind": kind}])
        for kind in ("cart", "CART", "view")
    )
    assert cart.idxmax() == "061" and cart["061"] > view["061"] + 2 and cart.equals(shouted)


def test_a_cart_of_last_month_counts_less_than_one_of_this_second(shop):
    def score(time):
        history = [{"item": "061", "kind": "cart", "time": time}]
        return scores_after(shop, history, user="u7")["061"]

    assert score(END) > score(END - 30 * 86400) + 1


def test_all_forms_of_a_history_agree(shop):
    events = [("061", "cart", END + 5), ("010", "view", END + 1), ("033", "", END + 3)]
    frame = pd.DataFrame(events, columns=["item", "kind", "time"])
    expected, moments = scores_after(shop, frame), pd.to_datetime(frame["time"], unit="s")
    for history in (
        frame.to_dict("records"),
        frame.sort_values("time"),
        frame.assign(time=moments),
        frame.assign(time=moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        frame.assign(time=moments.map(datetime.datetime.isoformat)),
    ):
        assert scores_after(shop, history).equals(expected)
    assert scores_after(shop, ["061", {"item": "010"}]).equals(scores_after(shop, ["061", "010"]))


@pytest.mark.parametrize("model", [HybridRIR(8, random_state=0), RIR(8, random_state=0)])
def test_a_dislike_in_a_history_is_no_interest(model):
    shop = Recommender(model).fit(SHOP, False)
    unwanted = shop.recommend_new(["010"], 1)["item"].item()
    history = ["010", unwanted, {"item": unwanted, "kind": "dislike"}]
    assert_frame_equal(shop.recommend_new(history), shop.recommend_new("010", deny=[unwanted]))


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"history": [{"kind": "view"}]}, "an event of a history has an item"),
        ({"history": [{"item": "010", "when": 1}]}, "but one has .*when"),
        ({"history": [{"item": "010", "time": "soon"}]}, "time 'soon' can't be read"),
        ({"history": [{"item": "010", "time": np.inf}]}, "time 'inf' can't be read"),
        ({"horizon": "year"}, "horizon must be"),
    ],
)
def test_a_bad_request_names_its_cause(shop, asked, message):
    with pytest.raises(ValueError, match=message):
        shop.recommend("u7", **asked)


@pytest.mark.parametrize("horizon", ["next", "period"])
@pytest.mark.parametrize("user", [None, "u7"])
def test_an_item_has_one_score_in_any_list_and_in_its_explanation(shop, user, horizon):
    history = ["010", {"item": "061", "kind": "cart", "time": END}, "064"]
    asked = {"history": history, "horizon": horizon}
    items, scores = shop.recommend_one(user, 1000, True, **asked)
    assert len(items) == 130 and scores == sorted(scores, reverse=True)
    for start in (0, 10, 100):
        page = shop.recommend_one(user, 10, True, deny=items[:start], **asked)
        assert page == (items[start : start + 10], scores[start : start + 10])
    assert shop.recommend_one(user, 3, True, allow=items[-5:], **asked)[1] == scores[-5:-2]
    ranked = shop.rank(user, items[::-7], **asked)
    assert ranked["score"].tolist() == scores[::-7][::-1]
    for item, score in zip(items[::6], scores[::6], strict=True):
        frame = shop.explain(user, item, 1000, True, **asked)
        assert frame["contribution"].sum() == pytest.approx(score, abs=1e-4)


def test_the_second_stage_is_named_and_can_be_left_out(shop):
    assert "second stage" in shop.explain(None, "064", history=["061"]).attrs["signals"]
    plain = fitted(without="second-stage+transitions")
    assert not [key for key in plain.model.state_dict() if key.startswith("network")]
    signals = plain.explain(None, "064", history=["061"]).attrs["signals"]
    assert "recent neighbours" in signals and "right after the last item" not in signals


def test_a_file_keeps_both_horizons(shop):
    shop.save(stream := io.BytesIO())
    copy = Recommender.load(io.BytesIO(stream.getvalue()))
    for horizon in ("next", "period"):
        assert_frame_equal(*(next(model.recommend_all(horizon=horizon)) for model in (shop, copy)))


def test_times_that_only_count_each_users_events_give_the_next_event():
    shop = fitted(SHOP.assign(time=SHOP.groupby("user").cumcount()))
    assert_frame_equal(shop.recommend("u7"), shop.recommend("u7", horizon="next"))
    assert shop.model.weights["right after the last item"] != (0, 0)


def test_a_tilt_is_added_to_the_fitted_weights_of_every_list():
    plain, tilted = fitted(), fitted(tilt={"popularity": -0.5})
    users = np.log1p(SHOP.groupby("item")["user"].nunique())
    change = scores_after(tilted, ["061"]) - scores_after(plain, ["061"])
    assert np.median(change / users) == pytest.approx(-0.5, abs=1e-3)
    changes = {
        name: np.subtract(tilted.model.weights[name], w) for name, w in plain.model.weights.items()
    }
    assert changes.pop("popularity") == pytest.approx([-0.5, -0.5]) and not np.any(
        [*changes.values()]
    )
    with pytest.raises(ValueError, match="tilt names 'fame'"):
        fitted(tilt={"fame": 1})

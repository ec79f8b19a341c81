"""The hybrid on a log with times."""

import io
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rir_plugin import RIR, HybridRIR, Recommender, evaluate, read_events
from rir_plugin.evaluation.timeline import Timeline
from rir_plugin.experiments.baselines.best_sellers import BestSellers
from rir_plugin.experiments.baselines.shop import BuyAgain
from rir_plugin.hybrid.signals import declared
from rir_plugin.models.capabilities import fit_model
from support.logs import log
from support.paths import SAVED
from support.shop import shop_log

SHOP = shop_log()


def fitted(source=SHOP, **settings):
    settings = {"target": "none"} | settings  # so that every event is to be predicted
    return Recommender(HybridRIR(**{"factors": 8, "random_state": 0} | settings)).fit(source)


def all_lists(recommender):
    return pd.concat(f for seen in (False, True) for f in recommender.recommend_all(5, seen))


@pytest.fixture(scope="module")
def shop():
    return fitted()


def test_it_predicts_the_next_period_better_than_its_parts():
    parts = Timeline(read_events(SHOP), per_user=False).split(0.1)
    models = HybridRIR(8, random_state=0), RIR(8, random_state=0), BestSellers(), BuyAgain()
    for model in models:
        fit_model(model, parts.train, parts.events, False)
    for test, repeats in ((parts.test, False), (parts.test + parts.repeats, True)):
        ours, *others = (
            evaluate(m, parts.seen, test, include_seen=repeats)["ndcg@10"] for m in models
        )
        assert ours > 1.2 * max(others)


def test_the_same_seed_gives_the_same_bits_at_any_thread_count(shop):
    for threads in (1, 3):
        state = fitted(num_threads=threads).model.state_dict()
        for name, part in shop.model.state_dict().items():
            assert name == "settings" or np.array_equal(part, state[name])


def test_a_visitors_order_matters(shop):
    def lead_of_064_over_093(history):
        scores = shop.recommend_new(history, 120).set_index("item")["score"]
        return scores["064"] - scores["093"]

    assert lead_of_064_over_093(["090", "061"]) > lead_of_064_over_093(["061", "090"]) + 0.1
    assert "090" in set(shop.recommend_new(["090"], 120, include_seen=True)["item"])


@pytest.mark.parametrize("columns", ["user item", "user item time"])
@pytest.mark.parametrize("user", ["u5", "newcomer"])
def test_the_next_list_reflects_an_update(user, columns):
    recommender = fitted()
    assert "100" not in recommender.recommend(user, 20, "popular")["item"].tolist()
    rows = [
        (user, "091", 1_703_600_001),
        (user, "118", 1_703_600_002),
        (user, "097", 1_703_600_003),
    ]
    recommender.update(pd.DataFrame(rows, columns=["user", "item", "time"])[columns.split()])
    found = recommender.recommend_one(user, 120)[0]
    assert "100" in found[:8] and "097" not in found


def test_an_item_that_sells_after_the_fit_trends():
    def lists_with_it(time):
        sales = pd.DataFrame({"user": [f"u{n}" for n in range(150)], "item": "hit", "time": time})
        others = fitted().update(sales).recommend([f"u{n}" for n in range(150, 300)])
        return (others["item"] == "hit").sum()

    assert lists_with_it(1_703_610_000) > 50 + lists_with_it(1_700_000_000)


def test_a_target_turns_the_list_to_what_is_in_the_cart():
    carts = SHOP.groupby("user").last().query("event == 'cart'")["item"]
    found = fitted(target="buy").recommend(carts.index, 1, include_seen=True)["item"]
    assert np.mean(found.to_numpy() == carts.to_numpy()) > 0.9
    with pytest.raises(ValueError, match="kinds of event are 'buy', 'cart', 'view'"):
        fitted(target="purchase")


@pytest.mark.parametrize("include_seen", [False, True])
def test_an_explanation_adds_up_and_names_the_last_item(shop, include_seen):
    for item, score in zip(*shop.recommend_one("u7", 30, include_seen), strict=True):
        frame = shop.explain("u7", item, 1000, include_seen)
        totals = (
            frame["contribution"].sum(),
            frame.attrs["score"],
            sum(frame.attrs["signals"].values()),
        )
        assert totals == pytest.approx([score] * 3, abs=1e-4)
    last = SHOP.query("user == 'u7'")["item"].iloc[-1]
    frame = shop.explain("u7", f"{int(last) + 3:03}", 1000).query("signal == 'recent neighbours'")
    assert frame["item"].iloc[0] == last


def test_a_file_and_a_pickle_give_the_same_lists_and_updates(shop):
    shop.save(stream := io.BytesIO())
    copies = Recommender.load(io.BytesIO(stream.getvalue())), pickle.loads(pickle.dumps(shop))
    assert_frame_equal(all_lists(copies[0]), all_lists(shop))
    assert_frame_equal(*(all_lists(copy.update(SHOP[-9:])) for copy in copies))


def test_a_kept_file_with_times_and_kinds_opens_whole():
    """It never changes, nor do the lists beside it."""
    found = Recommender.load(SAVED / "v1-recommender-hybrid.npz").recommend(
        ["u0", "u7"], 5, include_seen=True
    )
    expected = pd.read_csv(SAVED / "v1-recommender-hybrid.csv", dtype={"item": str})
    assert_frame_equal(found, expected, check_dtype=False, atol=1e-3)


@pytest.mark.parametrize(
    ("key", "change"),
    [
        ("history_items", lambda old: old + 1),
        ("history_indptr", lambda old: old[::-1].copy()),
        ("history_counts", np.negative),
        ("table_indices", lambda old: old + 1),
        ("table_values", lambda old: old[1:]),
        ("blend_weights", lambda old: old[:, 1:]),
        ("kinds", lambda old: None),
        ("table_transitions", lambda old: old[1:]),
        ("item_habits", np.negative),
        ("network2_of_signals", lambda old: old[1:]),
        ("network2_output", lambda old: old * np.nan),
        ("network2_bound", np.negative),
        ("context", lambda old: old[1:]),
    ],
)
def test_a_damaged_part_is_refused(shop, key, change):
    state = shop.model.state_dict()
    with pytest.raises(ValueError, match="damaged"):
        HybridRIR.from_state(state | {key: change(state[key])})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("horizon", ["period", "next"])
@pytest.mark.parametrize(
    "rows", ["a,x,1,5", "a,x,1,5 b,y,1,5", "a,x,1,1 b,y,1,2", "a,x,1,1 a,y,1,2 b,x,-1,3"]
)
def test_a_tiny_log_gets_the_prior(rows, horizon):
    recommender = fitted(log(rows), horizon=horizon)
    is_next = horizon == "next" and len({row[-1] for row in rows.split() if "-" not in row}) > 1
    prior = {
        signal.name: signal.prior.next_event if is_next else signal.prior.unseen or 0
        for signal in declared([])
    }
    assert {name: weights[0] for name, weights in recommender.model.weights.items()} == prior
    assert np.isfinite(recommender.recommend("a", include_seen=True)["score"]).all()


def test_one_mistyped_year_does_not_end_the_trend(shop):
    typo = SHOP[-1:].assign(time=4_000_000_000)
    clock = fitted(pd.concat([SHOP, typo])).model.state_dict()["clock"]
    assert clock == pytest.approx(shop.model.state_dict()["clock"], rel=0.01)
    later = fitted().update(pd.concat([SHOP[-2:], typo])).model.state_dict()["clock"]
    assert later == pytest.approx(clock, rel=0.01)


def test_memory_is_linear_with_one_user_of_very_many_events():
    items = np.random.default_rng(0).integers(2000, size=100_000)
    events = read_events(pd.DataFrame({"user": 1, "item": items, "time": range(len(items))}))
    tracemalloc.start()
    assert len(fitted(events).recommend(1, include_seen=True)) == 10
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 400 * len(items)


def test_weights_are_read_by_name_and_a_signal_that_a_file_lacks_counts_nothing(shop):
    state, weights = shop.model.state_dict(), shop.model.weights
    state |= {key: part[:0:-1] for key, part in state.items() if key.endswith("_of_signals")}
    state |= {"signals": state["signals"][:0:-1], "blend_weights": state["blend_weights"][:, :0:-1]}
    assert HybridRIR.from_state(state).weights == weights | {"taste": (0, 0)}
    with pytest.raises(ValueError, match="the signal 'weather'; upgrade"):
        HybridRIR.from_state(state | {"signals": ["weather", *state["signals"][1:]]})


def test_a_catalogue_that_is_new_since_the_last_cut_gets_a_taste():
    generator = np.random.default_rng(0)
    users = np.sort(generator.integers(2000, size=20_000))
    # The last users have only items of their own, in two groups.
    items = 2 * generator.integers(15, size=len(users)) + users % 2 + 100 * (users >= 1840)
    log = pd.DataFrame({"user": users, "item": items, "time": 1e9 + 60 * np.arange(len(users))})
    shop = Recommender(HybridRIR(16, random_state=0)).fit(log, False)
    near = shop.similar(np.arange(100, 130), 5)[["item", "similar_item"]].astype(int)
    assert (near["similar_item"] >= 100).all() and (near.sum(axis=1) % 2 == 0).all()

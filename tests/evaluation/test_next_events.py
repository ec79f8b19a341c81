"""The next-item papers' protocols, against requests that are made one by one."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rir_plugin import RIR, HybridRIR, Recommender, read_events
from rir_plugin.evaluation.sequences import Sequences, Sessions
from rir_plugin.experiments.judging import interval, judged
from rir_plugin.models.capabilities import fit_model
from support.logs import log
from support.shop import shop_log

SHOP = shop_log(100, 120, 3000)
# A session is a user's events within one stretch of time, of which some cross any cut.
VISITS = SHOP.assign(user=SHOP["user"] + "-" + (SHOP.index // 500).astype(str))


def cases_of(parts):
    """Each case as its history's ids and its target's, with ? for one that training lacks."""
    cases, ids = parts.cases, np.append(parts.item_ids, "?")
    sessions = cases.batch().items
    return ["".join(ids[[*sessions.row(n), target]]) for n, target in enumerate(cases.targets)]


def test_every_prefix_of_a_later_session_is_a_case_and_nothing_later_trains():
    past = "a,x,1,1 a,y,1,2 b,z,1,3 b,x,1,4 b,y,1,5 b,y,1,5 b,y,1,5"
    later = "b,w,1,6 c,x,1,7 c,w,1,8 c,x,1,9 d,z,1,9 e,z,1,11 e,y,1,10"
    parts = Sessions(read_events(log(f"{past} {later}")), True).split(0.5)
    assert cases_of(parts) == ["x?", "xx", "yz"] and parts.cut_off == 1
    assert parts.events.times.max() == 5 and (parts.cases.users == -1).all()


def test_sessions_whose_times_are_places_are_cut_in_the_order_of_the_source():
    events = read_events(log("z,x,1,0 z,y,1,1 m,y,1,0 m,x,1,1 a,x,1,0 a,x,1,1"))
    assert cases_of(Sessions(events, True).split(0.3)) == ["xx"]


def test_the_item_before_the_last_is_history_but_never_trains():
    rows = "a,x,1,1 a,y,1,2 a,z,1,3 b,z,1,1 b,y,1,2 c,x,1,1 c,w,1,2 c,v,1,3 d,x,1,1 d,y,1,2 d,x,1,3"
    parts = Sequences(read_events(log(rows)), True).split(0.5)
    assert cases_of(parts) == ["yz", "?"] and parts.repeated == 1
    assert (len(parts.events), parts.train.nnz) == (5, 5)


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize("kind", [HybridRIR, RIR])
@pytest.mark.parametrize("split", [Sessions, Sequences])
def test_a_batch_gives_the_lists_of_single_requests(split, kind, has_times):
    frame, is_sessions = (VISITS, True) if split is Sessions else (SHOP, False)
    parts = split(read_events(frame), True, {"target": "none"}).split(0.3)
    past, cases = parts.past.events, parts.cases.take(slice(40))
    model = kind(8, random_state=0, **{"target": "none"} if kind is HybridRIR else {})
    fit_model(model, parts.train, parts.events if has_times else None, False)
    shop = Recommender.from_fitted(model, past.to_interactions(target="none"))
    batch, (_, scores) = cases.batch(), cases.lists(model, 5)
    for case, user in enumerate(cases.users):
        events = slice(*batch.items.indptr[case : case + 2])
        history = {"item": parts.item_ids[batch.items.row(case)], "time": batch.times[events]}
        history["kind"] = np.array(batch.kinds.names)[batch.kinds.codes[events]]
        if len(history["item"]):
            name = None if user < 0 else shop.user_ids[user]
            single = shop.recommend_one(name, 5, is_sessions, history=pd.DataFrame(history))
            assert_allclose(scores[case], single[1], atol=1e-4)


def test_the_mean_is_over_cases_and_the_interval_over_sessions():
    parts = Sessions(read_events(VISITS), True, {"target": "none"}).split(0.6)
    model, cases = RIR(8, random_state=0), parts.cases
    model.fit(parts.train, False)
    places = np.nonzero(cases.lists(model, 20)[0] == cases.targets[:, None])[1]
    figures = judged(model, parts, [20], False)
    assert figures["mrr@20"].mean() == pytest.approx(np.sum(1 / (1 + places)) / len(cases))
    known = figures["hit_rate@20 known items"].mean()
    assert known == pytest.approx(len(places) / np.sum(cases.targets >= 0))
    tripled = parts._replace(cases=cases.take(np.repeat(np.arange(len(cases)), 3)))
    again = judged(model, tripled, [20], False)["mrr@20"]
    assert interval(again) == pytest.approx(interval(figures["mrr@20"]))


@pytest.mark.parametrize("split", ["sessions", "sequences"])
def test_a_benchmark_tunes_the_session_baselines(rir, split):
    (VISITS if split == "sessions" else SHOP).to_csv("shop.csv", index=False)
    models = "hybrid,sequential-rules-tuned,session-knn-tuned,neighbours,buy-again,als,popularity"
    command = f"benchmark shop.csv --split {split} --models {models} --tune 3 --report page.html"
    results = json.loads(rir(f"{command} --json"))["results"]
    hybrid, rules, knn, *_, popularity = (result["mean"]["ndcg@10"] for result in results)
    assert min(hybrid, rules, knn) > popularity and " cases, " in rir.messages
    assert "fade" in results[1]["params"] and results[2]["origin"] == "tuned in 3 trials"


def test_given_sessions_are_new_to_a_model_that_is_trained_or_saved(rir):
    SHOP[:2500].to_csv("past.csv", index=False)
    SHOP[2500:].to_csv("later.csv", index=False)
    test = "--test later.csv --split sessions --json"
    trained = json.loads(rir(f"evaluate past.csv {test} --factors 8 --seed 1"))
    assert f"{500 - SHOP[2500:]['user'].nunique()} cases" in rir.messages
    rir("fit past.csv -o model --factors 8 --seed 1 --target none")
    assert json.loads(rir(f"evaluate model {test}"))["mrr@10"] == trained["mrr@10"] > 0.2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--split sessions --models bpr", "has lists only for its own users"),
        ("--split sequences --auc", "--auc does not apply"),
        ("--split sequences --test-share 0.5", "--test-share does not apply"),
        ("--split sequences --test shop.csv", "only --split sessions takes a --test"),
        ("--split sessions --user-column time --time-column item", "no test session has two"),
    ],
)
def test_what_a_protocol_can_not_do_is_refused(rir, flags, message):
    VISITS.assign(thing=VISITS["item"]).to_csv("shop.csv", index=False)
    assert message in rir(f"benchmark shop.csv --item-column thing {flags}", 1)

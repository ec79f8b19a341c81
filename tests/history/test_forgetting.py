"""Forgetting leaves no count of a person, and their earlier events stay out."""

import io
import pickle
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import Recommender, read_interactions
from support.logs import log, pairs, reloaded
from support.models import MODELS
from support.paths import SAVED
from support.shop import shop_log

PERSON = "private@example.org"
SHOP = shop_log(60, 80, 900).replace({"u1": PERSON})


def saved(recommender):
    recommender.save(stream := io.BytesIO())
    return stream.getvalue()


def arrays_of(recommender):
    with np.load(io.BytesIO(saved(recommender))) as contents:
        return dict(contents)


def assert_no_count_differs(arrays):
    users = np.bincount(arrays["seen_indices"], minlength=len(arrays["item_counts"]))
    for name in arrays.keys() & {"item_counts", "floats_item_counts"}:
        assert_array_equal(arrays[name], users)
    assert set(np.flatnonzero(arrays["fitted_counts"] - users)) <= set(
        np.flatnonzero(arrays["fitted_counts"] == 0)
    )
    assert (arrays["sales"] <= users * 9).all()


@pytest.mark.parametrize("name", MODELS)
def test_no_array_counts_the_person(name):
    recommender = Recommender(MODELS[name]()).fit(SHOP[:800], False).update(SHOP[800:])
    assert_no_count_differs(arrays_of(recommender.forget(PERSON)))
    assert PERSON.encode() not in saved(recommender) + pickle.dumps(recommender)


@pytest.mark.parametrize("name", ["square", "reranked", "hybrid", "features"])
def test_no_array_of_an_earlier_file_counts_the_person(name):
    recommender = Recommender.load(SAVED / "013c4f2" / f"recommender-{name}.npz")
    assert_no_count_differs(arrays_of(recommender.forget("u1")))


def test_sales_and_neighbours_are_those_of_a_log_without_the_person():
    # Their events lie evenly about the median, so that both logs have one clock.
    others = shop_log(60, 80, 901)
    times = others["time"].iloc[[10, 11, -11, -10]].to_numpy()
    theirs = pd.DataFrame(
        {"user": PERSON, "item": ["003", "070"] * 2, "time": times, "event": "buy"}
    )
    forgetful, ignorant = (
        Recommender(MODELS["hybrid"]()).fit(events, False)
        for events in (pd.concat([others, theirs]), others)
    )
    left, expected = arrays_of(forgetful.forget(PERSON)), arrays_of(ignorant)
    for name in ("sales", "table_indices", "table_values", "history_counts", "events"):
        assert_allclose(left[name], expected[name], rtol=1e-5)


@pytest.mark.filterwarnings("ignore:the model knows nothing")
@pytest.mark.parametrize("is_known", [True, False])
def test_only_an_event_after_the_request_brings_a_person_back(is_known):
    fitted_on = SHOP if is_known else SHOP.query("user != @PERSON")
    recommender = Recommender(MODELS["square"]()).fit(fitted_on, False)
    recommender = reloaded(recommender.forget(PERSON)).refit()
    after_the_log = log(f"{PERSON},001,{time.time() - 60:.0f}", "user item time")
    for events in (SHOP, read_interactions(SHOP), after_the_log, log(f"{PERSON},001")):
        recommender.update(events, once=False)
        assert recommender.summary["skipped_events_of_forgotten_users"]
        assert PERSON.encode() not in saved(recommender)
    assert PERSON.encode() not in saved(recommender.fit(SHOP, False))
    later = log(f"{PERSON},002,{time.time() + 60:.0f}", "user item time")
    recommender.update(pd.concat([SHOP, later]))
    assert [item for user, item in pairs(recommender.interactions) if user == PERSON] == ["002"]


def test_an_event_whose_clock_runs_ahead_stays_forgotten():
    events = pd.concat([SHOP, log(f"{PERSON},002,{time.time() + 30_000:.0f}", "user item time")])
    recommender = Recommender(MODELS["square"]()).fit(events.astype(str), False).forget(PERSON)
    assert PERSON not in recommender.update(events.astype(str)).user_ids


def test_a_fit_that_replaces_the_file_keeps_the_person_out(rir):
    SHOP.to_csv("log.csv", index=False)
    rir("fit log.csv --factors 4 -o model")
    assert "refitted" in rir(f"update model --forget-user {PERSON}")
    for _ in range(2):
        rir("fit log.csv --factors 4 -o model --force")
        assert f"forgotten users: {(SHOP['user'] == PERSON).sum()}" in rir.messages
        assert PERSON.encode() not in saved(Recommender.load("model"))

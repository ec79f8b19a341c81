"""An event counts once, however often it arrives, and no real event is lost to that."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rir_plugin import RIR, Recommender, read_events, read_interactions
from support.logs import log, pairs, reloaded
from support.paths import SAVED
from support.shop import shop_export, shop_log

FIRST = log("bo,jam,1,5 bo,tea,1,6", "user item quantity time")


def fitted(source=FIRST, **options):
    return Recommender(RIR(2, iterations=1, random_state=0)).fit(source, False, **options)


def tea(recommender):
    return pairs(recommender.interactions).get(("ana", "tea"), 0)


def order(**columns):
    return pd.DataFrame({"user": "ana", "item": "tea", "quantity": 1, "time": 9} | columns)


EVENT = st.tuples(
    st.sampled_from("ab"), st.sampled_from("xy"), st.sampled_from([-1, 1, 2]), st.integers(3, 4)
)


@given(st.lists(st.lists(EVENT, min_size=1, max_size=6), max_size=4), st.booleans())
def test_a_model_holds_each_event_as_often_as_any_one_source_has_it(sources, saving):
    recommender, expected = fitted(), Counter()
    for rows in sources:
        recommender.update(pd.DataFrame(rows, columns=FIRST.columns))
        assert recommender.summary["new_events"] == (Counter(rows) - expected).total()
        assert recommender.summary["skipped_known_events"] == (Counter(rows) & expected).total()
        expected |= Counter(rows)
        recommender = reloaded(recommender) if saving else recommender
    once = pd.concat([FIRST, pd.DataFrame(list(expected.elements()), columns=FIRST.columns)])
    for same in (recommender.interactions, recommender.refit().interactions):
        assert pairs(same) == pairs(read_interactions(once.astype(str)))


@pytest.mark.filterwarnings("ignore")
def test_overlapping_exports_give_the_lists_of_disjoint_ones(tmp_path):
    export, lists = shop_export(), []
    for overlap in (0, 240):
        shop = Recommender()
        shop.model.random_state = 0
        shop.fit(export[:600], False)
        for end in range(660, 901, 60):
            export[end - 60 - overlap : end].to_csv(tmp_path / "day.csv", index=False)
            shop.update(tmp_path / "day.csv")
        lists.append(pd.concat(shop.recommend_all()))
    pd.testing.assert_frame_equal(*lists)


def test_a_return_that_is_sent_twice_cancels_once():
    recommender = fitted().update(order(quantity=[2]))
    for _ in range(2):
        assert tea(recommender.update(order(quantity=[-1], time=10))) == 1


@pytest.mark.parametrize("column", ["event_id", "id", "order_id", "InvoiceNo"])
def test_an_id_tells_equal_events_apart_in_any_type(column):
    recommender = fitted().update(order(**{column: [701]}))
    assert tea(recommender.update(order(**{column: [702]}))) == 2
    for spelling in ([701, 702], ["702 ", "701.0"], [701.0, 702.0]):
        assert tea(reloaded(recommender).update(order(**{column: spelling}))) == 2


def test_a_source_without_a_field_matches_one_that_has_it():
    with_ids, without = order(order_id=[701, 702], event="buy"), order(time=[9, 9])
    assert tea(fitted().update(with_ids).update(without.drop(columns="quantity"))) == 2
    assert tea(fitted().update(without).update(with_ids).update(order(time=[9] * 3))) == 3


@pytest.mark.parametrize("column", ["id", "index", "Unnamed: 0", "row_number"])
@pytest.mark.parametrize("first", [0, 1])
def test_a_row_number_is_no_id(column, first):
    numbers = {column: first + np.arange(3)}
    recommender = fitted().update(order(time=[7, 8, 9], **numbers))
    assert tea(recommender.update(order(time=[8, 9, 10], **numbers))) == 4


def test_times_match_whatever_wrote_them(tmp_path):
    events = order(time=pd.to_datetime(["2024-03-01 10:00:00.123", "2024-03-01 10:00:00.124"]))
    events.to_csv(tmp_path / "day.csv")
    in_milliseconds = events.assign(time=events["time"].dt.as_unit("ms").astype("int64"))
    assert tea(fitted().update(events).update(tmp_path / "day.csv").update(in_milliseconds)) == 2


def test_an_event_with_no_time_is_new_unless_its_id_or_its_file_is_known(tmp_path):
    untimed = order(order_id=[7]).drop(columns="time")
    recommender = fitted().update(untimed).update(untimed)
    assert tea(recommender) == 2
    untimed.to_csv(tmp_path / "day.csv")
    with pytest.warns(UserWarning, match="in the model already"):
        assert tea(recommender.update(tmp_path / "day.csv").update(tmp_path / "day.csv")) == 3
    assert tea(recommender.update(tmp_path / "day.csv", once=False)) == 4
    named = untimed.assign(event_id="e7")
    assert tea(recommender.update(named).update(named)) == 5


@pytest.mark.parametrize("read", [read_events, read_interactions])
def test_what_is_read_already_counts_once_too(read):
    recommender = fitted(read(FIRST)).update(read(order(time=[8, 9])))
    recommender.update(read(order(time=[9, 10]))).update(FIRST)
    assert pairs(recommender.interactions) == {
        ("ana", "tea"): 3,
        ("bo", "jam"): 1,
        ("bo", "tea"): 1,
    }


@pytest.mark.parametrize(("name", "end"), [("hybrid", 400), ("square", 380)])
def test_an_earlier_file_holds_all_up_to_its_clock_for_its_pairs(name, end):
    """The last 20 events came in an update, which moved the clock only a little."""
    recommender = Recommender.load(SAVED / "013c4f2" / f"recommender-{name}.npz")
    held = shop_log(30, 36, 400)
    later = held[:30].assign(time=held["time"] + 10**6)
    events = pd.concat([held, later])
    for _ in range(2):
        recommender = reloaded(recommender.update(pd.concat([held[300:end], later])))
        assert pairs(recommender.interactions) == pairs(read_interactions(events))


def test_the_command_counts_what_it_skips(rir, plays):
    rir("fit plays.csv -o model --factors 2")
    pd.concat([plays[-5:], plays[-2:].assign(user="zoe")]).to_csv("day.csv")
    rir("update model day.csv")
    assert "skipped known events: 5" in rir.messages
    before = Recommender.load("model").interactions.matrix.sum()
    rir("update model day.csv --again")
    added = Recommender.load("model").interactions.matrix.sum() - before
    assert added == pd.read_csv("day.csv")["plays"].sum()


def test_a_kind_matches_in_any_spelling():
    recommender = fitted().update(order(event=["add_to_cart"]))
    assert tea(recommender.update(order(event=["Add To Cart."]))) == 1
    assert tea(recommender.update(order(event=["1"])).update(order(event=["-1"]))) == 3


def test_serial_days_are_refused_beside_dates():
    with pytest.raises(ValueError, match="serial days"):
        fitted(shop_log(30, 36, 400)).update(order(time=[45364.4]))


def test_a_later_page_of_row_numbers_is_no_id_either():
    events = order(time=range(20))
    recommender = fitted(events.assign(id=range(1, 21)))
    assert tea(recommender.update(events[12:].assign(id=range(5, 13)))) == 20
    assert tea(recommender.update(events[12:13].assign(id=21))) == 21


def test_a_view_or_a_refund_does_not_stand_for_a_purchase_with_no_kind():
    viewed = fitted(FIRST.assign(event="buy")).update(order(event=["view"]))
    assert viewed.update(order(time=[9])).summary["new_events"] == 1
    assert tea(fitted().update(order(time=[9, 10])).update(order(event=["refund"]))) == 1


def test_another_sheet_is_another_file(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "orders.xlsx") as workbook:
        for name, events in {"first": FIRST, "second": order(time=[9])}.items():
            events.drop(columns="time").to_excel(workbook, sheet_name=name, index=False)
    recommender = fitted(path, sheet="first").update(path, sheet="second")
    with pytest.warns(UserWarning, match="in the model already"):
        assert tea(recommender.update(path, sheet="second")) == 1


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%y", "%d%m%Y"])
def test_an_update_takes_day_and_month_in_the_order_of_the_fit(form):
    days = pd.to_datetime(["2023-12-13", "2023-12-28", "2023-12-31", "2024-01-02"])
    events = order(time=days.strftime(form))
    recommender = reloaded(fitted(events[:3])).update(events[3:])
    assert recommender.update(order(time=days)).summary["new_events"] == 0

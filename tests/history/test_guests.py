"""The column of orders, and guests' orders: they train the tables, and never become users."""

import numpy as np
import pandas as pd
import pytest

from rir_plugin import HybridRIR, Recommender, read_events
from rir_plugin.data.orders import Orders
from support.logs import log, reloaded
from support.shop import grocer_log

pytestmark = pytest.mark.filterwarnings("ignore:.*have no user")
GROCER = grocer_log(orders=400)
TIMES = GROCER["time"].to_numpy()[np.linspace(5, len(GROCER) - 5, 40).astype(int)]
GUESTS = pd.DataFrame(
    [(None, item, time, f"g{n}") for n, time in enumerate(TIMES) for item in ("010", "077")],
    columns=GROCER.columns,
)
BOTH = pd.concat([GROCER, GUESTS]).sort_values("time", kind="stable")


def orders_of(events):
    orders = Orders.from_events(events, None)
    rows = (events.item_ids[orders.items.row(n)] for n in range(len(orders.users)))
    return [("".join(items), user) for items, user in zip(rows, orders.users.tolist(), strict=True)]


def orders_with(shop, item):
    return shop.model.state_dict()["order_totals"][shop.item_ids == item, 0].item()


def fitted(events):
    return Recommender(HybridRIR(4, random_state=0)).fit(events)


@pytest.mark.parametrize("name", ["order_id", "InvoiceNo", "basket_id", "Order Number", "slip"])
def test_the_column_is_found_or_named(name):
    frame = log("a,x,1,o1 a,y,2,o1 a,z,2,o2 b,x,3,o1 b,y,4, b,z,4,", "user item time n")
    frame = frame.rename(columns={"n": name})
    events = read_events(frame, **({"order_column": "SLIP"} if name == "slip" else {}))
    assert events.summary["columns"]["order"] == name
    assert orders_of(events) == [("xy", 0), ("z", 0), ("x", 1), ("yz", 1)]
    by_moment = read_events(frame, order_column="none")
    assert orders_of(by_moment) == [("x", 0), ("yz", 0), ("x", 1), ("yz", 1)]
    with pytest.raises(ValueError, match="nothing"):
        read_events(frame, order_column="nothing")


def test_an_update_reads_the_column_of_a_file_with_no_header(tmp_path):
    (tmp_path / "a.csv").write_text(
        "1,7,1,1700000000,51\n1,8,1,1700000001,51\n2,7,1,1700000009,52\n"
    )
    (tmp_path / "b.csv").write_text("2,8,1,1700000019,53\n2,9,1,1700000020,53\n")
    shop = (
        Recommender()
        .fit(tmp_path / "a.csv", user_column=1, item_column=2, time_column=4, order_column=5)
        .update(tmp_path / "b.csv")
    )
    assert orders_of(shop.interactions.events) == [("78", 0), ("7", 1), ("89", 1)]


def test_guests_orders_train_the_tables_and_nothing_else():
    with pytest.warns(UserWarning, match="count only as guests' orders"):
        read_events(BOTH[-30:].assign(user=[None, "a"] * 15))
    shop, bare = fitted(BOTH), fitted(GROCER)
    assert shop.summary["rows_of_guests_orders"] == shop.summary["skipped_rows_without_user"] == 80
    assert shop.similar("010", 1, together=True)["similar_item"].item() == "077"
    assert "077" not in bare.recommend_one(cart=["010"], n=3)[0]
    assert np.array_equal(shop.user_ids, bare.user_ids)
    assert next(shop.recommend_all()).equals(next(bare.recommend_all()))


def test_they_outlast_files_refits_and_forgetting_and_count_once():
    expected = orders_with(fitted(BOTH), "077")
    shop = reloaded(fitted(BOTH[:900]))
    for part in (BOTH[600:1500], BOTH[1200:], BOTH):
        shop = reloaded(shop.update(part))
    assert orders_with(shop.refit(), "077") == expected
    only_guests_are_new = fitted(GROCER).update(BOTH)
    assert orders_with(reloaded(only_guests_are_new).refit(), "077") == expected
    theirs = len(GROCER.query("user == 'u1' and item == '077'"))
    assert orders_with(shop.forget("u1"), "077") == expected - theirs
    assert orders_with(shop.fit(BOTH), "077") == expected - theirs


def test_an_update_of_guests_alone_is_kept():
    shop = fitted(GROCER).update(GUESTS)
    assert shop.summary["rows_of_guests_orders"] == 80
    assert orders_with(shop.refit(), "077") == orders_with(fitted(BOTH), "077")


def test_no_guests_order_crosses_a_cut():
    past, future = read_events(BOTH).split(0.3)
    assert past.guests.times.max() <= past.times.max() < future.guests.times.min()
    assert len(past.guests) + len(future.guests) == 80


def test_a_bad_row_of_a_guest_stops_nothing_and_a_day_is_no_order():
    frame = log(
        "a,x,2024-01-01,o1 a,y,2024-01-02,o1 ,x,2024-01-03,g ,y,2024-01-03,g ,,total,",
        "user item date order_id",
    )
    assert orders_of(read_events(frame)) == [("xy", 0), ("xy", -1)]
    assert read_events(frame.drop(columns="order_id")).guests is None


def test_an_update_counts_the_guests_rows_that_it_cannot_use():
    shop = fitted(GROCER).update(GUESTS.assign(time=None))
    assert shop.summary["skipped_rows_without_user"] == 80 and not shop.summary["new_events"]


def test_a_guests_order_that_comes_again_with_its_user_counts_once():
    claimed = GUESTS[:20].assign(user="u1")
    shop = fitted(BOTH).update(claimed).refit()
    assert orders_with(shop, "077") == orders_with(fitted(BOTH), "077")
    orders = orders_of(shop.interactions.events)
    assert [user for items, user in orders if items == "010077"].count(-1) == 30

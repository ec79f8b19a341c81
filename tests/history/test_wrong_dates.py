"""A wrong year moves no clock, and a real pause does."""

import pandas as pd
import pytest

from rir_plugin import RIR, HybridRIR, Recommender
from rir_plugin.cli import main


def day(number, item, count=20, years=0):
    """So many new users buy one item, in the course of that day."""
    hours = pd.to_timedelta(number * 24 + pd.RangeIndex(count) / 2, "h")
    users = [f"{number} {years} {n}" for n in range(count)]
    return pd.DataFrame(
        {"user": users, "item": item, "time": pd.Timestamp(2023 + years, 3, 1) + hours}
    )


LOG = pd.concat([day(number, "old" if number < 24 else "new") for number in range(30)])


def best_seller(shop):
    return shop.recommend_one("nobody", 1, fallback=True)[0][0]


def clock(shop):
    return shop.model.state_dict()["clock"].tolist()


def test_a_few_late_rows_leave_the_trend_as_it_was():
    late = pd.concat([day(number, "late", 1, years=10) for number in (1, 9, 25)])
    clean, spoilt = (Recommender().fit(events, False) for events in (LOG, pd.concat([LOG, late])))
    assert (best_seller(spoilt), clock(spoilt)) == ("new", clock(clean))


@pytest.mark.parametrize("flags", [[], ["--no-refit"]])
@pytest.mark.parametrize("model", [RIR, HybridRIR])
def test_later_days_count_after_a_file_with_the_wrong_year(tmp_path, model, flags):
    path, today = str(tmp_path / "m"), str(tmp_path / "today.csv")
    Recommender(model(4)).fit(LOG, False).save(path)
    for events in (day(30, "wrong", years=1), *(day(number, "next") for number in range(31, 36))):
        events.to_csv(today, index=False)
        assert main(["update", path, today, *flags]) == 0
    assert best_seller(Recommender.load(path)) == "next"


def test_the_clock_moves_on_after_a_real_pause():
    shop = Recommender(HybridRIR(4)).fit(LOG, False)
    before = clock(shop)
    for number in range(90, 100):
        shop.update(day(number, "after", 2))
    assert clock(shop)[0] > before[0]
    assert clock(shop.refit())[0] == day(99, "", 2)["time"].max().timestamp()

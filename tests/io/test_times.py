import pandas as pd
import pytest

from rir_plugin import read_events

MOMENTS = pd.to_datetime(["2024-01-31 00:05", "2023-12-01 13:30", "2024-02-05 12:00"])
SECONDS = [moment.timestamp() for moment in MOMENTS]


def times(cells, **options):
    return read_events(
        pd.DataFrame({"user": 1, "item": 2, "time": cells}), **options
    ).times.tolist()


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%dT%H:%M:%S.000+0000",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%-m/%-d/%y %-I:%M:%S %p",
        "%d/%m/%Y %H:%M",
        "%d-%b-%Y %H:%M",
        "%B %-d, %Y %-I:%M %p",
        "%b %-d, %Y, %-I:%M\u202f%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
        "%Y%m%d%H%M%S",
    ],
)
def test_each_spelling_gives_the_moment(form):
    assert times(MOMENTS.strftime(form)) == SECONDS


@pytest.mark.parametrize("form", ["%d%m%Y", "%m%d%Y", "%Y%m%d"])
@pytest.mark.parametrize("kind", [str, int])
def test_digits_that_are_dates_do_not_sort_as_numbers(form, kind):
    assert times(MOMENTS.strftime(form).astype(kind)) == [s // 86400 * 86400 for s in SECONDS]


@pytest.mark.parametrize("kind", [str, int, float])
def test_units_may_mix_where_each_is_certain(kind):
    cells = [kind(int(s) * unit) for s, unit in zip(SECONDS, (1, 1000, 10**6), strict=True)]
    assert times(cells) == SECONDS


def test_zones_are_applied_row_by_row():
    zones = ["05:00 EST", "03:00 PDT", "11:00 Europe/Paris", "15:30+05:30", "10:00Z"]
    assert set(times([f"2024-03-01 {clock}" for clock in zones])) == {1709287200}


def test_a_time_with_no_zone_never_takes_its_neighbours():
    cells = ["2024-03-01 19:00+09:00", "2024-03-01 11:00"]
    with pytest.raises(ValueError, match=r"row 2.*--time-zone"):
        times(cells)
    assert times(cells, time_zone="Europe/Paris") == [1709287200] * 2


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01022024", "02012024"], "either way round"),
        (["13/01/2024", "01/13/2024", "14/01/2024"], "row 2"),
        (["2024-03-01 10:00 CST", "2024-03-01 10:00 UTC"], "several meanings"),
        (["10:15", "11:20"], "not a time"),
        (["2024-03-01", "soon"], "row 2, column time has 'soon'"),
        (["2024-03-01", ""], "row 2, column time is empty"),
    ],
)
def test_what_is_not_certain_is_named(cells, message):
    with pytest.raises(ValueError, match=message):
        times(cells)


@pytest.mark.parametrize("time", ["1709287200", "1709287200000", "2024-03-01 10:00:00"])
def test_a_third_column_of_times_is_no_value(read, time):
    found = read(f"1,2,{time}\n1,3,{time}\n", with_times=True)
    assert (found.matrix.data.tolist(), found.times.tolist()) == ([1, 1], [1709287200] * 2)


def test_two_columns_that_could_be_the_time_are_named_where_times_are_read():
    frame = pd.DataFrame({"user": [1], "item": [2], "start_time": [3], "stop_time": [4]})
    with pytest.raises(ValueError, match="more than one column could be the time"):
        read_events(frame)
    assert read_events(frame, time_column="none").times is None

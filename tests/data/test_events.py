import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from rir_plugin import Events, read_events, read_interactions

LOG = pd.DataFrame(
    {
        "user": ["bo", "ana", "bo", "bo", "cy"],
        "item": ["tea", "jam", "tea", "jam", "tea"],
        "time": [30.0, 10.0, 20.0, 20.0, 40.0],
        "value": [1.0, 2.0, 3.0, 4.0, -1.0],
        "kind": ["view", "cart", "purchase", "view", ""],
    }
)


def test_events_keep_their_order_repeats_and_kinds(tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    for source in (LOG, tmp_path / "log.csv"):
        assert_frame_equal(read_events(source).to_frame(), LOG, check_dtype=False)


def test_a_kind_is_found_by_name_chosen_or_ignored():
    log = LOG.rename(columns={"kind": "Event Type"}).assign(how=list("abcde"))
    assert read_events(log).kinds[1] == "cart"
    assert read_events(log, kind_column="how").kinds[1] == "b"
    assert read_events(log, kind_column="none").kinds is None
    bare = read_events(LOG[["user", "item"]])
    assert (len(bare), bare.times, bare.values, bare.kinds) == (5, None, None, None)


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days,
        lambda days: days.astype("datetime64[ms]").tz_localize("UTC").tz_convert("Asia/Tokyo"),
        lambda days: days.date,
        lambda days: days.strftime("%d %b %Y"),
        *(lambda days, u=u: days.as_unit(u).astype("int64") for u in ("s", "ms", "us", "ns")),
    ],
)
def test_times_are_seconds_whatever_their_source(spell):
    log = LOG[:2].assign(time=spell(pd.to_datetime(["2024-03-02", "2001-09-09"])))
    assert read_events(log).times.tolist() == [1709337600, 999993600]


@pytest.mark.parametrize("options", [{}, {"min_value": 3}])
def test_read_interactions_is_reading_and_then_weighting(options):
    steps = read_events(LOG).to_interactions(with_times=True, **options)
    whole = read_interactions(LOG, with_times=True, **options)
    assert_array_equal(steps.matrix.toarray(), whole.matrix.toarray())
    assert (steps.summary, steps.times.tolist()) == (whole.summary, whole.times.tolist())
    assert whole.matrix.toarray()[-1].tolist() == [4, 4]


def test_the_parts_of_a_split_can_share_rows_and_columns():
    parts = read_events(LOG).split(0.4)
    past, future = (part.to_interactions(keep_ids=True).matrix.toarray() for part in parts)
    assert (past.tolist(), future.tolist()) == ([[2, 0], [4, 3], [0, 0]], [[0, 0], [0, 1], [0, 0]])


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 6)), min_size=1, max_size=30),
    st.sampled_from([0.01, 0.2, 0.5, 0.99]),
    st.booleans(),
)
def test_a_split_takes_the_cut_between_moments_that_is_nearest_the_share(rows, share, per_user):
    events = read_events(pd.DataFrame(rows, columns=["user", "time"]).assign(item="a"))
    past, future = (part.to_frame() for part in events.split(share, per_user))
    assert len(past) + len(future) == len(rows)
    for user in events.user_ids if per_user else [None]:
        before, after = (f["time"][(f["user"] == user) | (user is None)] for f in (past, future))
        times = np.concatenate([before, after])
        assert len(before) and not after.min() <= before.max()
        sizes = [np.sum(times > moment) for moment in set(times)]
        sizes = sizes if per_user else [size for size in sizes if size] or [0]
        best = min(abs(size - share * len(times)) for size in sizes)
        assert abs(len(after) - share * len(times)) == best


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"items": np.array([0, 1])}, "items must be a NumPy array with one value"),
        ({"users": np.array([1])}, "users must be places in user_ids"),
        ({"times": np.array([np.nan])}, "times must be finite"),
    ],
)
def test_events_made_by_hand_are_checked(change, message):
    parts = {"users": np.array([0]), "items": np.array([0])}
    with pytest.raises(ValueError, match=message):
        Events(**parts | change, user_ids=np.array(["a"], object), item_ids=np.array(["b"], object))

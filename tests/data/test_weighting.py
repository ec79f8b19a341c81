"""How repeats merge, and what a split by time lets into training."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rir_plugin import read_events, read_interactions
from rir_plugin.evaluation.timeline import Timeline
from support.logs import log, pairs


def test_a_rating_is_the_latest_and_counts_add_up_unless_told_otherwise():
    rows = "a,x,2,9 a,x,5,1 a,y,1,3 a,y,4,3"
    for column, options, rule, values in (
        ("rating", {}, "latest", [2, 4]),
        ("rating", {"time_column": "none"}, "latest", [5, 4]),
        ("rating", {"repeats": "sum"}, "sum", [7, 5]),
        ("plays", {}, "sum", [7, 5]),
        ("plays", {"repeats": "latest"}, "latest", [2, 4]),
    ):
        found = read_interactions(log(rows, f"user item {column} time"), **options)
        assert (found.summary["repeats"], found.matrix.data.tolist()) == (rule, values)


@given(st.permutations(["a,x,0.1", "a,x,0.2", "a,x,-0.3", "a,y,3", "a,y,-1"]))
def test_a_return_cancels_its_purchase_wherever_it_stands(rows):
    assert pairs(read_interactions(log(" ".join(rows)))) == {("a", "y"): 2}


def test_nothing_after_the_cut_reaches_training():
    events = read_events(log("a,x,1,1 b,y,1,2 a,y,-1,2 a,x,50,7 b,x,1,7 c,x,1,7 a,y,2,7"))
    parts = Timeline(events, per_user=False).split(0.5)
    assert parts.train.toarray().tolist() == [[1, 0], [0, 1]]
    assert parts.test.toarray().tolist() == [[0, 0], [1, 0]]
    assert (parts.unknown, parts.repeated) == (1, 2)


@pytest.mark.parametrize("per_user", [False, True])
@pytest.mark.parametrize("share", [0.05, 0.2, 0.9])
def test_a_log_of_two_days_is_tested_on_the_second(per_user, share):
    events = read_events(log("a,x,1,1 b,y,1,1 a,y,1,2 b,x,1,2"))
    assert Timeline(events, per_user).split(share).test.toarray().tolist() == [[0, 1], [1, 0]]


def test_a_log_of_one_moment_says_why_it_has_no_later_part():
    with pytest.raises(ValueError, match="all have the same time"):
        Timeline(read_events(log("a,x,1,1 a,y,1,1")), False).split(0.2)

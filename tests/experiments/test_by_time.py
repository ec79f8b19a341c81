"""Splits by time, the shop's baselines, and how sure a figure is."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose

from rir_plugin import read_events
from rir_plugin.evaluation.timeline import Timeline
from rir_plugin.experiments.baselines.best_sellers import BestSellers
from rir_plugin.experiments.baselines.shop import BuyAgain, ItemNeighbours
from rir_plugin.experiments.judging import interval, judged, paired_p
from support.logs import log
from support.shop import shop_log


def test_each_view_counts_its_own_pairs():
    past = "a,x,1,1 b,x,1,1 b,y,1,2 c,x,1,2 c,y,1,2 c,z,1,3"
    parts = Timeline(
        read_events(log(f"{past} a,z,1,9 a,x,1,9 a,new,1,9 cold,y,1,9")), False
    ).window(9, 10)
    assert (parts.unknown, parts.repeated, parts.cold) == (2, 1, (1, 1))
    model = BestSellers(half_life=1e6)  # x, y, z
    model.fit(parts.train, events=parts.events)
    found = {name: values.tolist() for name, values in judged(model, parts, [2], False).items()}
    assert [found[f"recall@2{view}"] for view in ("", " repeats", " all", " with cold")] == [
        [1],
        [1],
        [0.5],
        [0.5, 1],
    ]


def test_windows_follow_each_other_and_the_last_event_is_the_later_row():
    events = read_events(
        log(" ".join(f"a,{n},1,{min(n, 8)}" for n in (0, 1, 2, 3, 4, 5, 6, 7, 9, 8)))
    )
    timeline = Timeline(events, per_user=False)
    assert (timeline.cuts(0.2, 3), timeline.cuts(0.2, 2, first=2)) == ([4, 6, 8], [2, 6])
    assert timeline.window(4, 6).train.nnz == 4
    assert "8" not in Timeline(events, True, last_only=True).split(0.5).events.item_ids


@pytest.mark.parametrize("unseen", [False, True])
@pytest.mark.parametrize("kind", [BestSellers, BuyAgain, ItemNeighbours])
def test_a_baseline_ranks_by_its_literal_score(kind, unseen):
    events = read_events(shop_log(30, 24, 300))
    matrix = events.to_interactions().matrix
    model, latest, total = kind(half_life=0.4), np.zeros(matrix.shape), np.zeros(matrix.shape)
    model.fit(matrix, events=events)
    ages = events.times.max() - events.times
    for user, item, age in zip(events.users, events.items, ages / ages[150], strict=True):
        latest[user, item] = 0.5 ** (age / 0.4)
        total[user, item] += latest[user, item]
    had = (latest > 0) * 1.0
    cosines = (
        had.T @ had / (np.sqrt(np.outer(had.sum(0), had.sum(0))) + 10) * (1 - np.eye(len(had.T)))
    )
    scores = {
        BestSellers: latest.sum(0) + 0 * had,
        BuyAgain: total,
        ItemNeighbours: latest @ cosines,
    }
    expected = np.where(had * unseen, -1, scores[kind])
    ids, _ = model.recommend(np.arange(30), matrix, 5, unseen)
    assert_allclose(np.take_along_axis(expected, ids, 1), -np.sort(-expected)[:, :5], rtol=1e-5)
    assert all(len(set(row)) == 5 for row in ids)


def test_the_interval_and_the_paired_test_are_students():
    first, second = np.random.default_rng(0).random((2, 40))
    low, high = scipy.stats.ttest_1samp(first, 0).confidence_interval()
    assert interval(first) == pytest.approx((high - low) / 2)
    assert paired_p(first, second) == pytest.approx(scipy.stats.ttest_rel(first, second).pvalue)
    assert (interval(first[:1]), paired_p(first, first)) == (None, 1)


@pytest.mark.parametrize(
    "split",
    [
        "--split global-time --splits 2",
        "--cut 2023-12-20",
        "--split last --shuffle-ties",
        "--split time --target buy",
    ],
)
def test_a_benchmark_by_time_tunes_every_baseline_and_tests_against_the_best(rir, split):
    shop_log().to_csv("shop.csv", index=False)
    models = "hybrid,best-sellers-tuned,buy-again-tuned,neighbours-tuned"
    record = json.loads(
        rir(f"benchmark shop.csv {split} --models {models} --factors 8 --tune 2 --json")
    )
    ours, *baselines = record["results"]
    assert all("half_life" in baseline["params"] for baseline in baselines)
    best = max(baselines, key=lambda result: result["mean"]["ndcg@10 all"])
    assert (
        ours["mean"]["ndcg@10 all"] > best["mean"]["ndcg@10 all"] + ours["interval"]["ndcg@10 all"]
    )
    assert ours["against_best_baseline"]["ndcg@10 all"]["p"] < 0.05
    assert "flatters" not in rir.messages


def test_a_random_split_of_a_log_with_times_says_so(rir):
    assert "95% intervals" in rir("benchmark plays.csv --models popularity --split random")
    assert rir.messages.count("a random split flatters") == 1


def test_the_hybrid_goes_from_a_log_to_lists_on_the_command_line(rir):
    shop_log().to_csv("shop.csv", index=False)
    assert "--split global-time" in rir("tune shop.csv --model hybrid --split random", 1)
    rir("tune shop.csv --model hybrid --target none --factors 8 --trials 2 -o best.yaml")
    rir("fit shop.csv --config best.yaml -o model")
    assert ",093," in rir("recommend model --history 061 090 -n 3")
    assert len(rir("recommend model --user u1 --include-seen -n 500").splitlines()) == 121
    assert rir("explain model --user u1 --item 003").startswith("signal,item,contribution")
    assert "one step" in rir("fit shop.csv --model hybrid --early-stopping -o model", 1)
    assert "outside the log" in rir("evaluate shop.csv --cut 2020-01-31", 1)


def test_a_log_with_times_is_split_by_time_unless_a_file_has_a_protocol(rir):
    def split_of(arguments):
        return json.loads(rir(f"benchmark {arguments} --json"))["split"]

    events = shop_log(60, 80, 900)
    events.to_csv("shop.csv", index=False)
    events[["user", "item"]].to_csv("pairs.csv", index=False)
    events.assign(time=events.groupby("user").cumcount()).to_csv("places.csv", index=False)
    Path("lists.txt").write_text(
        "\n".join(events.groupby("user")["item"].agg(" ".join).reset_index().agg(" ".join, axis=1))
    )
    Path("paper.yaml").write_text("models: {plain: {model: popularity}}")
    for source, split in {
        "shop.csv": "global-time",
        "shop.csv --splits 5": "global-time",
        "pairs.csv": "random",
        "places.csv": "time",
        "lists.txt --format lists": "time",
        "plays.csv": "time",  # after any one moment, all its items are new
    }.items():
        assert split_of(f"{source} --models popularity") == split
    assert split_of("shop.csv --config paper.yaml") == "random"
    for command in (
        "evaluate shop.csv --factors 4",
        "tune shop.csv --factors 4 --trials 1",
        "fit shop.csv --factors 4 --early-stopping -o model",
    ):
        figures = [
            re.sub(r"(?m)^.*(\(s\)|/s).*$", "", rir(command + flags))
            for flags in ("", " --split global-time", " --split random")
        ]
        assert figures[0] == figures[1] != figures[2]


def test_a_split_by_time_sampled_the_target_and_no_negative_feedback():
    rows = "a,x,view,5,1 b,y,buy,5,2 b,x,buy,5,3 b,z,buy,1,4 a,x,buy,5,5 a,y,view,5,6 a,z,buy,1,7"
    parts = Timeline(read_events(log(rows, "user item event rating time")), False).split(0.4)
    assert parts.test.toarray().tolist() == [[5, 0, 0], [0, 0, 0]]
    assert (parts.train.nnz, parts.seen.nnz) == (3, 3)

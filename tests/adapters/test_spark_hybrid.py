import json
import shutil

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import HybridRIR, Recommender
from rir_plugin.models.base import state_of
from support import spark_session
from support.paths import EXAMPLE, ROOT, SAVED
from support.shop import grocer_log, shop_log
from support.spark_session import listed

try:
    from pyspark.ml import Pipeline, PipelineModel
    from rir_plugin.adapters.spark import SparkHybridRIR, SparkHybridRIRModel, SparkRIRModel
    from rir_plugin.adapters.spark.hybrid import blocks, cutting
    from rir_plugin.adapters.spark.hybrid.log import PARAMS, checked_log, chosen_columns
except ImportError:
    pass  # the fixture skips or fails

pytestmark = pytest.mark.filterwarnings("ignore")
FORMAT_1 = SAVED / "v1-spark-hybrid"


@pytest.fixture(scope="module", autouse=True)
def spark(tmp_path_factory):
    with spark_session.running("local[2]", tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="module")
def log():
    """With guests, views, refunds, dislikes, and a user and an item whose pairs all cancel."""
    orders = grocer_log(120, 900).assign(event="Purchase", quantity=2.0)
    orders.loc[orders["order_id"].str.endswith("7"), "user"] = None
    known, more = orders.dropna(), {"order_id": None, "quantity": None}
    others = [
        known[::5].assign(event="view", item=known["item"][::5].to_numpy()[::-1], **more),
        known[::40].assign(event="refund"),
        known[1::60].assign(event="dislike", **more),
        known[:2].assign(user="gone", item="odd", event=["purchase", "refund"]),
    ]
    later = (rows.assign(time=rows["time"] + 100 * n) for n, rows in enumerate(others, 1))
    return pd.concat([orders, *later]).astype({"quantity": float}).sort_values("time")


@pytest.fixture(scope="module")
def frame(spark, log):
    return spark.createDataFrame(log).coalesce(2)


def estimator(**params):
    return SparkHybridRIR(**{"rank": 8, "maxIter": 2, "neighbours": 20} | params)


@pytest.fixture(scope="module")
def sampled(frame):
    """A fit that learns from half of the users, and the signals at each of its cuts."""
    cuts, cut = [], cutting.ClusterCutter.cut

    def noting(*arguments):
        cuts.append(cut(*arguments))
        return cuts[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cutting.ClusterCutter, "cut", noting)
        return estimator(sampleEvents=3000).setNumBlocks(3).fit(frame), cuts


@pytest.fixture(scope="module")
def model(sampled):
    return sampled[0]


@pytest.fixture(scope="module")
def local(model):
    return model.to_local()


def dense(rows):
    table = np.zeros((len(rows), len(rows), *rows.values.shape[1:]))
    table[rows.owners(), rows.indices] = rows.values
    return table


def test_it_reads_and_counts_as_one_machine_does(model, local, log):
    single = Recommender(HybridRIR(8, neighbours=1000, random_state=0)).fit(log)
    assert_array_equal(local.user_ids, single.user_ids)
    assert_array_equal(local.item_ids, single.item_ids)
    for name in ("matrix", "liked", "seen"):
        assert not (getattr(local.interactions, name) != getattr(single.interactions, name)).nnz
    for name in ("rows", "rows_of_guests_orders", "skipped_rows_without_user", "users", "columns"):
        assert model.summary[name] == single.summary[name]
    assert model.summary["target"] == "Purchase" and 2000 < model.summary["sampled_events"] < 3500

    ours, theirs = state_of(local.model), state_of(single.model)
    assert_array_equal(ours.taste.facts.item_counts, theirs.taste.facts.item_counts)
    assert_array_equal(ours.neighbours.habits, theirs.neighbours.habits)
    kept = dense(ours.neighbours.table)
    assert_allclose(kept, dense(theirs.neighbours.table) * (kept > 0), rtol=1e-5)
    assert (kept > 0).sum(axis=1).max() == 20
    # The other two weights decay by a clock, which is the sample's.
    tables = [dense(state.orders.companions.table)[..., :2] for state in (ours, theirs)]
    assert_allclose(*tables, atol=1)
    assert model.to_local().refit().summary["interactions"] == single.summary["interactions"]


def test_a_cut_has_all_users_events_before_it_and_none_after(sampled, local, log):
    liked = local.interactions.liked.toarray() > 0
    events = log[log["event"].isin(["Purchase", "view"]) & log["user"].isin(local.user_ids)]
    firsts = events.groupby(["user", "item"])["time"].min().unstack().to_numpy()
    assert len(sampled[1]) == 3
    for cut in sampled[1]:
        before = (liked & (firsts < cut.pairs.moment.time)).sum(axis=0)
        # Some sampled users also set their last events aside.
        assert (cut.scorer.counts <= before).all() and cut.scorer.counts.sum() > 0.95 * before.sum()
        assert cut.scorer.counts.sum() > 1.5 * len(cut.pairs.seen.indices)


def test_blocks_and_the_order_of_rows_change_no_table(spark, log, monkeypatch):
    monkeypatch.setattr(blocks, "_PIECE_BYTES", 5000)
    monkeypatch.setattr(blocks, "_BYTES_AT_ONCE", 15_000)
    days, states = log.assign(time=log["time"] // 86_400 * 86_400), []
    for count in (1, 5):
        frame = spark.createDataFrame(days.sample(frac=1, random_state=count)).coalesce(2)
        model = estimator(maxIter=1).setNumBlocks(count).fit(frame)
        states.append(state_of(model.to_local([]).model))
    first, second = states
    assert_array_equal(dense(first.neighbours.table), dense(second.neighbours.table))
    assert_array_equal(*(dense(state.orders.companions.table) for state in states))
    assert_allclose(first.pasts.trend_sums, second.pasts.trend_sums, rtol=1e-12)
    assert_array_equal(*(head.weights for s in states for head in [s.heads["period", False]]))


@pytest.mark.parametrize("unseen", [False, True])
def test_lists_are_those_of_the_local_model(model, local, unseen):
    lists = listed(model.recommendForAllUsers(5, excludeSeen=unseen))
    assert sorted(lists) == local.user_ids.tolist()
    for user, pairs in lists.items():
        assert pairs == list(zip(*local.recommend_one(user, 5, not unseen), strict=True))


def test_a_subset_and_transform_pass_over_what_is_unknown(spark, model, local):
    rows = [("u3", item) for item in local.item_ids[:37]] + [("u4", "001")] * 2
    rows += [("gone", "001"), (None, "001"), ("u5", "odd")]
    pairs = spark.createDataFrame(
        [(*r, n) for n, r in enumerate(rows)], "user string, item string, id int"
    )
    assert sorted(listed(model.recommendForUserSubset(pairs, 500))) == ["u3", "u4", "u5"]
    scored = model.transform(pairs).toPandas().sort_values("id")
    assert scored.columns.tolist() == ["user", "item", "id", "prediction"]
    scores = local.model.score(local.user_ids.searchsorted(["u3", "u4"]), include_seen=True)
    wanted = [*scores[0, :37], scores[1, 1], scores[1, 1], *[np.nan] * 3]
    assert_allclose(scored["prediction"], wanted, atol=1e-5)
    assert model.transform(pairs, {model.coldStartStrategy: "drop"}).count() == 39


def test_with_some_users_or_none_the_other_lists_are_the_same(spark, model, local):
    some = model.to_local(spark.createDataFrame([("u3",), ("gone",), ("who",)], "user string"))
    none = model.to_local([])
    assert (some.user_ids.tolist(), none.user_ids.tolist()) == (["u3"], [])
    for asked in ({"user": "u3"}, {"user": "u3", "cart": ["010"]}):
        assert some.recommend_one(**asked)[0] == local.recommend_one(**asked)[0]
    for part in (some, none):
        for asked in ({"history": ["010"]}, {"cart": ["010"]}, {"user": "?", "fallback": True}):
            assert part.recommend_one(**asked)[0] == local.recommend_one(**asked)[0]
        assert part.similar("010").equals(local.similar("010"))
    assert none.recommend_one(cart=["010"])[0][0] == "011"


def test_it_learns_what_comes_next_and_works_in_a_saved_pipeline(spark, tmp_path):
    log = shop_log().rename(columns={"user": "who"}).astype({"item": int})
    frame = spark.createDataFrame(log.assign(time=log["time"] * 1000)).coalesce(1)
    pipeline = Pipeline(stages=[estimator(userCol="who", target="none").setNumBlocks(1)])
    pipeline.save(str(tmp_path / "unfitted"))
    fitted = Pipeline.load(str(tmp_path / "unfitted")).fit(frame)
    fitted.save(str(tmp_path / "fitted"))
    loaded, few = PipelineModel.load(str(tmp_path / "fitted")), frame.where("who = 'u1'")
    assert sorted(loaded.transform(few).collect()) == sorted(fitted.transform(few).collect())
    best = loaded.stages[0].recommendForUserSubset(few, 1)
    assert best.schema.simpleString().endswith("array<struct<item:bigint,rating:float>>>")
    shop = loaded.stages[0].to_local(["u1"])
    assert state_of(shop.model).pasts.clock.present == pytest.approx(log["time"].max(), abs=9000)
    nexts = [
        shop.recommend_one(history=[{"item": n, "kind": "view"}], n=3)[0] for n in range(60, 100)
    ]
    assert np.mean([str(n + 3) in items for n, items in enumerate(nexts, 60)]) > 0.9


def test_ratings_with_no_times_and_with_empty_blocks(spark):
    rows = [
        (user, item, 1 if (user + item) % 9 == 0 else 5)
        for user in (1, 2)
        for item in range(user, 9)
    ]
    frame = spark.createDataFrame([*rows, (None, 3, 5)], "user int, item int, stars int")
    model = estimator(maxIter=1).setNumBlocks(3).fit(frame)
    assert (model.summary["skipped_rows_without_user"], model.summary["items"]) == (1, 8)
    lists = listed(model.recommendForAllUsers(3, excludeSeen=True))
    assert {user: [item for item, _ in pairs] for user, pairs in lists.items()} == {1: [], 2: [1]}
    assert model.to_local().interactions.liked.nnz == len(rows) - 2


def test_format_1_opens_and_a_newer_or_damaged_one_is_refused(tmp_path):
    model = SparkHybridRIRModel.load(str(FORMAT_1))
    lists = listed(model.recommendForAllUsers(2, excludeSeen=True))
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text("utf-8"))
    assert {user: [item for item, _ in pairs] for user, pairs in lists.items()} == expected
    assert (
        len(model.to_local().interactions.events)
        == model.summary["rows"] - model.summary["skipped_rows_without_user"]
    )
    with pytest.raises(ValueError, match="SparkHybridRIRModel, not a SparkRIRModel"):
        SparkRIRModel.load(str(FORMAT_1))

    model.save(str(copy := tmp_path / "a copy"))
    SparkHybridRIRModel.load(str(copy)).write().overwrite().save(str(copy))
    assert copy.stat().st_mode & 0o777 == 0o700
    shutil.copy(part := min((copy / "people").glob("*.parquet")), part.with_name("more.parquet"))
    with pytest.raises(ValueError, match="its people are not all there"):
        SparkHybridRIRModel.load(str(copy))
    (copy / "items.npz").unlink()
    with pytest.raises(ValueError, match="lacks its people or its items"):
        SparkHybridRIRModel.load(str(copy))
    (metadata,) = (copy / "metadata").glob("part-*")
    metadata.write_text(metadata.read_text().replace('"format_version":1', '"format_version":2'))
    metadata.with_name(f".{metadata.name}.crc").unlink()
    with pytest.raises(ValueError, match="format version 2"):
        SparkHybridRIRModel.load(str(copy))


@pytest.mark.parametrize(
    "cell",
    [
        "1700006400",
        "1700006400000000",
        "'1700006400'",
        "date'2023-11-15'",
        "timestamp_ntz'2023-11-15 00:00'",
        "timestamp'2023-11-15 01:00:00+01:00'",
        "'2023-11-15T00:00:00Z'",
    ],
)
def test_every_form_of_a_time_is_the_same_moment(spark, cell, request):
    spark.conf.set(zone := "spark.sql.session.timeZone", "Asia/Tokyo")
    request.addfinalizer(lambda: spark.conf.unset(zone))
    frame = spark.sql(f"select 'a' user, 'b' item, {cell} `Created.At`")
    names = chosen_columns(frame, dict.fromkeys(PARAMS) | {"user": "user", "item": "item"})
    assert checked_log(frame, names, None, 0).frame.head().time == 1_700_006_400


@pytest.mark.parametrize(
    ("columns", "params", "message"),
    [
        ("1 user, 1 item where false", {}, "is empty"),
        ("'' user, 1 item", {}, "'user' is empty"),
        ("1.5 user, 1 item", {}, "'user' has an id that is a fraction"),
        ("1 user, ' ' item", {}, "'item' has a null or blank id, in 1 of 1 rows"),
        ("1 user, 1 item, int(null) time", {}, "'time' has a cell that is null, or not a time"),
        ("1 user, 1 item, '3/4/2021' time", {}, "not a time"),
        ("1 user, 1 item, 20240131 time", {}, "convert it to timestamps"),
        ("1 user, 1 item, true time", {}, "must hold times, not boolean"),
        ("1 user, 1 item, 'many' quantity", {}, "'quantity' has a cell that is null, or not a n"),
        ("1 user, 1 item, double('inf') quantity, 'a' kind", {}, "not a number"),
        ("1 user, 1 item, array(1) kind", {}, "'kind' must hold text"),
        ("1 user, 1 item, id kind from range(2000)", {}, "kinds; set kindCol"),
        ("1 user, 1 item, 'view' kind", {"target": "buy"}, "the kinds of event are 'view'"),
        ("1 user, 1 item, 1 date, 1 time", {}, "date and time could each be timeCol"),
        ("1 user, 1 item", {"orderCol": "USER"}, "userCol and orderCol are both"),
        ("1 user, 1 item", {"timeCol": "day"}, "there is no column 'day'"),
        ("1 user, 1 item, -1 quantity", {}, "no pair has values"),
        ("1 user, 1 item, 'dislike' kind", {}, "all pairs are negative"),
        ("1 user, id item from range(200)", {"sampleEvents": 100}, "raise sampleEvents"),
    ],
)
def test_bad_data_gets_a_clear_error_and_leaves_nothing_cached(spark, columns, params, message):
    before = set(spark.sparkContext._jsc.getPersistentRDDs())
    with pytest.raises(ValueError, match=message):
        estimator(**params).fit(spark.sql(f"select {columns}"))
    assert set(spark.sparkContext._jsc.getPersistentRDDs()) <= before


def test_the_docs_example_runs_and_keeps_only_the_model_cached(spark, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log.to_parquet("events.parquet")
    code = EXAMPLE.findall((ROOT / "docs" / "spark.md").read_text("utf-8"))[1][1]
    before, names = set(spark.sparkContext._jsc.getPersistentRDDs()), {"spark": spark}
    # Java has a working folder of its own.
    exec(code.replace('"events.', f'"{tmp_path}/events.').replace('"shop-', f'"{tmp_path}/'), names)
    assert names["best"].count() == 120
    assert len(set(spark.sparkContext._jsc.getPersistentRDDs()) - before) == 1
    assert Recommender.load("shop.npz").recommend_one(cart=["010"])[0][0] == "011"

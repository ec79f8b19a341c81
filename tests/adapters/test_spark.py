import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import RIR, Recommender, read_interactions
from rir_plugin.experiments.synthetic import power_law_matrix
from rir_plugin.solvers import quantised
from support import spark_session
from support.paths import EXAMPLE, ROOT, SAVED
from support.reference import Reference
from support.spark_session import factors, listed

try:
    from pyspark.ml import Pipeline, PipelineModel
    from pyspark.ml.feature import SQLTransformer
    from pyspark.sql import functions as sql
    from rir_plugin.adapters.spark import (
        SparkRIR,
        SparkRIRModel,
        UserAUCEvaluator,
        ranking,
        storage,
        training,
    )
except ImportError:
    pass  # the fixture skips or fails

FORMAT_1 = SAVED / "v1-spark"
BIG = 2**62  # as an id, past what a float or MLlib can hold


@pytest.fixture(scope="module", autouse=True)
def spark(tmp_path_factory):
    with spark_session.running("local[2]", tmp_path_factory.mktemp("spark")) as session:
        yield session


@pytest.fixture(scope="module")
def log():
    """With repeats, pairs that add up to nothing, and a user and an item that have only those."""
    generator = np.random.default_rng(0)
    same_group = np.arange(40)[:, None] % 3 == np.arange(30) % 3
    users, items = np.nonzero(generator.random((40, 30)) < np.where(same_group, 0.6, 0.04))
    rows = pd.DataFrame({"user": [f"ü {user:02}" for user in users], "item": BIG + items})
    rows["rating"] = generator.integers(1, 9, len(rows)) / 4
    extra = pd.DataFrame({"user": ["gone", "gone", "ü 00"], "item": [BIG, BIG, 7]})
    undone = rows[5:8].assign(rating=-9.0)
    return pd.concat([rows, rows[::4], undone, extra.assign(rating=[2.0, -2.0, 0.0])])


@pytest.fixture(scope="module")
def frame(spark, log):
    return spark.createDataFrame(log).coalesce(2)


def estimator(**params):
    return SparkRIR(**{"rank": 4, "maxIter": 2, "numUserBlocks": 2, "numItemBlocks": 2} | params)


@pytest.fixture(scope="module")
def trainer():
    return estimator(maxIter=3, checkpointInterval=2)


@pytest.fixture(scope="module")
def model(trainer, frame):
    return trainer.fit(frame)


def cached(spark):
    return set(spark.sparkContext._jsc.getPersistentRDDs())


def test_it_minimises_the_literal_objective_as_one_machine_does(frame, log):
    ours = {"confidence": "log", "normalization": "log", "solver": "als"}
    exponents = {"positive": 0.3, "negative": -0.4, "regularization": 0.7}
    sparks = ours | {f"{name}Exponent": value for name, value in exponents.items()}
    ours |= {f"{name}_exponent": value for name, value in exponents.items()}
    found = estimator(maxIter=8, rank=2, numItemBlocks=1, **sparks).fit(frame).to_local()
    read = read_interactions(log, repeats="sum")
    single = RIR(2, iterations=8, random_state=0, **ours)
    single.fit(read.matrix, show_progress=False)

    assert_array_equal(found.user_ids, read.user_ids)
    assert_array_equal(found.item_ids, read.item_ids)
    assert_array_equal(found.interactions.matrix.toarray(), read.matrix.toarray())
    weights = single.state_dict()["objective"]
    for name, value in weights.items():
        wanted = value if isinstance(value, str) else pytest.approx(value, rel=1e-6)
        assert found.model.state_dict()["objective"][name] == wanted
    del ours["solver"]
    literal = Reference(
        read.matrix.toarray(), weights["rir_weight"], weights["user_regularization"], **ours
    )
    losses = [literal.objective(m.user_factors, m.item_factors) for m in (found.model, single)]
    assert losses[0] == pytest.approx(losses[1], rel=0.005)
    folded = found.model.recalculate_user(np.arange(len(read.user_ids)), read.matrix)
    assert_allclose(found.model.user_factors, folded, atol=1e-4)


def test_blocks_and_the_order_of_rows_change_only_rounding(spark, model, log, monkeypatch):
    monkeypatch.setattr(training, "_FAN_IN", 2)
    shuffled = spark.createDataFrame(log.sample(frac=1, random_state=0))
    other = estimator(maxIter=3, numUserBlocks=1, numItemBlocks=3).fit(shuffled)
    scores = [users @ items.T for users, items in (factors(model), factors(other))]
    assert_allclose(*scores, atol=1e-4)


def test_large_blocks_give_the_scores_of_small_ones(spark):
    """Only the large ones take quantised steps."""
    pairs = power_law_matrix(1500, 600, 1.2 * quantised.LEAST_ENTRIES).tocoo()
    frame = spark.createDataFrame(pd.DataFrame({"user": pairs.row, "item": pairs.col}))
    models = (estimator(rank=20).setNumBlocks(blocks).fit(frame) for blocks in (1, 2))
    large, small = (users @ items.T for users, items in map(factors, models))
    assert_allclose(large, small, atol=5e-3 * small.max())


def test_empty_blocks_odd_names_float_ids_and_large_arrow_types(spark, request):
    spark.conf.set(large := "spark.sql.execution.arrow.useLargeVarTypes", True)
    request.addfinalizer(lambda: spark.conf.unset(large))
    rows = [(1.0, "a"), (1.0, "b"), (2.0, "a")]
    frame = spark.createDataFrame(rows, "`a.b` double, `it``s` string")
    model = estimator(userCol="a.b", itemCol="it`s", maxIter=1).setNumBlocks(3).fit(frame)
    best = model.recommendForAllUsers(5, excludeSeen=True)
    assert best.columns == ["a.b", "recommendations"]
    assert {u: [item for item, _ in pairs] for u, pairs in listed(best).items()} == {
        1: [],
        2: ["b"],
    }
    assert np.isfinite([row.prediction for row in model.transform(frame).collect()]).sum() == 3


@pytest.mark.parametrize("unseen", [False, True])
def test_recommendations_equal_a_full_sort(model, monkeypatch, unseen):
    monkeypatch.setattr(ranking, "_CHUNK_NUMBERS", 80)  # several chunks on each side
    local = model.to_local()
    scores = local.model.user_factors @ local.model.item_factors.T
    if unseen:
        scores[local.interactions.matrix.nonzero()] = -np.inf
    found = listed(model.recommendForAllUsers(4, excludeSeen=unseen))
    assert sorted(found) == local.user_ids.tolist()
    for user, row in zip(local.user_ids, scores, strict=True):
        best = np.argsort(-row)[:4]
        assert [str(item) for item, _ in found[user]] == local.item_ids[best].tolist()
        assert_allclose([score for _, score in found[user]], row[best], atol=1e-6)


def test_a_subset_has_each_known_user_once(spark, model, tmp_path):
    asked = spark.createDataFrame([("ü 03",), ("ü 03",), ("nobody",)], "user string")
    found = listed(model.recommendForUserSubset(asked, 3, excludeSeen=True))
    model.to_local().save(tmp_path / "local.npz")
    wanted = Recommender.load(tmp_path / "local.npz").recommend("ü 03", 3)["item"].tolist()
    assert {user: [str(item) for item, _ in pairs] for user, pairs in found.items()} == {
        "ü 03": wanted
    }
    assert not model.recommendForUserSubset(asked.limit(0), 3).collect()


def test_transform_scores_known_pairs_and_marks_or_drops_the_others(spark, trainer, model):
    rows = [("ü 01", BIG + 2, "x"), ("ü 01", BIG + 2, "y"), ("gone", BIG, "z"), ("ü 01", 7, "z")]
    pairs = spark.createDataFrame(rows, "user string, item long, features string")
    users, items = factors(model)
    scored = model.transform(pairs).toPandas().sort_values("features")
    assert scored.columns.tolist() == ["user", "item", "features", "prediction"]
    assert_allclose(scored["prediction"], [users[1] @ items[2]] * 2 + [np.nan] * 2, atol=1e-6)
    assert model.transform(pairs, {model.coldStartStrategy: "drop"}).count() == 2
    assert model.transform(pairs, {trainer.coldStartStrategy: "drop"}).count() == 2
    with pytest.raises(ValueError, match="'prediction' exists"):
        model.transform(model.transform(pairs))
    with pytest.raises(ValueError, match="'item' holds text"):
        model.transform(pairs.selectExpr("user", "features as item"))
    with pytest.raises(Exception, match="'user' has a null"):
        model.transform(spark.createDataFrame([(None, 1)], "user string, item long")).collect()


def test_the_evaluator_counts_ordered_pairs_within_users(spark, tmp_path):
    rows = [(1, 2, 0.9), (1, 1, 0.5), (1, 0, 0.5), (1, 0, 0.1), (1, 0, np.nan)]  # 3.5 of 4
    rows += [(2, 1, 7.0), (2, -1, 8.0), (3, 1, 0.0)]  # 0 of 1, and no pair
    scored = spark.createDataFrame(rows, "who int, rating int, prediction float")
    UserAUCEvaluator(userCol="who").save(str(tmp_path / "evaluator"))
    evaluator = UserAUCEvaluator.load(str(tmp_path / "evaluator"))
    assert evaluator.evaluate(scored) == 3.5 / 4 / 2
    with pytest.raises(ValueError, match="add sampled items"):
        evaluator.evaluate(scored.where("rating > 0"))


def test_it_works_in_a_saved_pipeline(spark, frame, tmp_path):
    rir = estimator(maxIter=1, coldStartStrategy="drop", userCol="who").setNumBlocks(1)
    pipeline = Pipeline(stages=[SQLTransformer(statement="SELECT *, user who FROM __THIS__"), rir])
    pipeline.save(str(tmp_path / "unfitted"))
    again = Pipeline.load(str(tmp_path / "unfitted")).getStages()[1]
    assert again.extractParamMap() == rir.extractParamMap()

    fitted = pipeline.fit(frame, {rir.rank: 2})
    assert fitted.stages[1].rank == 2
    fitted.save(str(tmp_path / "fitted"))
    loaded = PipelineModel.load(str(tmp_path / "fitted"))
    assert sorted(loaded.transform(frame).collect()) == sorted(fitted.transform(frame).collect())


def test_a_failed_save_keeps_the_earlier_model(model, tmp_path, monkeypatch):
    path = str(tmp_path / "model")
    model.save(path)
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(path)
    loaded = SparkRIRModel.load(path)
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o700
    (tmp_path / "model").chmod(0o750)
    loaded.write().overwrite().save(path)
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o750
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("rir_plugin.adapters.spark.files.plain_values", lambda _: 1 / 0)
        model.write().overwrite().save(path)
    assert [entry.name for entry in tmp_path.iterdir()] == ["model"]
    for found, wanted in zip(factors(SparkRIRModel.load(path)), factors(model), strict=True):
        assert_array_equal(found, wanted)


def test_a_cluster_loads_what_is_in_the_folder_now(model, tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "can_cut_lineage", lambda _: False)
    path = str(tmp_path / "model")
    model.save(path)
    earlier = SparkRIRModel.load(path)
    doubled = model._tables.items.withColumn("features", sql.transform("features", lambda x: x + x))
    SparkRIRModel(replace(model._tables, items=doubled)).write().overwrite().save(path)
    assert_array_equal(factors(SparkRIRModel.load(path))[1], 2 * factors(earlier)[1])


def test_format_1_opens_and_a_newer_or_damaged_one_is_refused(tmp_path):
    model = SparkRIRModel.load(str(FORMAT_1))
    found = listed(model.recommendForAllUsers(2, excludeSeen=True))
    expected = json.loads(FORMAT_1.with_suffix(".json").read_text("utf-8"))
    assert {user: [item for item, _ in pairs] for user, pairs in found.items()} == expected
    assert (model.rank, model.getColdStartStrategy()) == (3, "drop")

    copy = shutil.copytree(FORMAT_1, tmp_path / "copy")
    min((copy / "users").glob("*.parquet")).unlink()
    with pytest.raises(ValueError, match="its users are not all there"):
        SparkRIRModel.load(str(copy))
    (metadata,) = (copy / "metadata").glob("part-*")
    metadata.write_text(metadata.read_text().replace('"format_version":1', '"format_version":2'))
    with pytest.raises(ValueError, match="format version 2"):
        SparkRIRModel.load(str(copy))


@pytest.mark.parametrize(
    ("rows", "types", "message"),
    [
        ([], "string int float", "is empty"),
        ([("a", 1, 1.0), (None, 1, 1.0)], "string int float", "'user' has a null.*1 of 2 rows"),
        ([(" ", 1, 1.0)], "string int float", "'user' has a null or blank id"),
        ([("a", None, 1.0)], "string int float", "'item' has a null id"),
        ([("a", 1.5, 1.0)], "string double float", "'item' has an id that is"),
        ([("a", np.nan, 1.0)], "string double float", "'item' has an id that is"),
        ([("a", 2.0**24, 1.0)], "string float float", "too large to be exact"),
        ([("a", 1, np.nan)], "string int float", "'rating' has a value that is null, NaN"),
        ([("a", 1, -np.inf)], "string int float", "'rating' has a value"),
        ([("a", 1, None)], "string int float", "'rating' has a value"),
        ([("a", 1, "3")], "string int string", "'rating' must hold numbers, not string"),
        ([("a", [1], 1.0)], "string array<int> float", "'item' must hold text or integers"),
        ([("a", 1, 0.0)], "string int float", "no pair has values"),
    ],
)
def test_bad_data_gets_a_clear_error_and_leaves_nothing_cached(spark, rows, types, message):
    columns = map(" ".join, zip(("user", "item", "rating"), types.split(), strict=True))
    before = cached(spark)
    with pytest.raises(ValueError, match=message):
        estimator().fit(spark.createDataFrame(rows, ", ".join(columns)))
    assert cached(spark) <= before


def test_bad_parameters_are_named(frame):
    for name, value in {"rank": 0, "seed": None, "userCol": 3, "checkpointInterval": 0}.items():
        with pytest.raises(ValueError, match=f"{name} must be"):
            SparkRIR(**{name: value})
    with pytest.raises(TypeError, match=r"no parameter 'regParam'.*regularization"):
        SparkRIR(regParam=0.1)
    with pytest.raises(ValueError, match="no column 'plays'; the columns are user, item, rating"):
        SparkRIR(ratingCol="plays").fit(frame)
    with pytest.raises(ValueError, match="are both 'user'"):
        SparkRIR(itemCol="USER").fit(frame)
    assert SparkRIR().setColdStartStrategy("DROP").setRank(3).getColdStartStrategy() == "drop"


def test_the_docs_examples_run_and_keep_only_the_model_cached(spark, plays, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plays.to_csv("plays.csv", index=False)
    (_, code), _, (_, tuning) = EXAMPLE.findall((ROOT / "docs" / "spark.md").read_text("utf-8"))
    before, names = cached(spark), {}
    # Java has a working folder of its own.
    exec(
        code.replace('"plays.csv', f'"{tmp_path}/plays.csv').replace('"rir-', f'"{tmp_path}/'),
        names,
    )
    assert len(names["best"].collect()) == 120
    assert len(cached(spark) - before) == 2
    exec(tuning, names)
    assert names["tuned"].bestModel.rank == 4 and max(names["tuned"].validationMetrics) > 0.7

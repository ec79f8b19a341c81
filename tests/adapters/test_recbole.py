"""The real RecBole, on its MovieLens-100K and on a small log."""

import importlib.util
import json
import lzma
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import evaluate
from rir_plugin.cli import main
from support.logs import log, reloaded
from support.paths import ROOT, SAVED
from support.shop import shop_log

if importlib.util.find_spec("recbole") is None and "VENV" not in os.environ:
    pytest.skip("the extra [recbole] is not installed", allow_module_level=True)

import rir_plugin.adapters.recbole as adapter

# isort: split
import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.quick_start import objective_function, run_recbole
from recbole.trainer import HyperTuning, Trainer
from recbole.utils import get_trainer, init_seed
from recbole.utils.case_study import full_sort_topk

pytestmark = pytest.mark.filterwarnings("ignore")
NAMES = ["RIR", "HybridRIR", "DPR", "DiscreteRIR", "RankALS", "WRMF"]
QUICK = {"eval_batch_size": 4_000_000, "show_progress": False, "state": "ERROR"}
SMALL = QUICK | {"load_col": None, "embedding_size": 8, "epochs": 3}


@pytest.fixture(autouse=True)
def small_log(tmp_path, monkeypatch, plays):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["test"])
    Path("dataset/small").mkdir(parents=True)
    log = plays.drop(columns="time").assign(plays=plays["plays"] % 5 + 1)
    header = ["user_id:token", "item_id:token", "rating:float"]
    log.to_csv("dataset/small/small.inter", sep="\t", header=header, index=False)


class Run:
    def __init__(self, name, dataset="small", **settings):
        given = (SMALL if dataset == "small" else QUICK) | settings
        self.config = Config(model=name, dataset=dataset, config_dict=given)
        init_seed(self.config["seed"], True)
        self.train, self.valid, self.test = data_preparation(
            self.config, create_dataset(self.config)
        )
        self.model = self.config.model_class(self.config, self.train._dataset)
        self.trainer = get_trainer(self.config["MODEL_TYPE"], self.config["model"])(
            self.config, self.model
        )

    def fit(self, validate=True):
        self.trainer.fit(self.train, self.valid if validate else None, verbose=False)
        return self

    def matrix(self, loader):
        users, items = (loader._dataset.inter_feat[f].numpy() - 1 for f in ("user_id", "item_id"))
        return csr_matrix(
            (np.ones(len(users)), (users, items)), self.model.interactions.matrix.shape
        )


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        *((name, {}) for name in NAMES),
        ("RIR", {"loss": "logit", "solver": "cd"}),
        ("DiscreteRIR", {"rerank": 200}),
        ("DiscreteRIR", {"float_users": True}),
    ],
)
def test_recboles_metrics_equal_ours_on_the_converted_model(name, settings):
    run = Run(
        name, "ml-100k", epochs=2, embedding_size=16, metric_decimal_place=8, **settings
    ).fit()
    theirs = run.trainer.evaluate(run.test)
    seen = run.matrix(run.train) + run.matrix(run.valid)
    ours = evaluate(run.model.to_recommender().model, seen, run.matrix(run.test))
    for metric in ("ndcg@10", "recall@10"):
        assert theirs[metric] == pytest.approx(ours[metric], abs=5e-5)
    assert theirs["ndcg@10"] > 0.15


def test_a_yaml_file_names_the_model_and_a_new_process_loads_it():
    Path("run.yaml").write_text(yaml.safe_dump(SMALL | {"model": "RIR", "dataset": "small"}))
    result = run_recbole(config_file_list=["run.yaml"])["test_result"]
    script = """
import glob, recbole.utils, rir_plugin.adapters.recbole
from recbole.quick_start import load_data_and_model
config, model, *_, test = load_data_and_model(glob.glob("saved/*")[0])
trainer = recbole.utils.get_trainer(config["MODEL_TYPE"], "RIR")(config, model)
print(trainer.evaluate(test, load_best_model=False)["ndcg@10"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == result["ndcg@10"] > 0.1


@pytest.mark.parametrize("name", NAMES)
def test_a_resumed_run_equals_an_unbroken_one(name):
    first = Run(name, epochs=2, checkpoint_dir="first").fit(validate=False)
    resumed = Run(name, epochs=4)
    resumed.trainer.resume_checkpoint(first.trainer.saved_model_file)
    whole = Run(name, epochs=4).fit(validate=False)
    assert_array_equal(
        resumed.fit(validate=False).model.embeddings()[1], whole.model.embeddings()[1]
    )


@pytest.mark.parametrize("name", ["RIR", "HybridRIR"])
def test_a_checkpoint_of_release_013c4f2_answers_updates_and_goes_on(name):
    kept = SAVED / "013c4f2"
    Path("old.pth").write_bytes(lzma.decompress((kept / f"recbole-{name}.pth.xz").read_bytes()))
    run = Run(name, epochs=3)
    run.trainer.resume_checkpoint("old.pth")
    recommender = run.model.to_recommender()
    ids, scores = json.loads((kept / "lists.json").read_text())[f"recbole-{name}"]
    assert recommender.recommend_one("007", 5) == (ids, pytest.approx(scores, abs=1e-3))
    assert ids[0] not in reloaded(recommender.update(log(f"007,{ids[0]}"))).recommend_one("007")[0]
    assert run.fit(validate=False).trainer.evaluate(run.test)["ndcg@10"] > 0.1


@pytest.mark.parametrize("name", ["RIR", "DPR"])
def test_a_converged_model_stops_and_the_best_epoch_is_tested(name):
    run = Run(name, epochs=300, stopping_step=3).fit()
    assert len(run.trainer.train_loss_dict) < 40
    assert run.trainer.evaluate(run.valid) == run.trainer.best_valid_result


@pytest.mark.parametrize("name", ["RIR", "DiscreteRIR"])
def test_sampled_evaluation_gauc_and_coverage(name):
    metrics = ["MRR", "GAUC", "ItemCoverage", "GiniIndex", "AveragePopularity", "TailPercentage"]
    run = Run(name, metrics=metrics, eval_args={"mode": {"valid": "uni20", "test": "full"}}).fit()
    for result in (run.trainer.best_valid_result, run.trainer.evaluate(run.test)):
        assert result["gauc"] > 0.7
        assert 0.5 < result["itemcoverage@10"] <= 1


@pytest.mark.parametrize("name", ["RIR", "DPR"])
def test_full_sort_topk_equals_the_converted_models_list_by_original_ids(name):
    run = Run(name).fit()
    dataset, recommender = run.train._dataset, run.model.to_recommender()
    users = dataset.token2id("user_id", ["007", "050"])
    found = dataset.id2token("item_id", full_sort_topk(users, run.model, run.valid, 20)[1])
    assert found.ravel().tolist() == recommender.recommend(["007", "050"], 20)["item"].tolist()
    assert len(recommender.recommend_new(["i1", "i4"])) == 10
    assert len(recommender.embeddings()) == 90


def test_hyper_tuning_finds_the_better_value():
    Path("run.yaml").write_text(yaml.safe_dump(SMALL | {"model": "RIR", "dataset": "small"}))
    Path("space").write_text("embedding_size choice [1,4]\n")
    search = HyperTuning(
        objective_function, params_file="space", fixed_config_file_list=["run.yaml"]
    )
    search.run()
    assert search.best_params == {"embedding_size": 4}


def test_ratings_rescaled_to_zero_count_and_rows_under_the_threshold_do_not():
    plain = Run("RIR", confidence_field="rating")
    stars = plain.model.interactions.matrix
    assert (stars.shape, stars.nnz) == ((120, 90), len(plain.train._dataset))
    rescaled = Run("RIR", confidence_field="rating", normalize_all=True)
    assert_array_equal(4 * rescaled.model.interactions.matrix.toarray(), stars.toarray())
    assert rescaled.model.held().confidence == "linear"
    liked = Run("RIR", threshold={"rating": 4}).model.interactions.matrix
    assert_array_equal(liked.toarray(), stars.toarray() >= 4)


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [
        ("RIR", "embedding_size", 0),
        ("RIR", "solver", "adam"),
        ("RIR", "confidence_field", "stars"),
        ("DPR", "embedding_size", 2000),
        ("WRMF", "alpha", -1),
    ],
)
def test_a_bad_value_names_its_key(name, key, value):
    with pytest.raises(ValueError, match=f"^{key} "):
        Run(name, **{key: value})


@pytest.mark.parametrize("name", NAMES)
def test_the_commented_files_hold_the_defaults(name):
    path = ROOT / "configs" / "recbole" / f"{name}.yaml"
    config, defaults = (
        Config(dataset="small", config_file_list=[path]),
        getattr(adapter, name).defaults(),
    )
    assert set(config.file_config_dict) == {"model", *defaults}
    assert {key: config[key] for key in defaults} == defaults


def test_the_command_compares_our_models_with_recboles_own(capsys):
    names = ["RIR", "BPR", "ENMF", "EASE", "ItemKNN", "LightGCN"]
    settings = ["--load_col=None", "--epochs=2", "--k=20", "--eval_batch_size=100000"]
    assert main(["recbole", "--model", ",".join(names), "--dataset", "small", *settings]) == 0
    header, *rows = (line.split() for line in capsys.readouterr().out.splitlines())
    assert [row[0] for row in rows] == names
    ndcg = [float(row[header.index("ndcg@10")]) for row in rows]
    assert ndcg[0] > ndcg[1] > 0
    assert main(["recbole", "--model", "RIR", "--dataset", "small", "--solver=adam"]) == 1
    assert "solver must be" in capsys.readouterr().err


def test_the_shims_reach_no_further_than_recbole():
    torch.save(Path("not a tensor"), "other.pth")
    with pytest.raises(pickle.UnpicklingError):
        torch.load("other.pth")
    for name in ("ray", "kmeans_pytorch"):
        assert name not in sys.modules or sys.modules[name].__spec__ is not None


def test_the_package_needs_no_torch_and_says_how_to_get_the_extra():
    script = """
import sys
from rir_plugin import *
assert "torch" not in sys.modules
sys.modules["recbole"] = None
import rir_plugin.adapters.recbole
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install" in done.stderr.splitlines()[-1]


@pytest.mark.parametrize("name", NAMES)
def test_the_plain_trainer_trains_as_ours_does(name):
    plain = Run(name, train_batch_size=256)
    plain.trainer = Trainer(plain.config, plain.model)
    found, expected = (run.fit(validate=False) for run in (plain, Run(name)))
    assert_array_equal(found.model.embeddings()[1], expected.model.embeddings()[1])
    assert found.trainer.train_loss_dict == pytest.approx(expected.trainer.train_loss_dict)


class MyRIR(adapter.RIR):
    pass


def test_a_subclass_gets_the_defaults_and_the_trainer():
    found, expected = Run(MyRIR).fit(), Run("RIR").fit()
    assert type(found.trainer) is type(expected.trainer)
    assert_array_equal(found.model.embeddings()[1], expected.model.embeddings()[1])


@pytest.mark.parametrize("name", ["RIR", "WRMF"])
def test_resuming_under_a_changed_config_names_what_stays(name):
    first, resumed = Run(name, regularization=2).fit(), Run(name, regularization=9, num_threads=1)
    with pytest.warns(UserWarning, match=r"settings: regularization stays 2\.0, not 9\.0$"):
        resumed.trainer.resume_checkpoint(first.trainer.saved_model_file)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("RIR,FPMC --train_neg_sample_args=None", "not be judged on the same split"),
        ("RIR --embeding_size=8", "--embeding_size does not apply"),
        ("RIR,WRMF --learning_rate=0.1", "--learning_rate does not apply"),
        ("RIR --config-files twice.yaml", "repeats the key 'epochs'"),
    ],
)
def test_the_command_refuses_what_would_mislead(rir, arguments, message):
    Path("twice.yaml").write_text("epochs: 1\nepochs: 2")
    assert message in rir(f"recbole --dataset ml-100k --model {arguments}", 1)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"numerical_features": ["price"]},
        {
            "numerical_features": ["price"],
            "discretization": {"price": {"method": "ED", "bucket": 3}},
        },
    ],
)
def test_the_hybrid_learns_from_the_item_file(settings):
    rows = [
        f"i{n}\tg{n % 3}\tthing w{n % 3} x{n % 7}\t{n % 3}.5\t{n % 3} 0.5 {-(n % 3)}"
        for n in range(93)
    ]
    header = "item_id:token\tbrand:token\ttitle:token_seq\tprice:float\tlook:float_seq"
    Path("dataset/small/small.item").write_text("\n".join([header, *rows]))
    config = Config(adapter.HybridRIR, "small", config_dict=SMALL | settings)
    dataset = create_dataset(config)
    model = adapter.HybridRIR(config, data_preparation(config, dataset)[0]._dataset)
    model.train_epoch()
    recommender = model.to_recommender()
    kinds = {name: kind for name, (kind, _) in recommender.model.features.items()}
    assert kinds == {"brand": "category", "title": "tags", "price": "number", "look": "embedding"}
    features = {column["name"]: column for column in recommender.model.state_dict()["features"]}
    assert len(features["price"]["tokens"]) == 3
    found = recommender.rank("001", ["i90", "i91", "i92"])  # these have no events
    assert found["item"][0] == "i91"


def test_the_hybrid_keeps_the_order_where_recbole_drops_the_times():
    by_time = {"eval_args": {"order": "TO"}, "unused_col": {"inter": ["timestamp"]}, "epochs": 1}
    config = Config(adapter.HybridRIR, "ml-100k", config_dict=QUICK | by_time)
    dataset = create_dataset(config)
    rows = dataset.inter_feat.query("user_id == 1")
    times = dict(zip(rows["item_id"] - 1, rows["timestamp"], strict=True))
    model = adapter.HybridRIR(config, data_preparation(config, dataset)[0]._dataset)
    model.train_epoch()
    state = model.held().state_dict()
    history = [times[item] for item in state["history_items"][: state["history_indptr"][1]]]
    assert history == sorted(history, reverse=True) and history[0] > history[-1]


def test_where_recbole_allows_repeats_but_the_log_has_none_the_hybrid_lists_none():
    config = Config(adapter.HybridRIR, "small", config_dict=SMALL | {"repeatable": True})
    model = adapter.HybridRIR(config, data_preparation(config, create_dataset(config))[0]._dataset)
    model.train_epoch()
    best = model.full_sort_predict({"user_id": torch.tensor([1])}).ravel().topk(20).indices - 1
    assert not set(best.tolist()) & set(model.interactions.matrix[0].indices)


def write_shop():
    shop = shop_log(100, 60, 3000).assign(time=range(3000))
    header = ["user_id:token", "item_id:token", "timestamp:float"]
    shop.iloc[:, :3].to_csv("dataset/small/small.inter", sep="\t", header=header, index=False)
    return shop


def sequences_of(model):
    events = model._events
    frame = pd.DataFrame({"item": events.item_ids[events.items], "time": events.times})
    return frame.groupby(events.user_ids[events.users]).agg(list)


@pytest.mark.parametrize("longest", [3, 100])
def test_the_sequential_hybrid_trains_on_just_the_training_events(longest):
    shop, run = write_shop(), Run("SequentialHybridRIR", MAX_ITEM_LIST_LENGTH=longest)
    expected = shop.groupby("user").head(-2).groupby("user")[["item", "time"]].agg(list)
    assert sequences_of(run.model).to_dict() == expected.to_dict()


def test_it_reads_benchmark_files_whose_prefixes_have_ids_of_their_own():
    header = "user_id:token\titem_id_list:token_seq\titem_id:token\n"
    rows = "1\ta b c\td\n2\ta b\tc\n3\ta\tb\n4\tc\ta\n5\tc a\td\n"
    for part in ("train", "valid", "test"):
        Path(f"dataset/small/small.{part}.inter").write_text(header + rows)
    settings = {
        "benchmark_filename": ["train", "valid", "test"],
        "epochs": 1,
        "topk": 2,
        "valid_metric": "MRR@2",
    }
    run = Run("SequentialHybridRIR", alias_of_item_id=["item_id_list"], **settings).fit()
    assert sorted(map("".join, sequences_of(run.model)["item"])) == ["abcd", "cad"]


def test_the_sequential_hybrid_gives_recbole_its_lists_after_each_history():
    shop = write_shop()
    run = Run("SequentialHybridRIR", MAX_ITEM_LIST_LENGTH=5, metric_decimal_place=8).fit()
    recommender, ranks = run.model.to_recommender(), []
    for _, events in shop[["user", "item", "time"]].groupby("user"):
        history = events[-6:-1].drop(columns="user")
        listed = recommender.recommend_one(n=60, include_seen=True, history=history)[0]
        ranks.append(1 + listed.index(events["item"].iloc[-1]))
    expected = np.mean([1 / rank * (rank <= 10) for rank in ranks])
    assert run.trainer.evaluate(run.test)["mrr@10"] == pytest.approx(expected) and expected > 0.3
    batch = run.test._dataset.inter_feat
    every = run.model.full_sort_predict(batch).gather(1, batch["item_id"][:, None])[:, 0]
    assert run.model.predict(batch).numpy() == pytest.approx(every.numpy(), abs=1e-4)


def test_it_runs_on_the_split_of_sasrec_and_gru4rec(capsys):
    write_shop()
    files = str(ROOT / "configs/recbole-next-item.yaml")
    command = "recbole --model SequentialHybridRIR,SASRec,GRU4Rec --dataset small --epochs=1"
    assert main([*command.split(), "--show_progress=False", "--config-files", files]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[-3:]]
    assert [row[0] for row in rows] == ["SequentialHybridRIR", "SASRec", "GRU4Rec"]
    assert float(rows[0][3]) > max(float(row[3]) for row in rows[1:])

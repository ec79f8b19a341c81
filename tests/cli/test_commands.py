import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pandas.testing import assert_frame_equal

from rir_plugin import Recommender
from rir_plugin.cli import main
from rir_plugin.io.archive import Archive
from rir_plugin.training.validation import Validation
from support.shop import shop_log

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")


def table(text):
    return pd.read_csv(io.StringIO(text), dtype={"user": str, "code": str})


def test_from_a_log_to_a_file_of_recommendations(rir, clustered):
    summary = json.loads(rir("inspect plays.csv --json"))
    assert (summary["users"], summary["items"], summary["interactions"]) == (120, 90, clustered.nnz)
    rir("fit plays.csv -o model --factors 4")
    expected = pd.concat(Recommender.load("model").recommend_all(3))
    for name in ("all.parquet", "all.csv"):
        rir(f"recommend model --all -n 3 -o {name}")
    assert_frame_equal(pd.read_parquet("all.parquet"), expected, check_dtype=False)
    assert_frame_equal(table(Path("all.csv").read_text()), expected, check_dtype=False)
    one = table(rir("recommend model --user 007 -n 3"))
    assert one["item"].tolist() == expected["item"][21:24].tolist()
    assert len(table(rir("recommend model --history i1 i4"))) == 10
    assert len(table(rir("recommend model --user x --unknown popular"))) == 10
    assert len(table(rir("similar model --item i1 i2 -n 4"))) == 8
    shares = table(rir(f"explain model --user 007 --item {one['item'][0]} -n 90"))["contribution"]
    assert shares.sum() == pytest.approx(one["score"][0], abs=1e-3)


def test_exports_hold_factors_or_codes_and_keep_ids_text_for_spreadsheets(rir):
    rir("fit plays.csv -o model --model discrete-rir --bits 16")
    model = Recommender.load("model").model
    codes = table(rir("export model --side users"))["code"]
    assert b"".join(map(bytes.fromhex, codes)) == model.user_codes.tobytes()
    factors = table(rir("export model --no-codes --spreadsheet"))
    assert factors["item"][0] == "'=1+1"
    assert np.array_equal(factors.iloc[:, 1:], model.item_factors)


def test_an_export_of_scaled_codes_has_their_scales(rir):
    rir("fit plays.csv -o model --model discrete-rir --set float_users=true --bits 16")
    items, model = table(rir("export model")), Recommender.load("model").model
    assert b"".join(map(bytes.fromhex, items["code"])) == model.item_codes.tobytes()
    assert np.allclose(items["scale"], model.item_scales)
    assert table(rir("export model --side users")).shape == (120, 17)


def test_evaluate_takes_splits_or_a_saved_model(rir, plays):
    by_time = json.loads(rir("evaluate plays.csv --split time --model rir --factors 4 --json"))
    at_random = json.loads(rir("evaluate plays.csv --split random --factors 4 --json"))
    assert by_time["ndcg@10"] < at_random["ndcg@10"]  # the late items are hardly in training
    plays[::5].to_csv("test.csv")
    plays.drop(plays.index[::5]).to_csv("train.csv")
    rir("fit train.csv -o model --factors 4")
    saved = json.loads(rir("evaluate model --test test.csv --json"))
    given = json.loads(rir("evaluate train.csv --test test.csv --factors 4 --json"))
    assert saved["ndcg@10"] == given["ndcg@10"] > 0.1


@pytest.mark.parametrize(
    "model", ["rir", "dpr", "discrete-rir", "discrete-rir-float-users", "als", "bpr"]
)
def test_fit_and_benchmark_read_what_tune_writes(rir, model):
    rir(f"tune plays.csv --model {model} --trials 2 -o best.yaml")
    config = yaml.safe_load(Path("best.yaml").read_text())
    assert list(config) == ["model", "params"]
    rir("fit plays.csv --config best.yaml -o model")
    trained = Recommender.load("model").model
    assert {name: getattr(trained, name) for name in config["params"]} == config["params"]
    assert "best.yaml" in rir("benchmark plays.csv --config best.yaml")


def test_a_resumed_search_equals_an_unbroken_one(rir):
    rir("tune plays.csv --factors 4 --trials 6 --study parts.json")
    resumed = rir("tune plays.csv --factors 4 --trials 9 --study parts.json")
    assert resumed == rir("tune plays.csv --factors 4 --trials 9 --study whole.json")
    assert Path("parts.json").read_text() == Path("whole.json").read_text()
    assert "not a study of this data" in rir("tune plays.csv --study parts.json", 1)


@pytest.mark.parametrize("split", ["random", "time", "global-time"])
@pytest.mark.parametrize(
    "command",
    ["tune --trials 1", "benchmark --models rir --tune 1", "fit --early-stopping 1 -o model"],
)
def test_a_split_by_time_validates_on_the_latest_items(rir, plays, monkeypatch, command, split):
    plays = plays.assign(time=np.random.default_rng(0).permutation(len(plays)))
    plays.assign(plays=plays["time"] + 1).to_csv("plays.csv", index=False)  # values show the times
    used, score = [], Validation.score
    monkeypatch.setattr(Validation, "score", lambda v, model: used.append(v) or score(v, model))
    rir(f"{command} --split {split} --factors 4 plays.csv")
    train, held_out = used[0].train, used[0].held_out.tocoo()
    assert (train.max(axis=1).toarray()[held_out.row, 0] < held_out.data).all() == ("time" in split)
    assert (train.max() < held_out.data.min()) == (split == "global-time")
    if command.startswith("benchmark"):  # the test part stays out
        assert train.nnz + held_out.nnz < 0.82 * len(plays)


def test_a_split_that_would_be_ignored_is_refused(rir):
    assert "--early-stopping" in rir("fit plays.csv --split time -o model", 1)
    assert "not both" in rir("evaluate plays.csv --split time --test plays.csv", 1)


def same_models(first, second):
    arrays = [Archive.read(name).arrays for name in (first, second)]
    return all(np.array_equal(array, arrays[1][name]) for name, array in arrays[0].items())


@pytest.mark.parametrize("stopping", ["", "--early-stopping 2"])
@pytest.mark.parametrize(
    "model", ["rir", "rir-logit", "dpr", "discrete-rir-rerank", "discrete-rir-float-users"]
)
def test_a_fit_stopped_at_any_checkpoint_resumes_to_the_same_bits(
    rir, monkeypatch, model, stopping
):
    command = f"fit plays.csv --model {model} --set iterations=5 {stopping}"
    rir(f"{command} -o whole")
    write = Archive.write

    def stop_after_writing(archive, file, **options):
        write(archive, file, **options)
        if file == Path("state"):
            raise KeyboardInterrupt

    monkeypatch.setattr(Archive, "write", stop_after_writing)
    stops = 0
    while main(f"{command} -o parts --checkpoint state".split()) == 130:
        stops += 1
    assert stops > 0
    assert same_models("whole", "parts")
    assert not Path("state").exists()


def test_a_killed_process_resumes(rir):
    command = "fit plays.csv --factors 4 --set iterations=150 -o parts --checkpoint state"
    with subprocess.Popen([sys.executable, "-m", "rir_plugin.cli", *command.split()]) as process:
        while not Path("state").exists() and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert "not a checkpoint of this data" in rir(f"{command} --seed 1", 1)
    rir(command)
    rir("fit plays.csv --model rir --factors 4 --set iterations=150 -o whole")
    assert same_models("whole", "parts")


def test_the_report_is_one_page_in_which_names_stay_text(rir):
    Path("plays.csv").rename("<i>.csv")
    Path("<b>.yaml").write_text("model: rir\nparams: {rir_weight: 1e-1}")
    rir("benchmark <i>.csv --models popularity --config <b>.yaml --splits 2 --report out.html")
    page = Path("out.html").read_text()
    assert page.count("<svg") == 2
    assert "&lt;b&gt;.yaml" in page and "±" in page
    assert not any(part in page for part in ("<b>", "<i>", "<script", "src=", "href="))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("recommend model --user 7", "does not know the user '7'"),
        ("recommend model --history i1 nothing", "does not know the item 'nothing'"),
        ("recommend plays.csv --all", "not an .npz file"),
        ("recommend model --all -o model", "named twice"),
        ("export model --codes", "has no codes"),
        ("fit plays.csv -o plays.csv", "named twice"),
        ("fit plays.csv -o m --bits 8", "no setting 'bits'"),
        ("fit plays.csv -o m --factors 9000000", "GB of memory"),
        ("fit plays.csv -o m --encoding klingon", "klingon"),
        ("fit plays.csv -o m --model als --set alpha=high", "alpha"),
        ("evaluate model", "give --test"),
        ("recommend model --all -o all.feather", "the formats are"),
        ("fit plays.csv -o m --model bpr --set learning_rate=1000", "NaN"),
        ("fit plays.csv -o m --model als --set dtype=foo", "dtype must be"),
        ("evaluate plays.csv --split random --test-share 0.001", "the test part is empty"),
        ("inspect .", "a folder"),
    ],
)
def test_bad_input_gives_one_line_and_changes_no_file(rir, tmp_path, command, message):
    rir("fit plays.csv -o model --factors 2")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = rir(command, 1)
    assert message in error
    assert error.count("\n") == 1
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_full_disk_leaves_the_earlier_output_whole(rir):
    rir("fit plays.csv -o model --factors 2")
    Path("all.csv").write_text("earlier")
    limited = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))
import rir_plugin.cli.__main__
"""
    command = [sys.executable, "-c", limited, "recommend", "model", "--all", "-o", "all.csv"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert Path("all.csv").read_text() == "earlier"
    assert len(list(Path().iterdir())) == 3


def test_a_history_takes_kinds_and_times(rir):
    shop_log(60, 80, 900).to_csv("shop.csv", index=False)
    rir("fit shop.csv -o shop --factors 4")
    flags = "--history 003 007 --history-kinds cart view --history-times 1700540100 1700540000"
    history = [
        {"item": "003", "kind": "cart", "time": 1700540100},
        {"item": "007", "kind": "view", "time": 1700540000},
    ]
    expected = Recommender.load("shop").recommend_new(history, horizon="period")
    listed = table(rir(f"recommend shop {flags} --horizon period"))
    assert listed["score"].astype(float).tolist() == pytest.approx(expected["score"], rel=1e-5)
    rir(f"explain shop {flags} --horizon period --item {expected['item'][0]}")
    assert float(rir.messages.split()[1]) == pytest.approx(expected["score"][0], abs=1e-4)
    message = rir("recommend shop --history 003 007 --history-kinds cart", 1)
    assert "--history has 2 items, but --history-kinds has 1" in message

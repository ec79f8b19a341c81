"""Early stopping, checkpoints, replacing a file and tuning: Python does what the commands do."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from implicit.cpu.als import AlternatingLeastSquares
from numpy.testing import assert_array_equal

from rir_plugin import RIR, HybridRIR, Recommender, read_events, tune
from rir_plugin.cli import main
from rir_plugin.training.checkpoints import Checkpoint
from support.shop import shop_log

pytestmark = pytest.mark.filterwarnings("ignore:OpenBLAS")
SHOP = shop_log(60, 80, 900)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SHOP.to_csv("log.csv", index=False)


def fit(model=None, source="log.csv", **arguments):
    return Recommender(model).fit(source, False, **arguments)


@pytest.mark.parametrize("split", [None, "random", "last"])
def test_early_stopping_gives_the_commands_model(split, capsys):
    flags = ["--split", split] if split else []
    command = ["fit", "log.csv", "-o", "m", "--factors", "4", "--early-stopping", "2", *flags]
    assert main(command) == 0
    model = RIR(4, random_state=0)
    fitted = fit(model, early_stopping=2, split=split)
    assert_array_equal(fitted.model.item_factors, Recommender.load("m").model.item_factors)
    epoch, score = fitted.summary["best_epoch"], fitted.summary["validation_score"]
    assert f"best epoch: {epoch}, with validation ndcg@10 {score:.4f}" in capsys.readouterr().out
    assert (fitted.model.iterations, model.iterations) == (epoch, RIR().iterations)


def test_early_stopping_takes_implicits_models_and_chooses_rir():
    als = fit(AlternatingLeastSquares(4, random_state=0), early_stopping=1)
    assert als.model.iterations == als.summary["best_epoch"]
    assert (type(fit(early_stopping=1).model), type(fit().model)) == (RIR, HybridRIR)


def test_a_broken_fit_goes_on_from_its_checkpoint(monkeypatch):
    model, write, epochs = RIR(4, iterations=5, random_state=0), Checkpoint.write, []

    def write_and_stop(checkpoint, *arguments):
        write(checkpoint, *arguments)
        epochs.append(arguments[-1]["epochs"])
        if len(epochs) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "write", write_and_stop)
    with pytest.raises(KeyboardInterrupt):
        fit(model, checkpoint="kept")
    with pytest.raises(ValueError, match="not a checkpoint of this data and these settings"):
        fit(RIR(5, iterations=5, random_state=0), checkpoint="kept")
    resumed = fit(model, checkpoint="kept")
    assert epochs == [1, 2, 3, 4]
    assert_array_equal(resumed.model.item_factors, fit(model).model.item_factors)
    assert not Path("kept").exists()


def test_a_fit_takes_over_from_the_file_that_it_replaces():
    fit(RIR(4)).forget("u1").save("m")
    assert "u1" not in fit(RIR(4), save_to=Path("m")).user_ids
    assert "u1" not in Recommender.load("m").user_ids
    with pytest.raises(ValueError, match="this fit only"):
        fit(RIR(4), SHOP[:40], save_to="m")
    fit(RIR(4), SHOP[:40], save_to="m", force=True)
    assert Recommender.load("m").interactions.matrix.nnz <= 40


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"early_stopping": 0}, "early_stopping must be"),
        ({"early_stopping": 1, "split": "items"}, "split must be"),
        ({"early_stopping": 1, "metric": "luck"}, "luck"),
        ({"split": "time"}, "for early_stopping"),
        ({"early_stopping": 1, "split": "time", "time_column": "none"}, "has no times"),
        ({"model": HybridRIR(), "checkpoint": "kept"}, "fitted in one step"),
        ({"save_to": "log.csv"}, "named twice"),
        ({"checkpoint": "log.csv"}, "named twice"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit(**arguments)
    assert len(read_events("log.csv")) == len(SHOP)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        (None, []),
        (RIR(4, loss="logit"), ["--model", "rir-logit", "--factors", "4"]),
        (HybridRIR(4, rir_weight=2), ["--factors", "4", "--set", "rir_weight=2"]),
    ],
)
def test_tuning_chooses_what_the_command_does(model, flags):
    assert main(["tune", "log.csv", "--trials", "3", "-o", "best.yaml", *flags]) == 0
    wanted = yaml.safe_load(Path("best.yaml").read_text())["params"]
    tuned = tune("log.csv", model, trials=3)
    assert {name: getattr(tuned.model, name) for name in wanted} == wanted
    assert (tuned.trials, tuned.model.item_factors) == (3, None)
    assert np.isfinite(fit(tuned.model).recommend("u1")["score"]).all()


def test_tuning_goes_on_from_a_study_and_takes_events_and_peers():
    model, events = AlternatingLeastSquares(4), read_events(SHOP)
    tune(events, model, trials=2, study="study")
    resumed, unbroken = tune(events, model, trials=4, study="study"), tune(SHOP, model, trials=4)
    assert resumed[1:] == unbroken[1:]
    assert resumed.settings["factors"] == 4
    with pytest.raises(ValueError, match="a str can't be tuned"):
        tune(SHOP, "rir")


def test_the_epochs_of_early_stopping_are_for_that_fit_alone():
    given, chosen = fit(RIR(4, iterations=20), early_stopping=1), fit(early_stopping=1)
    assert given.summary["best_epoch"] == given.refit().model.iterations < 20
    assert given.fit("log.csv", False).model.iterations == 20
    assert chosen.fit("log.csv", False).model.iterations == HybridRIR().iterations


def test_none_is_an_unknown_user_unless_there_is_a_history():
    shop = fit(RIR(4))
    assert "user" in shop.recommend(None, fallback=True)
    with pytest.raises(KeyError):
        shop.recommend_one(None)
    with pytest.raises(ValueError, match="n must be"):
        shop.recommend_one("u1", None)

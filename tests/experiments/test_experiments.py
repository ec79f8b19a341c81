import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from scipy.sparse import save_npz

from rir_plugin import evaluate, random_split
from rir_plugin.cli import main
from rir_plugin.experiments import tuning
from rir_plugin.experiments.baselines.popularity import Popularity
from rir_plugin.experiments.config import Config
from rir_plugin.experiments.experiment import Experiment
from support.paths import ROOT

CONFIGS = ROOT / "configs"
FILES = sorted([*CONFIGS.glob("paper/*.yaml"), *CONFIGS.glob("tuned/**/*.yaml")])
BASE = """
options: {splits: 2, cutoffs: [5], validation_share: 0.2}
trials: 3
models:
  ours <b>:
    model: rir
    params: {factors: 4, calculate_training_loss: true}
    ranges: {regularization: [0.01, 0.02]}
  theirs: {model: als, params: {factors: 4}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, clustered, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_npz("data.npz", clustered)
    Path("base.yaml").write_text(BASE)


def run(text, *flags):
    Path("child.yaml").write_text(text if "extends" in text else f"extends: base.yaml\n{text}")
    return main(["benchmark", "data.npz", "--config", "child.yaml", "--json", "out.json", *flags])


def results():
    return json.loads(Path("out.json").read_text())["results"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_every_shipped_file_runs(path, monkeypatch):
    if not Experiment.is_in(path):
        assert main(["benchmark", "data.npz", "--config", str(path), "--json", "out.json"]) == 0
        (result,) = results()
        assert Config.read(path).params.items() <= result["params"].items()
        assert 0 < result["mean"]["ndcg@10"] <= 1
        return
    # One short trial, of one point in each sweep: the figures themselves need the real data.
    read = Experiment.read

    def shortened(*arguments):
        experiment = read(*arguments)
        experiment.entries[:] = {entry.name: entry for entry in experiment.entries[::-1]}.values()
        for entry in experiment.entries:
            entry.config, entry.trials = (
                entry.config.changed({"iterations": 2}),
                min(entry.trials, 1),
            )
        return experiment

    monkeypatch.setattr(Experiment, "read", shortened)
    flags = ["--splits", "1", "--min-count", "1", "--json", "out.json", "--plot", "out.svg"]
    assert main(["benchmark", "data.npz", "--config", str(path), *flags]) == 0
    assert all(0 < max(v for k, v in r["mean"].items() if "ndcg" in k) <= 1 for r in results())
    assert ElementTree.parse("out.svg").findall(".//{*}polyline")


def test_chosen_settings_are_used_until_tune_asks_again(monkeypatch, capsys):
    shares, tune = [], tuning.search

    def watched(config, validation, *others, **named):
        shares.append(validation.held_out.nnz / (validation.held_out + validation.train).nnz)
        return tune(config, validation, *others, **named)

    monkeypatch.setattr(tuning, "search", watched)
    text = "chosen: {ours <b>: {regularization: 7}}\npublished: {theirs: {ndcg@5: 0.1234}}"
    assert run(text) == 0
    ours, theirs = results()
    assert (ours["params"]["regularization"], len(ours["runs"])) == (7, 2)
    assert "alpha" in theirs["params"] and shares == [pytest.approx(0.2, abs=0.02)]
    assert capsys.readouterr().out.splitlines()[-1].split() == ["published", "0.1234", "-", "-"]

    assert run(text, "--tune", "2", "--splits", "1") == 0
    ours, _ = results()
    auto = 0.37 * (120**0.5 + 90**0.5)
    assert 0.0099 < ours["params"]["regularization"] / auto < 0.0201
    assert len(ours["runs"]) == 1


def test_a_sweep_makes_a_line_for_all_but_its_last_setting():
    text = """
only: [ours <b>]
chosen: {ours <b>: {}}
sweep: {solver: [als, cd], data_share: [0.2, 1]}
figure: {x: share, y: ndcg@5}
"""
    assert run(text, "--plot", "out.svg", "--report", "out.html") == 0
    found = results()
    assert [r["params"]["solver"] for r in found] == ["als", "als", "cd", "cd"]
    assert found[0]["mean"]["ndcg@5"] < found[1]["mean"]["ndcg@5"]
    lines = [title.text for title in ElementTree.parse("out.svg").findall("{*}g/{*}title")]
    assert lines == ["ours <b>, solver=als", "ours <b>, solver=cd"]
    assert "<b>" not in Path("out.html").read_text()


CHOSEN = "chosen: {ours <b>: {iterations: 2, regularization: 7}, theirs: {iterations: 2}}\n"


def test_flags_win_over_the_file_but_not_over_a_sweep(clustered, capsys):
    for name, part in zip(("data", "test"), random_split(clustered, random_state=0), strict=True):
        save_npz(f"{name}.npz", part)
    text = CHOSEN + "options: {split: random}\nfigure: {x: fit_seconds, y: ndcg@5}"
    assert run(text, "--factors", "3", "--cutoffs", "2", "--test", "test.npz") == 0
    assert [(r["params"]["factors"], len(r["runs"])) for r in results()] == [(3, 1), (3, 1)]
    for flags in (["--factors", "3"], ["--set", "factors=3"]):
        assert run(CHOSEN + "sweep: {factors: [2, 4]}", *flags) == 1
        assert "factors is swept" in capsys.readouterr().err


def test_a_file_can_fix_or_reopen_what_its_parent_chose():
    Path("base.yaml").write_text(BASE + CHOSEN)
    text = "models: {ours <b>: {params: {regularization: 3}}}\nchosen: {theirs: null}"
    assert run(text) == 0
    ours, theirs = results()
    assert (ours["params"]["regularization"], ours["params"]["iterations"]) == (3, 2)
    assert (ours["origin"], theirs["origin"]) == ("given in the file", "tuned in 3 trials")
    assert json.loads(Path("out.json").read_text())["protocol"]["validation_share"] == 0.2


def test_an_exponent_is_tuned_in_a_range_below_zero():
    text = "only: [ours <b>]\nmodels: {ours <b>: {ranges: {negative_exponent: [-0.9, -0.8]}}}"
    assert run(text) == 0
    assert -0.9 <= results()[0]["params"]["negative_exponent"] <= -0.8


def test_a_share_of_the_data_is_ranked_without_any_training_item(clustered):
    text = "only: [top]\nmodels: {top: {model: popularity}}\nsweep: {data_share: [0.3]}"
    assert run(text, "--splits", "1") == 0
    train, test = random_split(clustered, random_state=0)
    model = Popularity()
    model.fit(random_split(train, 0.7, 0)[0])
    assert results()[0]["mean"]["ndcg@5"] == evaluate(model, train, test, [5])["ndcg@5"]


def test_x_is_the_swept_setting_that_it_names_and_models_sweep_what_they_take():
    text = "sweep: {factors: [2, 4], solver: [als, cd]}\nfigure: {x: factors, y: ndcg@5}"
    assert run(CHOSEN + text, "--plot", "out.svg") == 0
    lines = [title.text for title in ElementTree.parse("out.svg").findall("{*}g/{*}title")]
    assert lines == ["ours <b>, solver=als", "ours <b>, solver=cd", "theirs"]


def test_a_fit_that_diverges_is_named_and_the_other_rows_are_kept(capsys):
    text = "only: [bpr]\nmodels: {bpr: {model: bpr}}\nchosen: {bpr: {}}\n"
    assert run(text + "sweep: {learning_rate: [1e9, 0.01]}") == 1
    assert "missing: bpr, learning_rate=1000000000.0" in capsys.readouterr().err
    assert [r["label"] for r in results()] == ["bpr, learning_rate=0.01"]


def test_a_curve_has_the_loss_by_epoch(capsys):
    text = "only: [ours <b>]\nchosen: {ours <b>: {iterations: 5}}\nfigure: {x: epochs, y: loss}"
    assert run(text) == 0
    losses = [point["loss"] for point in results()[0]["curve"]]
    assert losses == sorted(losses, reverse=True) and len(losses) == 5
    assert capsys.readouterr().out.split()[-1] == f"{losses[-1]:.6g}"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("colour: red", "has 'colour', which is none of"),
        ("options: {json: elsewhere.json}", "options has 'json'"),
        ("options: {splits: 0}", "splits must be"),
        ("only: [nobody]", "only"),
        ("chosen: {nobody: {}}", "chosen has 'nobody'"),
        ("published: {nobody: {auc: 1}}", "published has 'nobody'"),
        ("sweep: {factors: 4}", "sweep of factors must be a list"),
        ("sweep: {factors: [4, 0]}", "factors must be"),
        ("models: {theirs: {ranges: {alpha: [2, 1]}}}", "[lowest, highest]"),
        ("models: {theirs: [als]}", "theirs must map"),
        ("models: {ours <b>: {ranges: {negative_exponent: [0, 50]}}}", "negative_exponent must"),
        ("sweep: {colour: [red]}", "none of the models takes"),
        ("published: {theirs: {f1: 0.1}}", "f1"),
        ("figure: {x: factors, y: ndcg@5}", "needs a sweep"),
        ("figure: {x: epochs, y: auc}", "the metrics are ndcg@5, recall@5"),
        ("extends: child.yaml", "extends itself"),
        ("extends: absent.yaml", "absent.yaml: No such file"),
    ],
)
def test_a_bad_file_gets_one_line_before_any_fit(capsys, text, message):
    assert run(text, "--plot", "out.svg") == 1
    error = capsys.readouterr().err
    assert message in error and error.count("\n") == 1


def test_baselines_are_not_saved_and_experiments_stand_alone(capsys):
    assert main(["fit", "data.npz", "--model", "dcf", "-o", "model.npz"]) == 1
    assert "can't be saved" in capsys.readouterr().err
    assert run("", "--models", "rir") == 1
    assert "names its own models" in capsys.readouterr().err

import json
import subprocess
import sys

import pytest
from scipy.sparse import save_npz

from rir_plugin import kernels, random_split
from rir_plugin.cli import main
from rir_plugin.experiments import tuning


@pytest.fixture
def data(tmp_path, clustered, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_npz("data.npz", clustered)
    return clustered


def results(capsys, *arguments):
    assert main(["benchmark", *arguments, "--factors", "4", "--json"]) == 0
    return json.loads(capsys.readouterr().out)["results"]


def test_the_table_and_the_json_agree(data, tmp_path, capsys):
    assert (
        main(["benchmark", "data.npz", "--factors", "4", "--splits", "2", "--json", "out.json"])
        == 0
    )
    table = capsys.readouterr().out
    ours, *others = json.loads((tmp_path / "out.json").read_text())["results"]
    dpr = others[1]["mean"]
    assert dpr["bytes_per_item"] == 8 and ours["mean"]["bytes_per_item"] == 16
    assert dpr["ndcg@10 random ties"] != dpr["ndcg@10"]
    assert [other["label"] for other in others] == [
        "RIR logit, defaults",
        "DPR, defaults",
        "DiscreteRIR, defaults",
        "implicit ALS (WRMF), defaults",
        "implicit BPR, defaults",
        "popularity",
    ]
    assert f"{ours['mean']['ndcg@10']:.4f} ± {ours['std']['ndcg@10']:.4f}" in table
    assert ours["mean"]["ndcg@10"] > 2 * others[-1]["mean"]["ndcg@10"]


def test_a_given_split_is_used_as_it_is(data, capsys):
    for name, part in zip(("train", "test"), random_split(data, random_state=0), strict=True):
        save_npz(f"{name}.npz", part)
    (given,) = results(capsys, "train.npz", "--test", "test.npz", "--models", "rir-logit")
    (drawn,) = results(capsys, "data.npz", "--models", "rir", "--set", "loss=logit")
    assert given["mean"]["ndcg@10"] == drawn["mean"]["ndcg@10"]
    assert drawn["label"] == "RIR, loss=logit"


def test_tuning_never_sees_the_test_part(data, capsys, monkeypatch):
    seen, tune = [], tuning.search
    monkeypatch.setattr(tuning, "search", lambda *a, **k: seen.append(a[1]) or tune(*a, **k))
    found = results(capsys, "data.npz", "--models", "rir,als,bpr,popularity", "--tune", "3")
    assert ["tuned in 3 trials" in result["label"] for result in found] == [True] * 3 + [False]
    test = random_split(data, random_state=0)[1]
    assert [(v.train + v.held_out).multiply(test).nnz for v in seen] == [0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.npz", "missing.npz: No such file"),
        ("junk.npz", "junk.npz: not a whole sparse matrix"),
        ("data.npz --models svd", "there is no model 'svd'"),
        ("data.npz --set solver=sgd", "solver must be"),
        ("data.npz --set colour=red", "colour"),
        ("data.npz --metrics f1", "f1"),
        ("data.npz --json no/where.json", "does not exist"),
        ("data.npz --config junk.npz", "must have the keys model and params"),
    ],
)
def test_bad_input_gives_one_line(data, tmp_path, capsys, arguments, message):
    (tmp_path / "junk.npz").write_text("junk")
    assert main(["benchmark", *arguments.split()]) == 1
    output = capsys.readouterr()
    assert not output.out
    assert message in output.err
    assert output.err.count("\n") == 1


def test_doctor_names_the_level(level, capsys):
    assert main(["doctor"]) == 0
    lines = dict(line.split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert lines["simd"].strip() == level == kernels.level()
    assert int(lines["threads"]) >= 1


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "rir_plugin.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "benchmark" in done.stdout
    assert "argparse" in done.stderr
    assert "numpy" not in done.stderr

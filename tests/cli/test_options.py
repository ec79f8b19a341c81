"""Each option of each command applies, or is refused."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from scipy.sparse import save_npz

from rir_plugin import Recommender
from rir_plugin.cli import main
from rir_plugin.io.archive import Archive

pytestmark = pytest.mark.filterwarnings("ignore")

# For each flag, a value that is not what happens without it.
VALUES = {
    **{"user-column": "item", "item-column": "time", "value-column": "time", "time-column": "x"},
    **{"format": "jsonl", "sheet": "S", "no-header": "", "separator": ";", "encoding": "utf-16"},
    **{
        "decimal": ",",
        "no-trim": "",
        "time-format": "%Y",
        "time-zone": "Mars",
        "repeats": "latest",
    },
    **{"min-value": "9", "min-count": "14", "model": "dpr", "config": "other.yaml", "bits": "8"},
    **{"factors": "3", "set": "iterations=3", "seed": "5", "split": "time", "splits": "2"},
    **{"test-share": "0.4", "test": "test.csv", "cutoffs": "3", "auc": "", "json": ""},
    **{"early-stopping": "1", "metric": "mrr@1", "checkpoint": "test.csv", "study": "test.csv"},
    **{"trials": "2", "validation-share": "0.3", "models": "dpr", "tune": "1", "metrics": "map"},
    **{"tune-metric": "mrr@1", "report": "out", "plot": "out", "output": "out", "spreadsheet": ""},
    **{"unknown": "popular", "side": "users", "codes": "", "item": "i2", "user": "002"},
    **{"all": "", "history": "i3", "include-seen": "", "cut": "50", "shuffle-ties": ""},
    **{"kind-column": "x", "target": "buy"},
    **{"order-column": "x", "cart": "i3", "only-seen": "", "same": "a"},
    **{"boost": "a=1:2", "pin": "i1=0", "scenario": "a", "rules": "small.yaml"},
    **{"lists": "home", "table": "a", "query": "a", "item-table": "a", "item-query": "a"},
    **{"history-kinds": "dislike", "history-times": "never"},
    **{"allow": "i5", "deny": " ".join(f"i{n}" for n in range(80)), "where": "a=1", "cap": "a=1"},
    **{"allow-file": "test.csv", "deny-file": "train.csv", "columns": "a", "candidates": "i1"},
    **{"item-features": "small.yaml", "fallback": "", "feature-kinds": "a=rules"},
}
# These change nothing that a clean run shows, and have tests of their own.
ELSEWHERE = {"help", "threads", "header", "trim", "skip-bad-rows", "seconds", "no-codes", "force"}
ELSEWHERE |= {"together"}  # which is the same list where there are no orders
QUICK = "--config small.yaml"
COMMANDS = [
    "inspect plays.csv",
    "inspect plays.parquet",
    "inspect plays.npz",
    f"fit plays.csv -o new {QUICK}",
    f"tune plays.csv --split random --trials 1 {QUICK}",
    f"evaluate plays.csv --split leave-one-out {QUICK}",
    "evaluate model --test plays.csv",
    f"benchmark plays.csv --split random {QUICK}",
    "recommend model --history i1",
    "similar model --item i1",
    "explain model --user 001 --item i1",
    "users model --item i5",
    "export model",
]


@pytest.fixture
def files(rir, plays, clustered):
    plays = plays.assign(plays=plays["plays"] + 0.5).replace({"item": {"i1": " i4"}})
    plays = pd.concat([plays[::3].assign(item="i1"), plays, plays[::7].assign(plays=-0.25)])
    plays.to_csv("plays.csv", index=False)
    plays.to_parquet("plays.parquet")
    plays[::4].assign(item="i8").to_csv("test.csv", index=False)
    save_npz("plays.npz", clustered)
    settings = "factors: 2, iterations: 1, random_state: 1, num_threads: 2"
    Path("small.yaml").write_text(f"model: rir\nparams: {{{settings}}}")
    Path("other.yaml").write_text("model: dpr")
    plays[::2].to_csv("train.csv", index=False)
    rir("fit train.csv -o model --factors 2")


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_changes_the_result_or_is_refused(files, capsys, command):
    def outcome(extra):
        try:
            status = main([*command.split(), *extra.split()])
        except SystemExit as refusal:
            status = refusal.code
        printed = capsys.readouterr()
        text = re.sub(r" +\d+\.\d{3}(?!\d)|queries/s.*", "", "".join(printed))  # times
        made = [Path(name) for name in ("new", "out") if Path(name).exists()]
        arrays = Archive.read("new").arrays.values() if Path("new") in made else ()
        found = (
            status,
            re.sub("(?<=[^ \n]) +", " ", text),
            made,
            [array.tobytes() for array in arrays],
        )
        for path in made:
            path.unlink()
        return found

    usual = outcome("")
    assert usual[0] == 0 and usual == outcome("")
    flags = set(re.findall(r"(?m)^  (?:-\w[^,]*, )?--([\w-]+)", outcome("--help")[1]))
    flags = (flags | {f"no-{flag}" for flag in flags & {"header", "trim"}}) - ELSEWHERE
    assert flags
    values = VALUES | {"horizon": "period" if "--history" in command else "next"}
    assert [flag for flag in sorted(flags) if outcome(f"--{flag} {values[flag]}") == usual] == []


def test_seed_and_threads_win_over_a_config_file(files, rir):
    rir(f"fit plays.csv -o new {QUICK} --seed 7 --threads 1")
    model = Recommender.load("new").model
    assert (model.random_state, model.num_threads) == (7, 1)
    record = json.loads(rir(f"benchmark plays.csv {QUICK} --seed 7 --threads 1 --json"))
    assert record["results"][0]["params"].items() >= {"random_state": 7, "num_threads": 1}.items()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--set factors=2 --set factors=3", "factors is given twice"),
        ("--factors 2 --set factors=3", "factors is given twice"),
        ("--seed 2 --set random_state=3", "random_state is given twice"),
        ("--config twice.yaml", "repeats the key 'factors' on line 4"),
    ],
)
def test_a_setting_that_is_given_twice_is_refused(rir, flags, message):
    Path("twice.yaml").write_text("model: rir\nparams:\n  factors: 2\n  factors: 3")
    assert message in rir(f"fit plays.csv -o new {flags}", 1)


def test_test_pairs_that_can_not_be_judged_are_counted(rir, plays):
    plays[10:].to_csv("train.csv", index=False)
    pd.concat([plays[:17], plays[:2].assign(user="nobody")]).to_csv("test.csv", index=False)
    record = json.loads(rir("benchmark train.csv --test test.csv --models popularity --json"))
    assert record["left_out_of_test"] == {
        "unknown": 2,
        "also_in_training": 7,
        "cold_users": 1,
        "cold_items": 0,
    }
    assert "left out 7 test interactions that are also in training" in rir.messages


@pytest.mark.parametrize("name", ["-nike", "-5", "-", "--", "--all", "-n", "a=b", "@x"])
def test_any_id_can_be_passed(rir, plays, name):
    plays.replace({"user": {"001": name}, "item": {"i1": name}}).to_csv("plays.csv", index=False)
    rir("fit plays.csv -o model --factors 2")
    spaced = name not in ("--", "--all", "-n")
    for given in [f"={name}", f" {name}"][: 1 + spaced]:
        assert rir(f"recommend model --user{given} -n1").splitlines()[1].startswith(f"{name},1,")
        assert len(rir(f"similar model --item{given} --item i2 -n 1").splitlines()) == 3
        assert rir(f"explain model --user{given} --item{given}")

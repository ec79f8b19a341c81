"""`rir update`, and the rules on the command line."""

import argparse
import io
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from rir_plugin import Recommender
from rir_plugin.cli import main
from rir_plugin.cli import update as command
from support.logs import pairs


@pytest.fixture
def model(rir):
    Path("items.csv").write_text("item,brand,price,=x\ni1,a,1,=2\ni2,a,2,\ni3,b,3,\ni4,c,,\n")
    Path("day.csv").write_text("user,item,plays,time\nzoe,i1,2,99\n,i1,1,99\n")
    rir("fit plays.csv -o model --factors 4 --item-features items.csv")
    assert "items missing from the table: 86" in rir.messages


def listed(text):
    return pd.read_csv(io.StringIO(text)).filter(regex="item$").iloc[:, -1].sort_values().tolist()


@pytest.mark.parametrize(
    "command",
    [
        "recommend model --user 001 --include-seen",
        "recommend model --history i9",
        "similar model --item i9",
    ],
)
def test_rules_as_flags(model, rir, command):
    Path("out.txt").write_text("i2\nnothing\n")
    Path("none.txt").touch()
    Path("other.csv").write_text("item,brand\ni7,a\n")
    for flags, expected in {
        "--allow i1 -i0 --allow-file out.txt": ["i1", "i2"],
        "--allow-file none.txt": [],
        "--allow i1 i2 i3 --deny i3 --deny-file out.txt": ["i1"],
        "--where brand=a --where brand=c": ["i1", "i2", "i4"],
        "--where price>1 --where price<=3": ["i2", "i3"],
        '--where {"brand":"c","price":null}': ["i4"],
        "--where brand=a --item-features other.csv": ["i7"],
    }.items():
        assert listed(rir(f"{command} {flags}")) == expected
    assert len(listed(rir(f"{command} --where price>0 --cap brand=1"))) == 2
    for flags in (
        "--where brand",
        "--where brand!a",
        "--cap brand",
        "--where price=1 --where price>2",
    ):
        assert flags.split()[0] in rir(f"{command} {flags}", 1)


def test_columns_stay_text_in_a_spreadsheet(model, rir):
    text = rir("recommend model --user 001 --candidates i1 i4 --columns =x,price --spreadsheet")
    head, *rows = text.splitlines()
    assert head == "rank,item,score,'=x,price"
    assert sorted(row.split(",", 3)[3] for row in rows) == ["'=2,1", ","]


def test_the_fallback_and_the_best_users(model, rir):
    assert rir("recommend model --history ? i1 --fallback -n 1").endswith(",model\n")
    assert "skipped unknown items: 1" in rir.messages
    assert rir("recommend model --user ? --fallback -n 1").endswith(",best-sellers\n")
    assert len(rir("users model --item i1 i2 -n 3").splitlines()) == 7


@pytest.mark.filterwarnings("default")
def test_a_file_counts_once(model, rir):
    Path("copy.csv").write_bytes(Path("day.csv").read_bytes())
    assert "updated model" in rir("update model day.csv copy.csv")
    assert "rows without user: 1" in rir.messages
    saved = Path("model").read_bytes()
    for name in ("day.csv", "plays.csv"):
        assert "unchanged" in rir(f"update model {name}")
        assert f"{name} is in the model already" in rir.messages
    assert Path("model").read_bytes() == saved
    assert pairs(Recommender.load("model").interactions)["zoe", "i1"] == 2
    rir("update model --again day.csv")
    assert pairs(Recommender.load("model").interactions)["zoe", "i1"] == 4


def test_an_empty_table_of_new_items_does_not_stop_the_update(model, rir):
    Path("items.csv").write_text("item,brand\n")
    assert "updated model" in rir("update model day.csv --item-features items.csv")
    assert len(Recommender.load("model").item_features) == 4


def test_a_bad_file_leaves_the_model_as_it_was(model, rir):
    saved = Path("model").read_bytes()
    Path("bad.csv").write_text("user,item,plays\nzoe,i1,many\n")
    assert "bad.csv" in rir("update model day.csv bad.csv", 1)
    assert "--again does not apply" in rir("update model --forget-user 001 --again", 1)
    assert "give a FILE" in rir("update model", 1)
    assert Path("model").read_bytes() == saved


def test_the_table_is_replaced_and_a_user_forgotten(model, rir):
    Path("items.csv").write_text("item,brand\ni7,a\n")
    Path("day.csv").write_text("user,item\nzoe@example,i1\n")
    forgotten = "--forget-user zoe@example 001"
    rir(f"update model day.csv --item-features items.csv --replace-items {forgotten}")
    assert listed(rir("recommend model --history i9 --where brand=a")) == ["i7"]
    assert b"zoe@example" not in Path("model").read_bytes()
    assert "does not know the user '001'" in rir("recommend model --user 001", 1)


def test_updates_at_once_lose_nothing(model):
    def update(number):
        Path(f"{number}.csv").write_text(f"user,item\nnew{number},i1\n")
        command.run(parser.parse_args(["model", f"{number}.csv"], argparse.Namespace(given=set())))

    command.configure(parser := argparse.ArgumentParser())
    with ThreadPoolExecutor(6) as pool:  # each opens the file, so they lock as processes do
        list(pool.map(update, range(12)))
    assert len(Recommender.load("model").user_ids) == 132


def test_a_kill_while_writing_leaves_the_old_file_and_frees_the_turn(model):
    saved = Path("model").read_bytes()
    script = (
        "import os; from rir_plugin.cli import main; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "main(['update', 'model', 'day.csv'])"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert Path("model").read_bytes() == saved
    assert main(["update", "model", "day.csv"]) == 0
    assert "zoe" in Recommender.load("model").user_ids

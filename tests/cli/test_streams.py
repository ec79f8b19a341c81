"""Pipes, signals, and files that can't be written."""

import csv
import io
import os
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from rir_plugin import Recommender

COMMAND = [sys.executable, "-m", "rir_plugin.cli"]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_fit_is_done_though_nobody_reads_its_messages(rir, plays, closed_pipe):
    pd.concat([plays, plays]).to_csv("plays.csv")  # so that it has something to say
    fit = [*COMMAND, "fit", "plays.csv", "-o", "model"]
    assert subprocess.run(fit, stdout=closed_pipe, stderr=closed_pipe).returncode == 0
    assert len(Recommender.load("model").user_ids) == 120
    recommend = [*COMMAND, "recommend", "model", "--all"]
    cut_short = subprocess.run(recommend, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (cut_short.returncode, cut_short.stderr) == (141, b"")


def test_standard_output_is_written_as_a_stream(rir):
    saved = subprocess.run([*COMMAND, "fit", "plays.csv", "-o", "-"], capture_output=True).stdout
    Recommender.load(io.BytesIO(saved)).save("model")
    Path("log").write_text("earlier\n")
    with open("log", "a") as log:
        subprocess.run([*COMMAND, "export", "model", "-o", "/dev/stdout"], stdout=log, check=True)
    assert Path("log").read_text() == "earlier\n" + rir("export model")
    assert sorted(os.listdir()) == ["log", "model", "plays.csv"]


def test_sigterm_during_a_write_leaves_the_old_file_and_no_draft(rir, monkeypatch):
    Path("model").write_text("earlier")
    modes = []

    def stop(number):
        modes.extend(stat.S_IMODE(path.stat().st_mode) for path in Path().glob(".*"))
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(os, "fsync", stop)
    rir("fit plays.csv -o model --factors 2", 143)
    assert (modes, sorted(os.listdir())) == ([0o700], ["model", "plays.csv"])
    assert Path("model").read_text() == "earlier"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_save_keeps_the_mode_and_owner_and_respects_write_protection(rir):
    (path := Path("model")).touch(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 1234)
    before = path.stat()
    rir("fit plays.csv -o model --factors 2")
    after, saved = path.stat(), path.read_bytes()
    assert (after.st_mode, after.st_uid, after.st_gid) == (before.st_mode, *before[4:6])
    path.chmod(0o444)
    assert "write-protected" in rir("fit plays.csv -o model --factors 3", 1)
    assert path.read_bytes() == saved


@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("tune plays.csv --trials 1 -o", "rir_weight"),
        ("benchmark plays.csv --models rir --json", "ndcg@10"),
    ],
)
def test_a_failed_write_names_its_file_and_loses_no_result(rir, monkeypatch, command, result):
    def fill_the_disk(number):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_the_disk)
    assert "out.txt: No space left" in rir(f"{command} out.txt --factors 2", 1)
    assert result in rir.printed


@pytest.mark.parametrize("name", ["a\r=1+1", "a\n=1+1", "a\r\nb", 'a"b', "a;=1", "a\t=1"])
def test_an_id_comes_back_whole_from_every_format(rir, plays, name):
    plays.replace({"item": {"i1": name}}).to_parquet("plays.parquet")
    rir("fit plays.parquet -o model --factors 2")
    expected = Recommender.load("model").item_ids.tolist()
    assert name in expected
    for output, separator in (("out.csv", ","), ("out.tsv", "\t"), ("out.csv.gz", ",")):
        rir(f"export model -o {output}")
        assert pd.read_csv(output, sep=separator)["item"].tolist() == expected
    rows = csv.reader(io.StringIO(rir("export model --spreadsheet"), newline=""))
    assert [row[0] for row in rows][1:] == [f"'{item}" for item in expected]


FORMULAS = ["=1+1", "\uff1d1", "@SUM(1)", "-HYPERLINK(A1)", "+cmd|' /C calc'!A0", "+[1]a!A1"]
PLAIN = ["007", "-5", "-Ab3x", "@ana", "+49 30", "a=b", "f(x)", "-"]


def test_only_cells_that_would_run_are_guarded_and_they_are_counted(rir):
    ids = FORMULAS + PLAIN
    pd.DataFrame({"user": "ana", "item": ids}).to_parquet("log.parquet")
    pd.DataFrame({"item": ids, "=title": "=A1"}).to_parquet("items.parquet")
    rir("fit log.parquet --model rir --item-features items.parquet -o model --factors 2")
    listed = "recommend model --user ana --include-seen -n 20 --columns =title"
    header, *rows = csv.reader(io.StringIO(rir(listed)))
    assert {row[2] for row in rows} == {*(f"'{name}" for name in FORMULAS), *PLAIN}
    assert {header[-1], *(row[-1] for row in rows)} == {"'=title", "'=A1"}
    assert rir.messages.endswith(f": {len(FORMULAS) + len(ids) + 1}\n")
    rir(f"{listed} -o out.parquet")
    assert set(pd.read_parquet("out.parquet")["item"]) == set(ids) and not rir.messages

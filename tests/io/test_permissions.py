"""A file that we write is no more open than its sources, and no draft outlives its save."""

import os
import stat
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from rir_plugin import RIR, Recommender
from rir_plugin.io.atomic import write_text, writing

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def mode(name):
    return stat.S_IMODE(os.stat(name).st_mode)


def let_one_user_read(path, name=ACL):
    """As `setfacl -m u:1234:r` does to a file of mode 600, in Linux's own format."""
    entries = [(0x01, 6, -1), (0x02, 4, 1234), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    try:
        os.setxattr(
            path, name, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
        )
    except (OSError, AttributeError):
        pytest.skip("this file system has no ACLs")


@pytest.mark.parametrize(
    ("log", "table", "expected"),
    [(0o600, 0o644, 0o600), (0o644, 0o640, 0o640), (0o666, 0o644, 0o644), (0o400, 0o644, 0o600)],
)
def test_a_new_file_is_no_more_open_than_its_sources(rir, log, table, expected):
    Path("items.csv").write_text("item,brand\ni1,a\n")
    os.chmod("plays.csv", log)
    os.chmod("items.csv", table)
    rir("fit plays.csv --item-features items.csv --factors 2 -o model")
    rir("recommend model --all -o lists.csv")
    Recommender.load("model").save("copy")
    Recommender(RIR(2)).fit("plays.csv", False, item_features="items.csv").save("python")
    assert {mode(name) for name in ("model", "lists.csv", "copy", "python")} == {expected}


def test_what_comes_from_memory_is_private(rir, plays):
    recommender = Recommender(RIR(2)).fit("plays.csv", False)
    recommender.update(plays[:1].assign(user="zoe")).save("updated")
    recommender.fit(plays, False).save("fitted")
    recommender.model.save("bare.npz")
    assert {mode(name) for name in ("updated", "fitted", "bare.npz")} == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to any group")
def test_one_groups_rights_do_not_pass_to_another(rir):
    os.chmod("plays.csv", 0o640)
    os.chown("plays.csv", -1, 1234)
    rir("fit plays.csv --factors 2 -o model")
    assert mode("model") == 0o600


def test_acls_are_kept_and_open_no_new_file(rir):
    let_one_user_read("plays.csv")
    let_one_user_read(".", DEFAULT_ACL)
    rir("fit plays.csv --factors 2 -o model")
    assert mode("model") == 0o600 and ACL not in os.listxattr("model")
    rir("update model --refit")
    assert ACL not in os.listxattr("model")
    let_one_user_read("model")
    before = os.getxattr("model", ACL)
    rir("update model --refit")
    assert (os.getxattr("model", ACL), mode("model")) == (before, 0o640)


def test_a_save_removes_the_draft_of_a_killed_one_but_not_of_a_running_one(rir):
    rir("fit plays.csv --factors 2 -o model")
    script = (
        "import os; from rir_plugin.cli import main; os.fsync = lambda _: os.kill(os.getpid(), 9);"
        "main(['update', 'model', '--refit'])"
    )
    subprocess.run([sys.executable, "-c", script])
    (abandoned,) = Path().glob(".rir-*/draft")
    rir("update model --forget-user 007")
    assert not abandoned.parent.exists()
    with writing("running") as stream:
        stream.write(b"whole")
        write_text("other", "")
        assert len(list(Path().glob(".rir-*/draft"))) == 1
    assert Path("running").read_text() == "whole"

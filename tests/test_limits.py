"""Small inputs that would take gigabytes or hours are refused, under a cap on memory."""

import gzip
import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_matrix, save_npz

from rir_plugin import limits
from support.paths import ROOT

UNDER_A_CAP = """
import resource, sys
import rir_plugin.experiments.tuning, rir_plugin.recommender
from rir_plugin.cli import main
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
for command in sys.argv[1:]:
    assert main(command.split()) == 1
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_by_its_limit(rir):
    save_npz("wide.npz", csr_matrix(([1], ([0], [0])), (3, 50_000_000)))
    aliases = [f"- &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    Path("aliases.yaml").write_text("\n".join(["- &a0 x", *aliases]))
    sweep = dict.fromkeys(
        ("factors", "iterations", "rir_weight", "regularization"), tuple(range(100))
    )
    Path("sweep.yaml").write_text(json.dumps({"models": {"a": {"model": "rir"}}, "sweep": sweep}))
    endless = gzip.compress(b"a" * 10**7) * 200
    Path("line.csv.gz").write_bytes(endless)
    Path("line.jsonl.gz").write_bytes(endless)
    Path("late.csv.gz").write_bytes(gzip.compress(b"user,item\n" + b"a,b\n" * 999) + endless)
    rir("fit plays.csv -o junk --factors 2")
    np.save(array := io.BytesIO(), np.zeros(10**8, np.uint8))
    with zipfile.ZipFile("junk", "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("junk.npy", array.getvalue() + bytes(2 * 10**8))
    commands = [
        "fit wide.npz -o model",
        "fit plays.csv -o model --config aliases.yaml",
        "benchmark plays.csv --config sweep.yaml",
        "evaluate plays.csv --splits 1000000000",
        *(f"inspect {name}" for name in ("line.csv.gz", "line.jsonl.gz", "late.csv.gz")),
        "recommend junk --all",
    ]
    script = [sys.executable, "-c", UNDER_A_CAP, *commands]
    errors = subprocess.run(script, capture_output=True, text=True).stderr.splitlines()
    assert ["is past the limit" in error for error in errors] == [True] * len(commands), errors


def test_the_docs_state_every_limit():
    page = (ROOT / "docs/reference/limits.md").read_text("utf-8")
    stated = {name: value for name, value in vars(limits).items() if name.isupper()}
    assert [name for name, value in stated.items() if f"{value:,}" not in page] == []

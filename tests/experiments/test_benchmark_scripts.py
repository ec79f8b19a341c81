"""The quicker scripts behind the published figures still run. Their times are not judged."""

import re
import subprocess
import sys

import pytest

from support.paths import ROOT
from support.shop import grocer_log

# Each has a tiny job, and a text that only its last result has.
SCRIPTS = {
    "fit.py 2e4 --epochs 1": "| 2e4 |",
    "recommend.py 2e4": "| 2e4 |",
    "single.py 2e4": "recommend_one adds",
    "limits.py 2e4 --factors 64": "as fast as on one",
    "hybrid_speed.py 2e4 --peer-epochs 1 --parquet": "| generated | 20,000 |",
    "reading.py --rows 2000": "| pandas |",
    "files.py log.parquet": "| log |",
    "best_users.py log.parquet": "| log |",
    "records.py toys.parquet --plot records.svg": "| Toys | NDCG@10 |",
}


@pytest.mark.parametrize("command", SCRIPTS)
def test_a_script_prints_its_last_result(command, tmp_path):
    script, *arguments = command.split()
    for name in {"log.parquet", "toys.parquet"}.intersection(arguments):
        grocer_log(200, 900).to_parquet(tmp_path / name)
    line = [sys.executable, ROOT / "benchmarks" / script, *arguments, "--rounds=1"]
    result = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    assert SCRIPTS[command] in result.stdout
    assert not re.search(r"\b(nan|inf)x?\b", result.stdout)

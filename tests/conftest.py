import os
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, settings
from scipy.sparse import csr_matrix

import support.postgres
from rir_plugin import kernels, read_interactions
from rir_plugin.cli import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")
# A shell starts a background job with it ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(params=kernels.cpu.supported_levels())
def level(request, monkeypatch):
    """Runs a test on each instruction set that this machine has."""
    monkeypatch.setenv(kernels.LEVEL_VARIABLE, request.param)
    kernels.level.cache_clear()
    yield request.param
    kernels.level.cache_clear()


@pytest.fixture
def clustered():
    """120 users and 90 items in three groups of taste, with counts for values."""
    generator = np.random.default_rng(0)
    same_group = np.arange(120)[:, None] % 3 == np.arange(90) % 3
    chosen = generator.random((120, 90)) < np.where(same_group, 0.45, 0.02)
    return csr_matrix(chosen * generator.integers(1, 20, (120, 90)), dtype=np.float32)


@pytest.fixture
def plays(clustered):
    """`clustered` as a log. User 007 and item i7 are row and column 7."""
    entries = clustered.tocoo()
    users, items = [f"{row:03}" for row in entries.row], [f"i{col}" for col in entries.col]
    return pd.DataFrame({"user": users, "item": items, "plays": entries.data, "time": entries.col})


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, name="log.csv", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_interactions(tmp_path / name, **options)

    return write_and_read


@pytest.fixture
def rir(tmp_path, plays, monkeypatch, capsys):
    """Runs a command beside plays.csv, and gives its output or, if it is to fail, its error."""
    monkeypatch.chdir(tmp_path)
    plays.replace({"item": {"i0": "=1+1"}}).to_csv("plays.csv", index=False)

    def run(command, status=0):
        assert main(command.split()) == status
        output = capsys.readouterr()
        run.printed, run.messages = output
        return output.err if status else output.out

    return run


@pytest.fixture
def browser():
    if not (os.environ.get("CI") or shutil.which("chromedriver")):
        pytest.skip("Chromium and its chromedriver are not installed")
    webdriver = pytest.importorskip("selenium.webdriver")
    options = webdriver.ChromeOptions()
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture(scope="session")
def postgres():
    if not (os.environ.get("CI") or support.postgres.programs()):
        pytest.skip("PostgreSQL is not installed")
    pytest.importorskip("psycopg", reason="the extra [postgres] is not installed")
    with support.postgres.running() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path):
    """The URL of an empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/shop.db"
    return request.getfixturevalue("postgres").new_database()

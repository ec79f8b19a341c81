"""A real Spark on loopback, for the tests of the Spark adapter."""

import contextlib
import os
import shutil
import signal
import sys

import numpy as np
import pytest

from .paths import ROOT


@contextlib.contextmanager
def running(master, folder, **settings):
    java = os.path.join(os.environ["JAVA_HOME"], "bin") if "JAVA_HOME" in os.environ else None
    missing = None if shutil.which("java", path=java) else "Spark needs Java 17 or 21"
    try:
        from pyspark.sql import SparkSession
    except ImportError:
        missing = "the extra [spark] is not installed"
    if missing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)
    environment = {
        "PYSPARK_PYTHON": sys.executable,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_HOSTNAME": "localhost",
    }
    settings |= {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # these jobs are all short
        "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.python.daemon.module": "support.pyspark_quick_daemon",
        "spark.executorEnv.PYTHONPATH": str(ROOT / "tests"),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.sql.execution.arrow.pyspark.enabled": True,
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        interrupt = signal.getsignal(signal.SIGINT)
        with SparkSession.builder.master(master).config(map=settings).getOrCreate() as session:
            signal.signal(signal.SIGINT, interrupt)  # Spark's handler would outlive its session
            session.sparkContext.setLogLevel("ERROR")
            yield session


def factors(model):
    """The users' and the items', in the order of their ids."""
    frames = (model.userFactors, model.itemFactors)
    return [np.array([row.features for row in sorted(frame.collect())]) for frame in frames]


def listed(frame):
    return {row[0]: [tuple(pair) for pair in row[1]] for row in frame.collect()}

"""With executors in processes of their own."""

import os
import signal
import subprocess
import threading

import pytest
from numpy.testing import assert_array_equal

from support import spark_session


@pytest.fixture
def spark(tmp_path):
    with spark_session.running("local-cluster[2,1,1024]", tmp_path) as session:
        yield session


def an_executor(spark):
    """The process id of one of this session's executors: a worker's daemon's parent."""

    def grandparent(_):
        return int(subprocess.check_output(["ps", "-o", "ppid=", "-p", str(os.getppid())]))

    return spark.sparkContext.parallelize([0], 1).map(grandparent).collect()[0]


def test_a_fit_outlives_an_executor_with_the_same_bits(spark, plays, tmp_path, monkeypatch):
    from rir_plugin.adapters.spark import SparkRIR, training

    frame = spark.createDataFrame(plays).coalesce(2)
    rir = SparkRIR(rank=4, maxIter=3, checkpointInterval=1, ratingCol="plays", confidence="log")
    rir.setNumBlocks(2)
    with pytest.warns(UserWarning, match="setCheckpointDir"):
        undisturbed = rir.fit(frame)
    expected = spark_session.factors(undisturbed)

    moments, killed, lineages = training._summed_moments, [], []

    def with_a_kill(factors):
        if len(lineages) == 5:
            killed.append(an_executor(spark))
            threading.Timer(0.05, os.kill, (killed[0], signal.SIGKILL)).start()
        lineages.append(factors.toDebugString().count(b"\n"))
        return moments(factors)

    monkeypatch.setattr(training, "_summed_moments", with_a_kill)
    spark.sparkContext.setCheckpointDir(str(tmp_path / "checkpoints"))
    survivor = rir.fit(frame)

    with pytest.raises(ProcessLookupError):
        os.kill(killed[0], 0)
    # The first model had no checkpoints, so what it lost is rebuilt from the data.
    for model in (survivor, undisturbed):
        for found, wanted in zip(spark_session.factors(model), expected, strict=True):
            assert_array_equal(found, wanted)
    assert lineages[5] == lineages[3]
    assert len(list(tmp_path.glob("checkpoints/*/rdd-*"))) == 2  # the model's two tables

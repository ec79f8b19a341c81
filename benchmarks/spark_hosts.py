"""SparkHybridRIR on a standalone cluster of three network namespaces, by docs/spark.md's recipe.

One fit runs in peace. During a second, a worker is killed and the other's link is cut. Both must
give the same bits. The workers see Spark, the system's Python and one shared folder, but no Python
environment. It needs root and iproute2.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyspark
from common import print_header, print_row

from rir_plugin.experiments.synthetic import short_histories

CLONE = Path(__file__).resolve().parent.parent
HOSTS = [f"rir-{name}-{os.getpid()}" for name in ("master", "a", "b")]
MASTER, SECONDS_CUT = "spark://10.29.0.1:7077", 40
# So that the cut outlasts the timeout, and Spark gives the executor up.
DEFAULTS = """spark.network.timeout 20s
spark.network.timeoutInterval 5s
spark.executor.heartbeatInterval 3s
spark.executor.memory 2g
"""
TRAIN = """
import hashlib, os
import numpy as np
from pyspark.sql import SparkSession
from rir_plugin.adapters.spark import SparkHybridRIR

spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setCheckpointDir(os.environ["SHARED"] + "/checkpoints")
events = spark.read.parquet(os.environ["SHARED"] + "/events.parquet")
for _ in range(2):
    print("> fitting", flush=True)
    model = SparkHybridRIR(sampleEvents=100_000).setNumBlocks(4).fit(events)
    print("> fitted", flush=True)
    state = model.to_local().model.state_dict()
    parts = [part.tobytes() for _, part in sorted(state.items()) if isinstance(part, np.ndarray)]
    lists = sorted(model.recommendForAllUsers(10).collect())
    print(">", hashlib.sha256(b"".join(parts) + str(lists).encode()).hexdigest()[:16], flush=True)
"""


def ip(namespace: str, command: str) -> None:
    subprocess.run(["ip", "-n", namespace, *command.split()], check=True)


def add_network(stack: contextlib.ExitStack) -> None:
    for name in HOSTS:
        subprocess.run(["ip", "netns", "add", name], check=True)
        stack.callback(subprocess.run, ["ip", "netns", "delete", name])
        ip(name, "link set lo up")
    ip(HOSTS[0], "link add out type bridge")
    for number, name in enumerate(HOSTS):
        if number:
            ip(HOSTS[0], f"link add to{number} type veth peer name out netns {name}")
            ip(HOSTS[0], f"link set to{number} master out up")
        ip(name, f"address add 10.29.0.{number + 1}/24 dev out")
        ip(name, "link set out up")


class Cluster:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder, self.stack = folder, stack

    def start(self, host: int, command: str, log: str) -> subprocess.Popen:
        """Runs a command, whose every process ends with it."""
        spark, address = self.folder / "spark", f"10.29.0.{host + 1}"
        environment = {
            "PATH": f"{spark}/bin:{Path(str(shutil.which('java'))).parent}:/usr/bin:/bin",
            **dict.fromkeys(("SPARK_LOCAL_IP", "SPARK_LOCAL_HOSTNAME"), address),
            **{"SPARK_HOME": str(spark), "MASTER": MASTER, "SHARED": f"{self.folder}/shared"},
        }
        for hidden in (CLONE, sys.prefix, self.folder / "driver") if host else ():
            command = f"mount -t tmpfs none '{hidden}' && {command}"
        apart = "unshare", "--mount-proc", "--pid", "--fork", "--kill-child"
        process = subprocess.Popen(
            [str(shutil.which("ip")), "netns", "exec", HOSTS[host], *apart, "sh", "-c", command],
            cwd=self.folder / ("spark" if host else "driver"),
            env=environment,
            stdout=subprocess.PIPE,
            stderr=self.stack.enter_context((self.folder / log).open("a")),
            text=True,
        )
        self.stack.callback(process.kill)
        return process

    def worker(self, host: int) -> subprocess.Popen:
        flags = f"--cores 1 --memory 2g --work-dir {self.folder}/work{host} {MASTER}"
        return self.start(
            host, f"spark-class org.apache.spark.deploy.worker.Worker {flags}", "hosts"
        )


def trial(cluster: Cluster, submit: str) -> None:
    cluster.start(0, "spark-class org.apache.spark.deploy.master.Master -h 10.29.0.1", "hosts")
    doomed, _ = cluster.worker(1), cluster.worker(2)
    time.sleep(3)
    if doomed.poll() is not None:
        sys.exit((cluster.folder / "hosts").read_text())
    lines = cluster.start(0, f"timeout 560 env {submit}", "driver.log").stdout or ()
    said, results = (line[2:].strip() for line in lines if line.startswith("> ")), []

    def heard() -> str:
        if not (words := next(said, None)):
            sys.exit((cluster.folder / "driver.log").read_text()[-6000:])
        return words

    def registered() -> int:
        return (cluster.folder / "driver.log").read_text().count("Registered executor")

    print_header("Fit", "Seconds", "Executors lost", "Digest of the model and its lists")
    for name in ("In peace", "With a kill and a cut"):
        heard()
        started = time.monotonic()
        if results:
            time.sleep(results[0][0] / 5)
            doomed.kill()
            cluster.worker(1)
            while registered() < 3 and time.monotonic() < started + 120:
                time.sleep(0.2)
            ip(HOSTS[0], "link set to2 down")  # at the far end, so that the packets vanish
            time.sleep(SECONDS_CUT)
            ip(HOSTS[0], "link set to2 up")
        heard()
        results.append((time.monotonic() - started, heard()))
        lost = len(
            {*re.findall(r"Lost executor (\d+)", (cluster.folder / "driver.log").read_text())}
        )
        print_row(name, f"{results[-1][0]:.0f}", lost, results[-1][1])
    if results[0][1] != results[1][1] or lost < 2:
        sys.exit("it failed: the results must be the same, and both executors lost")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--built", type=Path, help="a folder in which the recipe has built env")
    built = arguments.parse_args().built
    recipe = re.findall(r"```console\n(.*?)```", (CLONE / "docs/spark.md").read_text("utf-8"), re.S)
    *building, submit = recipe[0].replace("\\\n", "").splitlines()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        add_network(stack)
        shutil.copytree(Path(pyspark.__file__).parent, folder / "spark")
        for name in ("driver", "shared", "spark/conf"):
            (folder / name).mkdir(exist_ok=True)
        (folder / "spark/conf/spark-defaults.conf").write_text(DEFAULTS)
        (folder / "driver/train.py").write_text(TRAIN)
        log = short_histories(400_000)
        log.assign(order_id=log["time"] // 3600).to_parquet(folder / "shared/events.parquet")
        if built:
            shutil.copytree(built, folder / "driver", symlinks=True, dirs_exist_ok=True)
        else:
            script, environment = " && ".join(building), os.environ | {"CLONE": str(CLONE)}
            quietly = {"check": True, "stdout": subprocess.DEVNULL}
            subprocess.run(script, shell=True, cwd=folder / "driver", env=environment, **quietly)
        trial(Cluster(folder, stack), submit)


if __name__ == "__main__":
    main()

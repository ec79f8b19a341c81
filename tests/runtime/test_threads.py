"""Fits from any thread and any child, and the cores that they take."""

import signal
import subprocess
import sys
import threading
import time

import pytest

from rir_plugin.runtime import resources
from rir_plugin.runtime.threads import interruptible, run, thread_count

SETUP = """
import atexit, faulthandler, os, signal, threading, time, scipy.sparse
from rir_plugin import RIR, DiscreteRIR, Recommender
faulthandler.dump_traceback_later(120, exit=True)
matrix = scipy.sparse.random(1500, 300, 0.1, "csr", random_state=0)
shared = Recommender(RIR(8, iterations=1, num_threads=2)).fit(matrix, False)

def work():
    for model in (RIR(8, iterations=1, num_threads=2), DiscreteRIR(8, iterations=1, num_threads=2)):
        model.fit(matrix)
        model.recommend(range(1500), matrix)
    shared.update(matrix[:2]).recommend(1)
"""


def output_of(script):
    done = subprocess.run([sys.executable, "-c", SETUP + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.split()


def test_children_forked_while_another_thread_fits_can_fit():
    script = """
def keep_working():
    while True:
        work()
threading.Thread(target=keep_working, daemon=True).start()
for _ in range(25):
    time.sleep(0.003)
    if not (child := os.fork()):
        signal.alarm(30)
        work()
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
os._exit(0)
"""
    assert output_of(script) == ["0"] * 25


def test_fits_work_after_the_main_thread_has_ended_and_at_exit():
    script = """
atexit.register(lambda: work() or print("exit"))
threading.Thread(target=lambda: threading.main_thread().join() or work() or print("late")).start()
"""
    assert output_of(script) == ["late", "exit"]


def test_an_interrupted_caller_does_not_wait_for_a_long_call_and_the_rest_is_dropped():
    release, ended, done = threading.Event(), threading.Event(), []

    def long_call(job):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        done.append(release.wait(30))

    def task():
        try:
            time.sleep(0.05)  # for the caller to be waiting
            run(long_call, range(5), 1)
        finally:
            ended.set()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.siginterrupt(signal.SIGINT, False)  # as an import of Polars leaves it
    with pytest.raises(KeyboardInterrupt):
        interruptible(task)
    release.set()
    assert ended.wait(30) and done == [True]


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"cpu.max": "150000 100000", "memory.max": "4096"}),
        (
            "0::/slurm/job/step",
            {
                "slurm/job/cpu.max": "150000 100000",
                "slurm/job/step/cpu.max": "max 100000",
                "slurm/memory.max": "4096",
                "slurm/job/memory.max": "8192",
            },
        ),
        (
            "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a",
            {
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "100000",
                "cpu/docker/a/cpu.cfs_quota_us": "150000",
                "cpu/docker/a/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "4096",
            },
        ),
    ],
)
def test_the_tightest_limit_of_any_control_group_above_counts(tmp_path, groups, files):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (resources.core_quota(tmp_path), resources.memory_limit(tmp_path)) == (1.5, 4096)


def test_omp_num_threads_bounds_the_default_only(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1,4")
    assert (thread_count(), thread_count(3)) == (1, 3)


def test_a_child_can_use_a_cached_property_that_another_thread_was_working_out():
    script = """
from rir_plugin.runtime.locks import cached_property
begun = threading.Event()
class Slow:
    def __init__(self, seconds):
        self.seconds = seconds
    @cached_property
    def value(self):
        begun.set()
        time.sleep(self.seconds)
        return object()
threading.Thread(target=lambda: Slow(60).value, daemon=True).start()
begun.wait()
if not (child := os.fork()):
    signal.alarm(10)
    quick = Slow(0)
    os._exit(quick.value is not quick.value)
print(os.waitpid(child, 0)[1])
"""
    assert output_of(script) == ["0"]

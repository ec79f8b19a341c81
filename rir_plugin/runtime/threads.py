"""Runs kernels on Python threads. With no OpenMP runtime of ours, none can clash with torch's."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.linalg  # noqa: F401  (loads its BLAS before the controller below looks for libraries)
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

from .resources import usable_cores

Job = TypeVar("Job")
Result = TypeVar("Result")

_MOST_THREADS = 1024
_default: ContextVar[int] = ContextVar("default", default=0)


def thread_count(requested: int = 0) -> int:
    """`requested`, or for 0 the cores that this process may use."""
    return min(requested or _default.get() or usable_cores(), _MOST_THREADS)


@contextlib.contextmanager
def default_threads(count: int) -> Iterator[None]:
    """Sets the number of threads that 0 stands for, in this thread."""
    token = _default.set(count)
    try:
        yield
    finally:
        _default.reset(token)


class _Helper:
    """A daemon thread. Those of concurrent.futures refuse work once the main thread has ended."""

    idle: ClassVar[list["_Helper"]] = []

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Callable[[], object], bool]] = queue.SimpleQueue()
        self._errors: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()
        threading.Thread(target=self._serve, name="rir", daemon=True).start()

    @classmethod
    def given(cls, task: Callable[[], object], awaited: bool = True) -> "_Helper | None":
        """A helper that has started the task, or None if no thread starts, as at exit."""
        try:
            helper = cls.idle.pop()
        except IndexError:
            try:
                helper = cls()
            except RuntimeError:
                return None
        helper._tasks.put((task, awaited))
        return helper

    def wait(self) -> BaseException | None:
        while True:
            # Polars and its like make system calls restart, so Ctrl-C would not end a plain wait.
            with contextlib.suppress(queue.Empty):
                error = self._errors.get(timeout=0.05)
                self.idle.append(self)
                return error

    def _serve(self) -> None:
        while True:
            self._do(*self._tasks.get())

    def _do(self, task: Callable[[], object], awaited: bool) -> None:
        failure = None
        try:
            task()
        except BaseException as error:
            failure = error
        if awaited:
            self._errors.put(failure)
        else:
            self.idle.append(self)


def send(task: Callable[[], object]) -> bool:
    """Starts a task that can't fail, and that nobody waits for. False if no thread starts."""
    return _Helper.given(task, awaited=False) is not None


os.register_at_fork(after_in_child=_Helper.idle.clear)
_abandoned: ContextVar[Sequence[bool]] = ContextVar("abandoned", default=())


def run(task: Callable[[Job], Result], jobs: Sequence[Job], threads: int) -> list[Result]:
    """Maps `task` over `jobs`. The caller works too, so Ctrl-C takes effect after one job."""
    if len(jobs) == 1 and not _abandoned.get():
        return [task(jobs[0])]
    results: list[Any] = [None] * len(jobs)
    pending, abandoned = list(range(len(jobs)))[::-1], _abandoned.get()

    def work() -> None:
        try:
            while not abandoned:
                try:
                    number = pending.pop()
                except IndexError:
                    return
                results[number] = task(jobs[number])
            raise KeyboardInterrupt
        finally:
            pending.clear()

    helpers = [
        _Helper.given(partial(copy_context().run, work)) for _ in range(min(threads, len(jobs)) - 1)
    ]
    try:
        work()
    finally:
        errors = [helper.wait() for helper in helpers if helper]
    for error in filter(None, errors):
        raise error
    return results


def interruptible(task: Callable[[], Result]) -> Result:
    """Runs a task whose single calls take seconds, so that Ctrl-C returns at once.

    The task is then left to a helper thread, and ends after one more call.
    """
    results: list[Result] = []
    abandoned: list[bool] = []

    def work() -> None:
        _abandoned.set(abandoned)
        results.append(task())

    helper = _Helper.given(partial(copy_context().run, work))
    if helper is None:
        return task()
    try:
        error = helper.wait()
    except BaseException:
        abandoned.append(True)
        raise
    if error:
        raise error
    return results[0]


def even_blocks(count: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def row_blocks(indptr: NDArray[np.int64], threads: int) -> list[slice]:
    """Consecutive rows in blocks that shrink towards the end, so that threads finish together."""
    rows = len(indptr) - 1
    if rows <= 1:
        return even_blocks(rows, 1)
    row_cost, smallest, largest = 8, 16_384, 1 << 19  # in entries
    work_before = indptr + np.arange(0, row_cost * len(indptr), row_cost)
    marks, total = [work_before.item(0)], work_before.item(rows)
    while marks[-1] < total:
        marks.append(marks[-1] + min(max((total - marks[-1]) // (2 * threads), smallest), largest))
    edges = list(dict.fromkeys(work_before[:-1].searchsorted(marks).tolist()))
    return list(map(slice, edges, edges[1:]))


class _SingleThreadedBlas:
    """A context that keeps BLAS to one thread, since its spinning ones take our cores.

    Many threads may enter it at once.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users: list[int] = []  # their threads
        self._restoring = contextlib.ExitStack()
        self._libraries: list[Any] | None = None
        os.register_at_fork(
            before=lambda: self._lock.acquire(),
            after_in_parent=lambda: self._lock.release(),
            after_in_child=self._forget_other_threads,
        )

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._libraries is None:
                self._libraries = ThreadpoolController().select(user_api="blas").lib_controllers
            if not self._users:
                # threadpoolctl's `limit` would take as long as the factorisation that follows.
                for library in self._libraries:
                    self._restoring.callback(library.set_num_threads, library.num_threads)
                    library.set_num_threads(1)
            self._users.append(threading.get_ident())
        try:
            yield
        finally:
            with self._lock:
                self._users.remove(threading.get_ident())
                if not self._users:
                    self._restoring.close()

    def _forget_other_threads(self) -> None:
        self._lock = threading.RLock()
        self._users = [thread for thread in self._users if thread == threading.get_ident()]


single_threaded_blas = _SingleThreadedBlas()

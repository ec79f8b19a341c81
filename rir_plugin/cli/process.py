"""How a command meets its process: signals, closed pipes, warnings and threads."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import IO, Any


class Stopped(BaseException):
    """A KeyboardInterrupt for the signals that schedulers and closing terminals send."""

    def __init__(self, number: int) -> None:
        self.number = number


class _Messages:
    """Standard error. If nobody can read it, the work still goes on."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError:
            discard(self._stream)
        return len(text)


def discard(stream: IO[str]) -> None:
    """Points a broken stream at nothing, or Python would flush it at exit and change the status."""
    with open(os.devnull, "wb") as null:
        os.dup2(null.fileno(), stream.fileno())


@contextlib.contextmanager
def as_command(name: str) -> Iterator[None]:
    """Sets up streams, warnings and signals, and restores them: a program may call `main`."""

    def stop(number: int, _: object) -> None:
        raise Stopped(number)

    def show(message: object, *_: object) -> None:
        print(f"{name}: warning: {' '.join(str(message).split())}", file=sys.stderr)

    with contextlib.ExitStack() as stack:
        messages: Any = _Messages(sys.stderr or stack.enter_context(open(os.devnull, "w")))
        stack.enter_context(contextlib.redirect_stderr(messages))
        if sys.stdout is None:  # it was closed, so writing must fail and reach no later file
            unwritable = stack.enter_context(open(os.devnull))
            stack.enter_context(contextlib.redirect_stdout(unwritable))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings(
            "ignore", "(OpenBLAS|Intel MKL BLAS) is"
        )  # our fits set its threads
        warnings.showwarning = show  # type: ignore[assignment]
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
                    stack.callback(signal.signal, number, signal.signal(number, stop))
        yield


@contextlib.contextmanager
def on_threads(requested: int | None) -> Iterator[None]:
    """Bounds reading and scoring too, which have no setting of their own."""
    import pyarrow as pa
    from threadpoolctl import threadpool_limits

    from ..runtime.threads import default_threads, thread_count

    with contextlib.ExitStack() as stack:
        if requested:
            stack.enter_context(default_threads(requested))
            stack.enter_context(threadpool_limits(thread_count(), "blas"))
        stack.callback(pa.set_cpu_count, pa.cpu_count())
        pa.set_cpu_count(thread_count())
        yield


def report(line: str, output: str | None) -> None:
    """Prints a remark on work that is done, but never into the command's own output."""
    from ..io.atomic import descriptor_of

    if output and descriptor_of(output) == 1:
        print(line, file=sys.stderr)
    else:
        with contextlib.suppress(OSError):
            _Messages(sys.stdout).write(line + "\n")

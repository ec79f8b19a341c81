"""The progress bar of fits and of long commands."""

from tqdm.auto import tqdm

from .locks import Lock


class ProgressBar(tqdm):
    """A progress bar that is safe across a fork, and leaves nothing behind at a signal."""

    monitor_interval = 0  # no thread of its own


# tqdm's own lock would stay locked in the child of a fork, and is a named semaphore on Python 3.14.
ProgressBar.set_lock(Lock())

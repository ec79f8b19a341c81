"""A lock that survives a fork and a pickle, both of which leave its holder behind."""

import os
import threading
import weakref

_ALL: "weakref.WeakSet[Lock]" = weakref.WeakSet()


class Lock:
    """Re-entrant."""

    def __init__(self) -> None:
        self._renew()
        _ALL.add(self)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Lock, ()

    def __enter__(self) -> None:
        self._lock.acquire()

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    acquire, release = __enter__, __exit__

    def _renew(self) -> None:
        self._lock = threading.RLock()


def _renew_all() -> None:
    for lock in _ALL:
        lock._renew()


os.register_at_fork(after_in_child=_renew_all)

"""Locks that survive a fork and a pickle, both of which leave their holder behind."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")
_ALL: "weakref.WeakSet[Lock]" = weakref.WeakSet()


class Lock:
    """A re-entrant lock that the child of a fork finds open."""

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


class cached_property(Generic[Value]):
    """A cached property. Before Python 3.12, that of functools can deadlock after a fork."""

    def __init__(self, find: Callable[[Any], Value]) -> None:
        self._find, self.__doc__ = find, find.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> Value:
        if instance is None:
            return self  # type: ignore[return-value]
        return vars(instance).setdefault(self._find.__name__, self._find(instance))


def _renew_all() -> None:
    for lock in _ALL:
        lock._renew()


os.register_at_fork(after_in_child=_renew_all)

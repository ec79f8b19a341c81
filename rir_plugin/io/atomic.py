"""Writes a file whole or not at all, and a stream as a stream."""

import contextlib
import fcntl
import io
import os
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

File = str | os.PathLike[str] | IO[bytes]


class _Forward(io.RawIOBase):
    """Hides `seek`: in a file that is open for appending, a zip's writer would trust it."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._stream.write(data)
        return memoryview(data).nbytes


def descriptor_of(path: str | os.PathLike[str]) -> int | None:
    """The open file that a name such as /dev/stdout or /dev/fd/3 stands for."""
    name = Path(path).absolute()
    for _ in range(40):
        if name.name.isdecimal() and name.parent.resolve() == Path("/dev/fd").resolve():
            return int(name.name)
        if not name.is_symlink():
            break
        name = name.parent / name.readlink()
    return None


def is_stream(file: File) -> bool:
    if not isinstance(file, str | os.PathLike):
        return True
    path = Path(file)
    return descriptor_of(path) is not None or path.is_fifo() or path.is_char_device()


@contextlib.contextmanager
def writing(file: File) -> Iterator[IO[bytes]]:
    """What is written takes the place of a file, with its mode and owner, if the block succeeds."""
    if not isinstance(file, str | os.PathLike):
        with io.BufferedWriter(_Forward(file)) as stream:
            yield stream
        return
    target = check_writable(file)
    try:
        if is_stream(file):
            number = descriptor_of(file)
            with (
                open(file if number is None else os.dup(number), "wb") as raw,
                writing(raw) as stream,
            ):
                yield stream
        else:
            yield from _replacing(target)
    except OSError as error:
        if error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(file)) from None
        raise OSError(f"can't write {file}: {error}") from None


def _replacing(target: Path) -> Iterator[IO[bytes]]:
    # In a folder of its own, which others can't read even if a kill leaves it behind.
    with tempfile.TemporaryDirectory(prefix=".rir-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        with open(draft, "wb") as stream:
            like = (target if target.exists() else draft).stat()
            draft.chmod(0o600)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        with contextlib.suppress(PermissionError):  # a group that we are not in
            os.chown(draft, like.st_uid, like.st_gid)
        draft.chmod(stat.S_IMODE(like.st_mode))
        os.replace(draft, target)


@contextlib.contextmanager
def taking_turns(path: str | os.PathLike[str]) -> Iterator[None]:
    """With the other processes that replace this file. A kill frees the turn."""
    while not is_stream(path) and Path(path).is_file():
        with open(path, "r+b") as held:  # NFS locks only what is open for writing
            fcntl.flock(held, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(held.fileno()), os.stat(path)):  # not replaced meanwhile
                yield
                return
    yield


def write_text(file: File, text: str) -> None:
    with writing(file) as stream:
        stream.write(text.encode())


def check_writable(path: str | os.PathLike[str], reread: bool = False) -> Path:
    """Lets long work fail before it starts. Returns the path with links followed."""
    target = Path(path).resolve()
    if is_stream(path) and not reread:
        return target
    if not target.parent.is_dir():
        raise FileNotFoundError(f"can't write {path}: the folder {target.parent} does not exist")
    if is_stream(path) or (target.exists() and not target.is_file()):
        raise OSError(f"can't write {path}: it is a folder or a stream, not a file")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"can't write {path}: the folder {target.parent} is read-only")
    if target.exists():
        facts = target.stat()
        if not facts.st_mode & 0o222 or not os.access(target, os.W_OK):
            raise PermissionError(f"can't write {path}: it is write-protected")
        if os.geteuid() not in (0, facts.st_uid):
            raise PermissionError(f"can't replace {path} and keep its owner, who is another user")
    return target

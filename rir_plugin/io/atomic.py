"""Writes a file whole or not at all, and a stream as a stream."""

import contextlib
import fcntl
import io
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from .addresses import file_behind
from .permissions import PRIVATE, Access, copy_permissions, limit

File = str | os.PathLike[str] | IO[bytes]
_DRAFT_FOLDER, _DRAFT = ".rir-", "draft"


class _Forward(io.RawIOBase):
    """A stream without `seek`, which a zip's writer would trust in a file open for appending."""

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
def writing(file: File, access: Access = PRIVATE) -> Iterator[IO[bytes]]:
    """Opens a draft that replaces the file, with its permissions, if the block succeeds.

    A new file is no more open than `access`.
    """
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
            yield from _replacing(target, access)
    except OSError as error:
        if error.errno:
            raise OSError(error.errno, error.strerror, os.fspath(file)) from None
        raise OSError(f"can't write {file}: {error}") from None


def _replacing(target: Path, access: Access) -> Iterator[IO[bytes]]:
    _remove_abandoned_drafts(target.parent)
    with _locked_draft(target.parent) as (draft, stream):
        usual_mode = draft.stat().st_mode
        draft.chmod(0o600)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        if target.exists():
            copy_permissions(target, draft)
        else:
            limit(draft, usual_mode, access)
        os.replace(draft, target)
    # Or a power cut could bring the old file back, after a journal has been pruned for the new one.
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
        stack.callback(os.close, folder := os.open(target.parent, os.O_RDONLY))
        os.fsync(folder)


@contextlib.contextmanager
def _locked_draft(parent: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    """Opens a draft in a folder that others can't read, even if a kill leaves it behind."""
    while True:
        with (
            tempfile.TemporaryDirectory(prefix=_DRAFT_FOLDER, dir=parent) as folder,
            open(draft := Path(folder, _DRAFT), "wb") as stream,
        ):
            with contextlib.suppress(OSError):  # with no locks, nobody can take it away either
                fcntl.flock(stream, fcntl.LOCK_EX)
            if draft.exists():  # or another save took it for abandoned, just before the lock
                yield draft, stream
                return


def _remove_abandoned_drafts(parent: Path) -> None:
    """Deletes the drafts of killed saves, which may hold people forgotten since.

    A running save has a lock on its draft.
    """
    for draft in parent.glob(f"{_DRAFT_FOLDER}*/{_DRAFT}"):
        if draft.parent.is_symlink():
            continue
        with contextlib.suppress(OSError), open(draft, "r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink()
            draft.parent.rmdir()


@contextlib.contextmanager
def taking_turns(path: str | os.PathLike[str]) -> Iterator[None]:
    """Holds a lock against the other processes that replace this file. A kill frees it."""
    while not is_stream(path) and Path(path).is_file():
        with open(path, "r+b") as held:  # NFS locks only what is open for writing
            fcntl.flock(held, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(held.fileno()), os.stat(path)):  # not replaced meanwhile
                yield
                return
    yield


def write_text(file: File, text: str, access: Access = PRIVATE) -> None:
    with writing(file, access) as stream:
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


def check_outputs(outputs: list[Any], inputs: list[Any]) -> None:
    """Refuses a path that can't be written, or is also read. None stands for no path."""
    taken = {path.resolve() for path in map(file_behind, inputs) if path}
    for path in filter(None, outputs):
        if check_writable(path) in taken:
            raise ValueError(f"{path} is named twice, and writing it would destroy the other use")
        if not is_stream(path):
            taken.add(Path(path).resolve())


def signature_of(path: str) -> tuple[int, ...] | None:
    """What changes whenever a file is written or replaced; None while it is missing."""
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns

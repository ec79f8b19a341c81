"""Writes a file whole or not at all."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` if the block succeeds."""
    target = check_writable(path)
    draft = target.with_name(f".{uuid.uuid4().hex[:12]}{target.suffix}")
    try:
        yield draft
        with open(draft, "rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Lets long work fail before it starts. Returns the path with links followed."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"can't write {path}: the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise OSError(f"can't write {path}: it is a folder or a device, not a file")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"can't write {path}: the folder {target.parent} is read-only")
    return target

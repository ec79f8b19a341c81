"""A file's bytes, out of whatever compression its name says."""

import bz2
import contextlib
import copy
import gzip
import hashlib
import io
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from .. import limits
from ..runtime.memory import require_memory
from .addresses import database_of

_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".gzip": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(str(path), compression="zstd"),
    ".lz4": lambda path: pa.input_stream(str(path), compression="lz4"),
}
_DEFLATE64 = 9  # with which Windows packs large files
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_TARS = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz")


@dataclass(frozen=True)
class Contents:
    """The bytes of a file, which may be compressed or inside an archive."""

    suffix: str  # in lower case, of what is inside
    open: Callable[[], contextlib.AbstractContextManager[IO[bytes]]]

    @classmethod
    def from_path(cls, path: Path) -> "Contents":
        name = Path(path.name.lower())
        if name.name.endswith(_TARS):
            with tarfile.open(path) as tar:
                member = _only(entry.name for entry in tar if entry.isfile())
            return cls(Path(member.lower()).suffix, partial(_in_tar, path, member))
        if name.suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                member = _only(entry.filename for entry in archive.infolist() if not entry.is_dir())
                entry = archive.getinfo(member)
                if entry.flag_bits & 1:
                    raise ValueError("it is encrypted; unpack it first")
                if entry.compress_type == _DEFLATE64:
                    data = _inflated(archive, entry)
                    return cls(Path(member.lower()).suffix, partial(io.BytesIO, data))
                if entry.compress_type not in _ZIP_METHODS:
                    raise ValueError("it is packed by a rare method; unpack it first")
            return cls(Path(member.lower()).suffix, partial(_in_zip, path, member))
        if name.suffix in _OPENERS:
            return cls(Path(name.stem).suffix, partial(_OPENERS[name.suffix], path))
        return cls(name.suffix, lambda: path.open("rb"))

    @classmethod
    def holding(cls, data: bytes) -> "Contents":
        return cls("", partial(io.BytesIO, data))

    @contextlib.contextmanager
    def text(self, encoding: str) -> Iterator[IO[str]]:
        with self.open() as stream:
            yield io.TextIOWrapper(stream, encoding, newline="")

    def lines(self, encoding: str) -> Iterator[str]:
        with self.text(encoding) as stream:
            while line := stream.readline(limits.LINE_CHARACTERS + 1):
                limits.require(len(line), limits.LINE_CHARACTERS, "the length of a line")
                if "\0" in line:
                    raise UnicodeError
                yield line

    def whole(self) -> bytes:
        """All the bytes at once, for the formats that are not read in order."""
        data = io.BytesIO()
        with self.open() as stream:
            while chunk := stream.read(1 << 24):
                require_memory(3 * data.tell(), "unpacking it")
                data.write(chunk)
        return data.getvalue()


def digest_of(source: object, sheet: str | None = None) -> str | None:
    """The hash of a file with any chosen sheet, or of a folder's files; else None."""
    if not isinstance(source, str | os.PathLike) or database_of(source) or source == "-":
        return None
    path, digest = Path(source), hashlib.sha256((sheet or "").encode())
    files = files_under(path) if path.is_dir() else [path] if path.is_file() else []
    for file in files:
        digest.update(os.fsencode(file.relative_to(path).parent))  # it may hold a column's value
        with file.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    return digest.hexdigest()[:32] if files else None


def files_under(folder: Path) -> list[Path]:
    """All files in and below a folder, in order. Links are followed, but no file comes twice."""
    files: list[Path] = []
    seen, waiting = set(), [folder]
    while waiting:
        # Links go last, so that a file keeps the names of its real folders.
        path = waiting.pop()
        if (real := path.resolve(strict=True)) in seen:
            continue
        seen.add(real)
        if path.is_dir():
            inside = sorted(path.iterdir())
            waiting = [p for p in inside if p.is_symlink()] + waiting
            waiting += [p for p in inside if not p.is_symlink()]
        elif path.is_file():
            files.append(path)
    return sorted(files)


def _inflated(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    """A member that is packed with Deflate64, which zipfile lacks."""
    import inflate64

    require_memory(3 * entry.file_size, "unpacking it")
    packed = copy.copy(entry)
    packed.compress_type, packed.file_size = zipfile.ZIP_STORED, entry.compress_size
    del packed.CRC  # which is that of the unpacked bytes
    inflater, data = inflate64.Inflater(), bytearray()
    with archive.open(packed) as stream:
        while len(data) <= entry.file_size and (chunk := stream.read(1 << 12)):
            data += inflater.inflate(chunk)
    if zlib.crc32(data) != entry.CRC:
        raise zipfile.BadZipFile(f"{entry.filename} is damaged")
    return bytes(data)


def _only(members: Iterable[str]) -> str:
    visible = [m for m in members if not PurePosixPath(m).name.startswith(".")]  # as macOS adds
    if len(visible) != 1:
        raise ValueError(f"it holds {len(visible)} files, not one: {', '.join(visible[:10])}")
    return visible[0]


@contextlib.contextmanager
def _in_zip(path: Path, member: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(path) as archive, archive.open(member) as stream:
        yield stream


@contextlib.contextmanager
def _in_tar(path: Path, member: str) -> Iterator[Any]:
    with tarfile.open(path) as tar:
        yield tar.extractfile(member)


def check_unpacked_size(stream: IO[bytes]) -> None:
    """Refuses a zip that is too large to read whole, as an .npz or a workbook is read."""
    with zipfile.ZipFile(stream) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
    limit = limits.UNPACKED_BYTES + limits.UNPACKED_RATIO * stream.seek(0, io.SEEK_END)
    limits.require(unpacked, limit, f"its unpacked size of {unpacked:,} bytes")
    require_memory(unpacked, "unpacking it")
    stream.seek(0)

"""The model file: an .npz with a JSON header and no pickle (docs/reference/files.md)."""

import io
import json
import os
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from ..arrays.state import State
from .addresses import database_of
from .atomic import File, is_stream, writing
from .files import check_unpacked_size
from .permissions import PRIVATE, Access

FORMAT_VERSION = 2

__all__ = ["FORMAT_VERSION", "Archive", "File", "is_archive"]


def _with_suffix(path: str | os.PathLike[str]) -> Path:
    name = os.fspath(path)
    return Path(name if name.endswith(".npz") else name + ".npz")


@dataclass
class Archive:
    """The contents of a model file: a class's name, a JSON header and arrays."""

    model_class: str
    header: dict[str, Any]
    arrays: dict[str, NDArray]

    @classmethod
    def from_state(cls, model_class: str, state: State) -> "Archive":
        arrays = {name: part for name, part in state.items() if isinstance(part, np.ndarray)}
        return cls(model_class, {k: v for k, v in state.items() if k not in arrays}, arrays)

    @property
    def state(self) -> State:
        return self.arrays | self.header

    def write(self, file: File, exact_name: bool = False, access: Access = PRIVATE) -> None:
        """Writes the file. Unless `exact_name`, it adds .npz as NumPy and implicit do."""
        if isinstance(file, str | os.PathLike) and not exact_name and not is_stream(file):
            file = _with_suffix(file)
        contents: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "model_class": self.model_class,
            "header": json.dumps(self.header),
            **self.arrays,
        }
        with writing(file, access) as stream:
            np.savez(stream, **contents)

    @classmethod
    def read(cls, file: File, exact_name: bool = False) -> "Archive":
        if isinstance(file, str | os.PathLike):
            suffixed = _with_suffix(file)
            with open(suffixed if not exact_name and suffixed.exists() else file, "rb") as stream:
                return cls.read(stream)
        name = getattr(file, "name", "the file")
        arrays = read_arrays(file if file.seekable() else io.BytesIO(file.read()), name)
        try:
            version = int(arrays.pop("format_version").item())
            if version <= FORMAT_VERSION:
                header = json.loads(arrays.pop("header").item())
                return cls(str(arrays.pop("model_class")), dict(header), arrays)
        except (KeyError, TypeError, ValueError, RecursionError):
            raise ValueError(f"{name} is not a model saved by rir-plugin") from None
        raise ValueError(
            f"{name} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads; upgrade rir-plugin"
        )


def is_archive(path: str, key: str = "format_version") -> bool:
    """Whether this is a model file with that key, and not a matrix or some other file."""
    if database_of(path) or not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as contents:
        return f"{key}.npy" in contents.namelist()


def read_arrays(stream: IO[bytes], name: str) -> dict[str, NDArray]:
    damaged = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError)
    try:
        check_unpacked_size(stream)
        with np.lib.npyio.NpzFile(stream, allow_pickle=False) as contents:
            return {key: np.asarray(contents[key]) for key in contents.files}
    except damaged as error:
        raise ValueError(f"{name} is truncated, damaged or not an .npz file ({error})") from None

"""A model file that also says where its fit stood."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

from scipy.sparse import csr_matrix

from ..arrays.state import State
from ..io.archive import Archive
from ..io.atomic import check_writable
from ..models.base import Model
from ..models.trainer import Progress
from .recipe import Recipe


def fingerprint(matrix: csr_matrix, recipe: Recipe, *settings: object) -> str:
    """A hash that tells whether saved work belongs to this run. Threads change no result."""
    params = {name: value for name, value in recipe.params.items() if name != "num_threads"}
    digest = hashlib.sha256(json.dumps([recipe.model, params, *settings], sort_keys=True).encode())
    for array in (matrix.indptr, matrix.indices, matrix.data):
        digest.update(array.data)
    return digest.hexdigest()


class Saved(NamedTuple):
    """What a checkpoint holds: a model's state, and where its fit stood."""

    state: State
    stage: str  # "validation" or "final"
    scores: list[float]
    progress: Progress


class Checkpoint:
    """The checkpoint file of one run."""

    def __init__(self, path: Path, run: str) -> None:
        check_writable(path, reread=True)
        self.path, self.run = path, run

    def read(self) -> Saved | None:
        if not self.path.exists():
            return None
        archive = Archive.read(self.path, exact_name=True)
        where = archive.header.get("checkpoint", {})
        if where.get("run") != self.run:
            raise ValueError(
                f"{self.path} is not a checkpoint of this data and these settings; "
                "remove it, or name another file"
            )
        return Saved(archive.state, where["stage"], where["scores"], where["progress"])

    def write(self, model: Model, stage: str, scores: list[float], progress: Progress) -> None:
        where = {"run": self.run, "stage": stage, "scores": scores, "progress": progress}
        archive = Archive.from_state(model.saved_as, model.state_dict() | {"checkpoint": where})
        archive.write(self.path, exact_name=True)

"""A fitted model in Spark ML's folder format (docs/reference/files.md)."""

import uuid
from typing import Any

from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter
from pyspark.sql import DataFrame

from rir_plugin.settings import from_values, plain_values
from rir_plugin.solvers.objective import Objective
from rir_plugin.solvers.settings import RIRSettings

from .storage import file_system, permission_for, pinned
from .tables import ITEM_COLUMNS, USER_COLUMNS, Tables, schema

FORMAT_VERSION = 1


class WholeWriter(MLWriter):
    """Saves a model as a folder, whole or not at all."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model

    def save(self, path: str) -> None:
        """Writes beside the path first, so that an earlier model goes only once this is whole."""
        system, location = file_system(self.sc, str(path))
        if system.exists(location) and not self.shouldOverwrite:
            raise FileExistsError(f"{path} exists; use write().overwrite().save to replace it")
        draft = location.suffix(f".{uuid.uuid4().hex}.draft")
        try:
            self.saveImpl(draft.toString())
            system.setPermission(draft, permission_for(self.sc, system, location))
        except BaseException:
            system.delete(draft, True)
            raise
        system.delete(location, True)
        if not system.rename(draft, location):
            raise OSError(f"the model is in {draft.toString()}, and could not be moved to {path}")


class Writer(WholeWriter):
    """Saves a SparkRIRModel."""

    def saveImpl(self, path: str) -> None:
        tables = self._model._tables
        tables.users.write.parquet(f"{path}/users")
        tables.items.write.parquet(f"{path}/items")
        ours = {
            "format_version": FORMAT_VERSION,
            "settings": plain_values(tables.settings),
            "objective": tables.objective.serialised(),
            "users": tables.user_count,
            "items": tables.item_count,
        }
        DefaultParamsWriter.saveMetadata(self._model, path, self.sc, {"rir": ours})


class CheckingReader(MLReader):
    """Loads a model from its folder, whose metadata has our part under `key`."""

    key: str
    version: int

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(str(path), self.sc)
        if self.key not in metadata:
            raise ValueError(f"{path} holds a {metadata['class']}, not a {self._kind.__name__}")
        try:
            if (version := metadata[self.key]["format_version"]) > self.version:
                raise ValueError(
                    f"{path} has format version {version}, newer than the {self.version} that "
                    "this release reads; upgrade rir-plugin"
                )
            model = self._kind(self._contents(path, metadata[self.key]), metadata["uid"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"the metadata in {path} is damaged: {error}") from None
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model

    def _contents(self, path: str, ours: dict[str, Any]) -> Any:
        raise NotImplementedError

    def _table(self, path: str) -> DataFrame:
        # An option of its own, or Spark would serve what it cached of an earlier model here.
        return self.sparkSession.read.option("rirLoad", uuid.uuid4().hex).parquet(path)


class Reader(CheckingReader):
    """Loads a SparkRIRModel."""

    key, version = "rir", FORMAT_VERSION

    def _contents(self, path: str, ours: dict[str, Any]) -> Tables:
        settings = from_values(RIRSettings, ours["settings"])
        objective, frames = Objective.checked(ours["objective"]), []
        for name, columns in (("users", USER_COLUMNS), ("items", ITEM_COLUMNS)):
            frame = self._table(f"{path}/{name}")
            whole = frame.schema == schema(frame.schema["id"].dataType, columns) and (
                frame.where(f"size(features) = {settings.factors}").count() == ours[name]
            )
            if not whole:
                raise ValueError(f"the model in {path} is damaged: its {name} are not all there")
            frames.append(frame)
        # So that the model can be saved over its files.
        users, items = map(pinned, frames)
        return Tables(users, items, ours["users"], ours["items"], settings, objective)

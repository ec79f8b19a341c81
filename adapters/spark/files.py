"""A fitted model in Spark ML's folder format (docs/reference/files.md)."""

import uuid
from typing import Any

from pyspark.ml.util import DefaultParamsReader, DefaultParamsWriter, MLReader, MLWriter

from rir_plugin.settings import from_values, plain_values
from rir_plugin.solvers.objective import Objective
from rir_plugin.solvers.settings import RIRSettings

from .storage import file_system, permission_for, pinned
from .tables import ITEM_COLUMNS, USER_COLUMNS, Tables, schema

FORMAT_VERSION = 1


class Writer(MLWriter):
    """Saves a SparkRIRModel as a folder."""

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


class Reader(MLReader):
    """Loads a SparkRIRModel from its folder."""

    def __init__(self, kind: Any) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Any:
        metadata = DefaultParamsReader.loadMetadata(str(path), self.sc)
        if "rir" not in metadata:
            raise ValueError(f"{path} holds a {metadata['class']}, not a SparkRIRModel")
        try:
            model = self._kind(self._tables(path, metadata["rir"]), metadata["uid"])
        except (KeyError, TypeError) as error:
            raise ValueError(f"the metadata in {path} is damaged: {error}") from None
        DefaultParamsReader.getAndSetParams(model, metadata)
        return model

    def _tables(self, path: str, ours: dict[str, Any]) -> Tables:
        if ours["format_version"] > FORMAT_VERSION:
            raise ValueError(
                f"{path} has format version {ours['format_version']}, newer than the "
                f"{FORMAT_VERSION} that this release reads; upgrade rir-plugin"
            )
        settings = from_values(RIRSettings, ours["settings"])
        objective, frames = Objective.checked(ours["objective"]), []
        for name, columns in (("users", USER_COLUMNS), ("items", ITEM_COLUMNS)):
            # An option of its own, or Spark would serve what it cached of an earlier model here.
            reader = self.sparkSession.read.option("rirLoad", uuid.uuid4().hex)
            frame = reader.parquet(f"{path}/{name}")
            whole = frame.schema == schema(frame.schema["id"].dataType, columns) and (
                frame.where(f"size(features) = {settings.factors}").count() == ours[name]
            )
            if not whole:
                raise ValueError(f"the model in {path} is damaged: its {name} are not all there")
            frames.append(frame)
        # So that the model can be saved over its files.
        users, items = map(pinned, frames)
        return Tables(users, items, ours["users"], ours["items"], settings, objective)

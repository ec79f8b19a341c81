"""A fitted hybrid in Spark ML's folder format (docs/reference/files.md)."""

import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark.ml.util import DefaultParamsWriter
from pyspark.sql.types import DataType

from rir_plugin.io.permissions import PRIVATE
from rir_plugin.recommender.snapshot import Snapshot

from ..files import CheckingReader, WholeWriter
from ..storage import file_system, pinned
from .fitted import Fitted, people_schema

FORMAT_VERSION = 1
_KEY, _ITEMS = "rir_hybrid", "items.npz"


class Writer(WholeWriter):
    """Saves a SparkHybridRIRModel."""

    def saveImpl(self, path: str) -> None:
        fitted: Fitted = self._model._trained
        fitted.people.write.parquet(f"{path}/people")
        with tempfile.TemporaryDirectory() as folder:
            fitted.bare.save(file := Path(folder, _ITEMS))
            system, location = file_system(self.sc, f"{path}/{_ITEMS}")
            system.copyFromLocalFile(file_system(self.sc, f"file:{file}")[1], location)
        ours = {
            "format_version": FORMAT_VERSION,
            "item_type": fitted.item_type.simpleString(),
            "people": fitted.people.count(),
            "summary": fitted.summary,
        }
        DefaultParamsWriter.saveMetadata(self._model, path, self.sc, {_KEY: ours})


class Reader(CheckingReader):
    """Loads a SparkHybridRIRModel."""

    key, version = _KEY, FORMAT_VERSION

    def _contents(self, path: str, ours: dict[str, Any]) -> Fitted:
        system, location = file_system(self.sc, f"{path}/{_ITEMS}")
        if not all(
            system.exists(location.getParent().suffix(n)) for n in ("/people", f"/{_ITEMS}")
        ):
            raise ValueError(f"the model in {path} is damaged: it lacks its people or its items")
        with tempfile.TemporaryDirectory() as folder:
            file = os.path.join(folder, _ITEMS)
            system.copyToLocalFile(location, file_system(self.sc, f"file:{file}")[1])
            bare = replace(Snapshot.load(file), access=PRIVATE)
        people = self._table(f"{path}/people")
        schema = people_schema(people.schema[0].dataType, people.columns)
        if people.schema != schema or people.count() != ours["people"]:
            raise ValueError(f"the model in {path} is damaged: its people are not all there")
        # Pinned, so that the model can be saved over its files.
        return Fitted(pinned(people), bare, DataType.fromDDL(ours["item_type"]), ours["summary"])

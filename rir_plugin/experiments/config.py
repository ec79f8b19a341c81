"""A model and its settings, and the YAML file that holds them."""

import os
from typing import Any, NamedTuple

import yaml

from ..data.dataset import Dataset
from ..data.options import NEXT_SPLITS
from ..io.yaml_files import read_yaml
from .catalogue import Params, family


class Config(NamedTuple):
    """The name of a model's family, and the settings that are given for it."""

    model: str
    params: Params

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Config":
        return cls.from_values(read_yaml(path), path)

    @classmethod
    def from_values(cls, values: Any, source: object) -> "Config":
        if (
            not isinstance(values, dict)
            or "model" not in values
            or set(values) - {"model", "params"}
        ):
            raise ValueError(f"{source} must have the keys model and params, and no others")
        if not isinstance(values.get("params") or {}, dict):
            raise ValueError(f"in {source}, params must map settings to values")
        config = cls(str(values["model"]).lower(), values.get("params") or {})
        config.build()
        return config

    def build(self) -> Any:
        return family(self.model).build(self.params)

    def changed(self, params: Params) -> "Config":
        return self._replace(params=self.params | params)

    def taken(self, params: Params) -> Params:
        return {name: v for name, v in params.items() if family(self.model).takes(name)}

    def with_defaults(self, defaults: Params) -> "Config":
        """Adds those of `defaults` that this model takes and has no value for."""
        return self._replace(params=self.taken(defaults) | self.params)

    def allowing_epochs(self, most: int) -> "Config":
        return self.with_defaults({"iterations": most})

    def for_dataset(self, dataset: Dataset, split: str | None) -> "Config":
        """Sets a hybrid's open settings to what it will be judged on."""
        is_next = split in ("time", "last", *NEXT_SPLITS)
        task = {"horizon": is_next and "next", "target": dataset.weighting.get("target")}
        return self.with_defaults({name: value for name, value in task.items() if value})

    def to_yaml(self) -> str:
        return yaml.safe_dump(self._asdict(), sort_keys=False)

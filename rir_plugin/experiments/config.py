"""A model and its settings, and the YAML file that holds them."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ..io.atomic import replacing
from .catalogue import Params, family


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 1e-3 as text; people mean a number."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_yaml(text: str | bytes, source: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None


class Config(NamedTuple):
    model: str
    params: Params

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "Config":
        return cls.of(parse_yaml(Path(path).read_bytes(), path), path)

    @classmethod
    def of(cls, values: Any, source: object) -> "Config":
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

    def with_defaults(self, defaults: Params) -> "Config":
        """Adds those of `defaults` that this model takes and has no value for."""
        taken = {name: v for name, v in defaults.items() if family(self.model).takes(name)}
        return self._replace(params=taken | self.params)

    def to_yaml(self) -> str:
        return yaml.safe_dump(self._asdict(), sort_keys=False)

    def write(self, path: str | os.PathLike[str]) -> None:
        with replacing(path) as draft:
            draft.write_text(self.to_yaml(), encoding="utf-8")

"""YAML as people mean it, within limits."""

import functools
import os
import re
from typing import Any

import yaml

from .. import limits


class _Loader(yaml.SafeLoader):
    """A YAML loader that reads 1e-3 as a number, which YAML 1.1 takes for text."""


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


class _LiteralLoader(yaml.SafeLoader):
    """A YAML loader for ids and cells, of which YAML 1.1 would change 007, 1.10, 12:30 and no."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern in {
    "null": "(null|~|)$",
    "bool": "(true|false)$",
    "int": "(0|-?[1-9][0-9]*)$",
    "merge": "<<$",
}.items():
    _LiteralLoader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(_pattern), None)


def read_yaml(path: str | os.PathLike[str], is_literal: bool = False) -> Any:
    """Reads a file. If it `is_literal`, only what JSON spells so is a whole number or a flag."""
    return parse_yaml(checked_text(path), path, loader=_LiteralLoader if is_literal else _Loader)


def checked_text(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as stream:
        text = stream.read(limits.YAML_BYTES + 1)
    limits.require(len(text), limits.YAML_BYTES, f"the size of {path} in bytes")
    return text


def parse_yaml(
    text: str | bytes, source: object, build: bool = True, loader: type[yaml.SafeLoader] = _Loader
) -> Any:
    """Parses YAML. Without `build` it only checks, for a file that another library reads."""

    @functools.cache
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.SequenceNode):
            return 1 + sum(map(size, node.value))
        if not isinstance(node, yaml.MappingNode):
            return 1
        names = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in names and key.value != "<<":
                line = key.start_mark.line + 1
                raise ValueError(f"{source} repeats the key {key.value!r} on line {line}")
            names.add(key.value)
        return 1 + sum(size(key) + size(value) for key, value in node.value)

    try:
        if root := yaml.compose(text, _Loader):
            what = f"with its aliases written out, the number of values in {source}"
            limits.require(size(root), limits.YAML_VALUES, what)
        return yaml.load(text, loader) if build else None
    except yaml.YAMLError as error:
        raise ValueError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise ValueError(f"{source} is nested too deeply, or holds itself") from None

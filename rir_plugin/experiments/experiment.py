"""An experiment file: a protocol, its models, their sweeps and a figure (docs/choosing.md)."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import limits
from ..data.options import SPLITS
from ..evaluation.metrics import parse_metric
from ..io.yaml_files import read_yaml
from ..settings import FLAG, Check, Range, number, one_of, whole
from .benchmark import DATA_SHARE, Entry
from .catalogue import family
from .config import Config
from .figure import Figure


def _list_of(check: Check) -> Check:
    def clean(values: Any) -> list[Any]:
        if not isinstance(values, list) or not values:
            raise ValueError
        return [check.clean(value) for value in values]

    return Check(f"a list, each {check.expected}", clean)


_SHARE, _TEXT = number(1e-6, 1 - 1e-6), Check("text", str.lower)
_OPTIONS = {
    "split": one_of(*SPLITS),
    "splits": whole(1),
    "test_share": _SHARE,
    "min_count": whole(1),
    "cutoffs": _list_of(whole(1)),
    "metrics": _list_of(_TEXT),
    "auc": FLAG,
    "tune_metric": _TEXT,
    "validation_share": _SHARE,
}
_INHERITED = ("options", "trials", "models", "chosen")
_KEYS = (*_INHERITED, "extends", "title", "only", "sweep", "published", "figure")


@dataclass(frozen=True)
class Experiment:
    """The contents of an experiment file: its protocol, its models and its figure."""

    title: str
    options: dict[str, Any]
    entries: list[Entry]
    figure: Figure | None

    @staticmethod
    def is_in(path: Path) -> bool:
        values = read_yaml(path)
        return isinstance(values, dict) and not {"models", "extends"}.isdisjoint(values)

    @classmethod
    def read(cls, path: Path, trials: int | None = None) -> "Experiment":
        """Reads the file. With `trials`, every model is tuned again, whatever it has chosen."""
        values = _with_parents(path, ())
        try:
            options = _mapping(values.get("options"), "options", _OPTIONS)
            figure = _mapping(values.get("figure"), "figure", ("x", "y", "log"))
            return cls(
                str(values.get("title", path.name)),
                {name: _OPTIONS[name].validate(name, value) for name, value in options.items()},
                _entries(values, trials),
                Figure.from_values(figure) if figure else None,
            )
        except ValueError as error:
            raise ValueError(f"in {path}, {error}") from None


def _mapping(value: Any, name: str, keys: Any = None) -> dict[str, Any]:
    if not isinstance(value or {}, dict):
        raise ValueError(f"{name} must map names to values")
    named = {str(key): entry for key, entry in (value or {}).items()}
    for key in named:
        if keys is not None and key not in keys:
            raise ValueError(f"{name} has {key!r}, which is none of {', '.join(keys)}")
    return named


def _with_parents(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    if path.resolve() in children:
        raise ValueError(f"{path} extends itself")
    values = _mapping(read_yaml(path), str(path), _KEYS)
    if "extends" not in values:
        return values
    parent = _with_parents(path.parent / str(values["extends"]), (*children, path.resolve()))
    return _merged({key: parent[key] for key in _INHERITED if key in parent}, values)


def _merged(parent: Any, child: Any) -> Any:
    if not (isinstance(parent, dict) and isinstance(child, dict)):
        return child
    return parent | {key: _merged(parent.get(key), value) for key, value in child.items()}


def _entries(values: dict[str, Any], trials: int | None) -> list[Entry]:
    models = _mapping(values.get("models"), "models")
    chosen = _mapping(values.get("chosen"), "chosen", models)
    names = _list_of(one_of(*models)).validate("only (or models)", values.get("only", list(models)))
    shared_sweep = _mapping(values.get("sweep"), "sweep")
    entries: list[Entry] = []
    for name in names:
        model = _mapping(models[name], name, ("model", "params", "ranges", "sweep"))
        config = Config.from_values({k: v for k, v in model.items() if k in Config._fields}, name)
        budget = whole(1).validate("trials", trials or values.get("trials", 20))
        ranges, origin = _ranges(config, model.get("ranges")), "given in the file"
        if chosen.get(name) is not None and not trials:
            settings = _mapping(chosen[name], f"chosen for {name}") | config.params
            config, budget = config.changed(settings), 0
        takes = family(config.model).takes
        sweep = {
            key: listed for key, listed in shared_sweep.items() if key == DATA_SHARE or takes(key)
        }
        for point in _points(sweep | _mapping(model.get("sweep"), "sweep"), len(entries)):
            settings = {key: value for key, value in point.items() if key != DATA_SHARE}
            entries.append(Entry(config.changed(settings), origin, budget, name, point, ranges))
    if unused := set(shared_sweep).difference(*(entry.point for entry in entries)):
        raise ValueError(f"sweep has {min(unused)!r}, which none of the models takes")
    _add_published(entries, values.get("published"))
    return entries


def _add_published(entries: list[Entry], published: Any) -> None:
    labelled = {entry.label: entry for entry in entries}
    for label, figures in _mapping(published, "published", labelled).items():
        for metric, figure in _mapping(figures, label).items():
            parse_metric(metric.lower())
            labelled[label].published[metric.lower()] = number(0, 1).validate(metric, figure)


def _ranges(config: Config, given: Any) -> dict[str, Range]:
    """The file's tuning ranges, each on the scale of the model's declared one."""
    declared, ranges = family(config.model).tuning_ranges(), {}
    for name, ends in _mapping(given, "ranges", declared).items():
        log = declared[name].log
        ends = _list_of(number(1e-15 if log else -1e15, 1e15)).validate(
            f"the range of {name}", ends
        )
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise ValueError(f"the range of {name} must be [lowest, highest]")
        for end in ends:
            config.changed({name: end}).build()
        low, high = ends
        ranges[name] = Range(low, high, (low * high) ** 0.5 if log else (low + high) / 2, log)
    return ranges


def _points(sweep: dict[str, Any], earlier: int) -> list[dict[str, Any]]:
    lists = [
        _list_of(number(1e-6, 1) if name == DATA_SHARE else Check("a value", lambda v: v)).validate(
            f"the sweep of {name}", values
        )
        for name, values in sweep.items()
    ]
    rows = earlier + math.prod(map(len, lists))
    limits.require(rows, limits.SWEEP_ROWS, f"a sweep of {rows:,} rows")
    return [dict(zip(sweep, point, strict=True)) for point in itertools.product(*lists)]

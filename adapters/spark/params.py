"""The Params of each class: MLlib's names, and our settings in its spelling."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar

from pyspark.ml.param import Param, Params
from pyspark.sql import DataFrame
from pyspark.sql.types import ArrayType, DataType, FloatType, StructType

from rir_plugin.hybrid.settings import HybridSettings
from rir_plugin.settings import Check, Documented, describe, one_of, optional, whole, with_entries
from rir_plugin.solvers.settings import RIRSettings

# Spark's name for each setting that it offers.
_SETTINGS = {
    "rank": "factors",
    "maxIter": "iterations",
    "solver": "solver",
    "rirWeight": "rir_weight",
    "regularization": "regularization",
    "regularizationExponent": "regularization_exponent",
    "normalization": "normalization",
    "confidence": "confidence",
    "positiveExponent": "positive_exponent",
    "negativeExponent": "negative_exponent",
}
_HYBRID_SETTINGS = _SETTINGS | {
    name: name for name in ("target", "horizon", "neighbours", "window", "without")
}
_COLUMN = Check("the name of a column", str.__str__)
_COLD_START = Check('"nan" or "drop"', lambda value: one_of("nan", "drop").clean(str.lower(value)))
_BLOCKS = whole(1, 100_000)
_INTERVAL = Check("-1 or at least 1", lambda value: -1 if value == -1 else whole(1).clean(value))

Declared = dict[str, tuple[Any, Check, str]]  # default, check and meaning


def _of_settings(kind: Any, names: dict[str, str]) -> Declared:
    fields = {field.name: field for field in dataclasses.fields(kind)}
    return {
        name: (field.default, field.metadata["check"], field.metadata["meaning"])
        for name, field in ((name, fields[ours]) for name, ours in names.items())
    }


_FOR_MODELS: Declared = {
    "userCol": ("user", _COLUMN, "Column of user ids: text or whole numbers."),
    "itemCol": ("item", _COLUMN, "Column of item ids, likewise."),
    "predictionCol": ("prediction", _COLUMN, "Column that transform adds."),
    "coldStartStrategy": ("nan", _COLD_START, "What transform does with an unknown id's row."),
}
_FOR_FITS: Declared = {
    "ratingCol": ("rating", _COLUMN, 'Column of values. With "", each row counts 1.'),
    "seed": (0, whole(-(2**63), 2**63 - 1), "Seed of the start."),
    "numUserBlocks": (10, _BLOCKS, "Tasks that share the users."),
    "numItemBlocks": (10, _BLOCKS, "Tasks that share the items."),
    "checkpointInterval": (10, _INTERVAL, "Epochs between cuts of the lineage; -1 for none."),
} | _of_settings(RIRSettings, _SETTINGS)
_BY_NAME = ' None takes one with a usual name, and "" none.'
_BY_SIZE = " None takes one for each 5 million rows."
_FOR_HYBRIDS: Declared = {
    "timeCol": (None, optional(_COLUMN), "Column of times." + _BY_NAME),
    "ratingCol": (None, optional(_COLUMN), "Column of ratings or quantities." + _BY_NAME),
    "kindCol": (None, optional(_COLUMN), "Column of kinds of event." + _BY_NAME),
    "orderCol": (None, optional(_COLUMN), "Column of order ids." + _BY_NAME),
    "sampleEvents": (1_000_000, whole(100), "About how many events the weights are learnt from."),
    "numUserBlocks": (None, optional(_BLOCKS), "Tasks that share the users." + _BY_SIZE),
    "numItemBlocks": (None, optional(_BLOCKS), "Tasks that share the items." + _BY_SIZE),
} | _of_settings(HybridSettings, _HYBRID_SETTINGS)
_FOR_HYBRIDS["maxIter"] = (*_FOR_HYBRIDS["maxIter"][:2], "Epochs of the taste's fit.")
_FOR_EVALUATORS: Declared = {
    "userCol": _FOR_MODELS["userCol"],
    "ratingCol": ("rating", _COLUMN, "Column that is above 0 for what a user liked."),
    "predictionCol": ("prediction", _COLUMN, "Column of scores."),
}

_NOBODY = Params()
_NOBODY.uid = "undefined"  # Spark gives each object its own copy of a Param with this parent


def _declaring(declared: Declared) -> Callable[[Any], Any]:
    """Gives a class each Param, with the getter and setter that Spark's users expect."""

    def declare(kind: Any) -> Any:
        kind._declared = kind._declared | declared
        for name, (_, check, meaning) in declared.items():
            described = f"{meaning} It must be {check.expected}."
            setattr(kind, name, Param(_NOBODY, name, described, partial(check.validate, name)))
            for accessor in _accessors(name, meaning, described):
                accessor.__name__ += name[0].upper() + name[1:]
                accessor.__qualname__ = f"{kind.__name__}.{accessor.__name__}"
                setattr(kind, accessor.__name__, accessor)
        return kind

    return declare


def _accessors(name: str, meaning: str, described: str) -> list[Any]:
    def get(self: Params) -> Any:
        return self.getOrDefault(name)

    def set(self: "_CheckedParams", value: Any) -> Any:
        return self._put({name: value})

    get.__doc__ = f"Gets {name}.\n\nReturns:\n    {meaning}"
    set.__doc__ = (
        f"Sets {name}.\n\nArgs:\n    value: {described}\n\nReturns:\n    This object.\n\n"
        "Raises:\n    ValueError: If the value is not valid."
    )
    return [get, set]


def documenting_params(kind: Documented) -> Documented:
    """Lists a class's Params in its docstring."""
    declared: Declared = getattr(kind, "_declared", {})
    kind.__doc__ = with_entries(
        kind.__doc__, [describe(n, *parts) for n, parts in declared.items()]
    )
    return kind


class _CheckedParams(Params):
    """Spark Params that are checked as they are set."""

    _declared: ClassVar[Declared] = {}

    def __init__(self, uid: str | None = None) -> None:
        super().__init__()
        if uid:
            self.uid = uid
        for name in self._declared:
            self.getParam(name).parent = self.uid
        self._setDefault(**{name: parts[0] for name, parts in self._declared.items()})

    def _put(self, values: dict[str, Any]) -> Any:
        """Sets all of these values or, if one is not valid, none."""
        for name in values:
            if not isinstance(getattr(self, name, None), Param):
                known = ", ".join(param.name for param in self.params)
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}; it has {known}")
        checked = {name: self.getParam(name).typeConverter(v) for name, v in values.items()}
        for name, value in checked.items():
            self.set(self.getParam(name), value)
        return self


@_declaring(_FOR_EVALUATORS)
class EvaluatorParams(_CheckedParams):
    """The Params of UserAUCEvaluator."""


@_declaring(_FOR_MODELS)
class ModelParams(_CheckedParams):
    """The Params that a fitted model shares with its estimator."""

    def _new_column(self, dataset: DataFrame) -> str:
        name = self.getOrDefault("predictionCol")
        if name.lower() in map(str.lower, dataset.columns):
            raise ValueError(f"the column {name!r} exists already; choose another predictionCol")
        return name

    def _named_lists(self, lists: DataFrame, item_type: DataType) -> DataFrame:
        """Gives the columns id and best the names that the Params ask for."""
        pair = StructType().add(self.getOrDefault("itemCol"), item_type).add("rating", FloatType())
        best = lists["best"].cast(ArrayType(pair)).alias("recommendations")
        return lists.select(lists["id"].alias(self.getOrDefault("userCol")), best)


@_declaring(_FOR_FITS)
class FitParams(ModelParams):
    """The Params of SparkRIR."""

    def setParams(self, **params: Any) -> Any:
        """Sets several parameters, or none if one is refused.

        Args:
            **params: As for the constructor.

        Returns:
            This estimator.

        Raises:
            ValueError: If a value is not valid.
            TypeError: If a name is unknown.
        """
        return self._put(params)

    def setNumBlocks(self, value: int) -> Any:
        """Sets numUserBlocks and numItemBlocks.

        Args:
            value: The number of blocks on each side.

        Returns:
            This estimator.

        Raises:
            ValueError: If it is not from 1 to 100,000.
        """
        return self._put({"numUserBlocks": value, "numItemBlocks": value})

    def _with_params(self, model: Any) -> Any:
        for param in filter(self.isSet, model.params):
            model.set(param, self.getOrDefault(param))
        return model

    def _settings(self) -> RIRSettings:
        return RIRSettings(**self._values_of(_SETTINGS))

    def _values_of(self, names: dict[str, str]) -> dict[str, Any]:
        """These Params and the seed, under the names of our settings."""
        chosen = {ours: self.getOrDefault(name) for name, ours in names.items()}
        return chosen | {"random_state": self.getOrDefault("seed") % 2**64}


@_declaring(_FOR_HYBRIDS)
class HybridParams(FitParams):
    """The Params of SparkHybridRIR."""

    def _settings(self) -> HybridSettings:
        return HybridSettings(**self._values_of(_HYBRID_SETTINGS))

"""Checks on a user's data frame, made once and before any block is built."""

from collections.abc import Collection
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import (
    DataType,
    FloatType,
    FractionalType,
    IntegralType,
    LongType,
    NumericType,
    StringType,
)

_BLANK = r"(?U)\A\s*\z"


class Checked(NamedTuple):
    """An expression, and the condition on its input under which it must not be evaluated."""

    value: Column
    bad: Column
    problem: str

    def or_error(self) -> Column:
        """The expression, which raises on bad input once its frame is read."""
        return sql.when(self.bad, sql.raise_error(sql.lit(self.problem))).otherwise(self.value)


def quoted(name: str) -> Column:
    """The column of just that name, dots and all."""
    return sql.col("`" + name.replace("`", "``") + "`")


def type_of(frame: DataFrame, name: str) -> DataType:
    # Spark ignores case in names unless it is told not to.
    if name.lower() not in map(str.lower, frame.columns):
        raise ValueError(f"there is no column {name!r}; the columns are {', '.join(frame.columns)}")
    return frame.select(quoted(name)).schema[0].dataType


def ids(frame: DataFrame, name: str) -> Checked:
    """Reads a column of ids as text or integers.

    Floats, which StringIndexer makes, must be whole and exact.
    """
    column, kind = quoted(name), type_of(frame, name)
    if isinstance(kind, StringType):
        bad = lacking(frame, name)
        return Checked(column.cast("string"), bad, f"the column {name!r} has a null or blank id")
    if isinstance(kind, IntegralType):
        return Checked(column, column.isNull(), f"the column {name!r} has a null id")
    if not isinstance(kind, NumericType):
        raise ValueError(
            f"the column {name!r} must hold text or integers, not {kind.simpleString()}"
        )
    digits = {"float": 24, "double": 53}.get(kind.typeName(), 63)
    limit = sql.lit(2**digits - 1).cast(kind if isinstance(kind, FloatType) else LongType())
    bad = column.isNull() | ~(sql.abs(column) <= limit) | (column % 1 != 0)
    problem = (
        f"the column {name!r} has an id that is null, NaN, a fraction or too large to be exact"
    )
    return Checked(column.cast("long"), bad, problem)


def matching(frame: DataFrame, name: str, id_type: DataType, may_lack: bool = False) -> Column:
    """The ids in a column, to match with a model's. Unless they `may_lack`, a null one raises."""
    checked = ids(frame, name)
    if may_lack:
        checked = checked._replace(bad=checked.bad & ~lacking(frame, name))
    if isinstance(id_type, StringType):
        return checked.or_error().cast("string")
    if isinstance(type_of(frame, name), StringType):
        raise ValueError(f"the column {name!r} holds text, but the model's ids are integers")
    return checked.or_error()


def lacking(frame: DataFrame, name: str) -> Column:
    """Whether a cell is null, blank or NaN, which pandas puts for a missing number."""
    column, kind = quoted(name), type_of(frame, name)
    if isinstance(kind, StringType):
        return column.isNull() | column.rlike(_BLANK)
    return column.isNull() | (sql.isnan(column) if isinstance(kind, FractionalType) else False)


def values(frame: DataFrame, name: str) -> Checked:
    kind = type_of(frame, name)
    if not isinstance(kind, NumericType) and kind.typeName() != "boolean":
        raise ValueError(f"the column {name!r} must hold numbers, not {kind.simpleString()}")
    column = quoted(name).cast("double")
    return finite(column, f"the column {name!r} has a value that is null, NaN or infinite")


def finite(numbers: Column, problem: str) -> Checked:
    bad = numbers.isNull() | ~(sql.abs(numbers) < float("inf"))  # to Spark, NaN is above infinity
    return Checked(numbers, bad, problem)


def counted(frame: DataFrame, checks: Collection[Checked], *more: Column) -> tuple[int, list[Any]]:
    """Reads a frame once, and raises for its first fault. Returns its length and `more`."""
    faults = (sql.count_if(check.bad) for check in checks)
    rows, *counts = frame.agg(sql.count("*"), *faults, *more).head()
    if not rows:
        raise ValueError("the data frame is empty, so there is nothing to fit")
    for check, count in zip(checks, counts, strict=False):
        if count:
            raise ValueError(f"{check.problem}, in {count:,} of {rows:,} rows")
    return rows, counts[len(checks) :]


def interactions(frame: DataFrame, user: str, item: str, value: str) -> tuple[DataFrame, int]:
    """A frame with the columns user, item and value, and its length. It reads it once."""
    if user.lower() == item.lower():
        raise ValueError(f"userCol and itemCol are both {user!r}")
    columns = {"user": ids(frame, user), "item": ids(frame, item)}
    if value:
        columns["value"] = values(frame, value)
    rows, _ = counted(frame, columns.values())
    chosen = {"value": sql.lit(1.0)} | {name: column.value for name, column in columns.items()}
    return frame.select(*(column.alias(name) for name, column in chosen.items())), rows

"""Checks on a user's data frame, made once and before any block is built."""

from typing import NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import DataType, FloatType, IntegralType, LongType, NumericType, StringType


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
        bad = column.isNull() | column.rlike(r"(?U)\A\s*\z")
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


def values(frame: DataFrame, name: str) -> Checked:
    kind = type_of(frame, name)
    if not isinstance(kind, NumericType) and kind.typeName() != "boolean":
        raise ValueError(f"the column {name!r} must hold numbers, not {kind.simpleString()}")
    column = quoted(name).cast("double")
    bad = column.isNull() | ~(sql.abs(column) < float("inf"))  # to Spark, NaN is above infinity
    return Checked(column, bad, f"the column {name!r} has a value that is null, NaN or infinite")


def interactions(frame: DataFrame, user: str, item: str, value: str) -> tuple[DataFrame, int]:
    """A frame with the columns user, item and value, and its length. It reads it once."""
    if user.lower() == item.lower():
        raise ValueError(f"userCol and itemCol are both {user!r}")
    columns = {"user": ids(frame, user), "item": ids(frame, item)}
    if value:
        columns["value"] = values(frame, value)
    counts = frame.agg(sql.count("*"), *(sql.count_if(c.bad) for c in columns.values())).head()
    rows, *faults = counts
    if not rows:
        raise ValueError("the data frame is empty, so there is nothing to fit")
    for column, count in zip(columns.values(), faults, strict=True):
        if count:
            raise ValueError(f"{column.problem}, in {count:,} of {rows:,} rows")
    chosen = {"value": sql.lit(1.0)} | {name: column.value for name, column in columns.items()}
    return frame.select(*(column.alias(name) for name, column in chosen.items())), rows

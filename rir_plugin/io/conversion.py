"""Converts a source's chosen columns to arrays, and counts the rows that it must skip."""

import copy
from typing import Any, Literal

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..data.kinds import Kinds, Meaning
from ..runtime.threads import run, thread_count
from . import cells
from .columns import Labels
from .identities import IDENTITY_ROLES
from .ids import IdColumn, to_ids, to_kinds
from .names import is_count, is_flag, is_rating
from .options import Reading
from .source import NoEvents, Source
from .times import DateOrder, to_times

# Times that can't be read are an error, unless they are "optional": then the origin has the cause.
Times = Literal["needed", "if there", "optional"]
_FEW_ROWS = 2000  # are converted sooner than threads take them up


class Table:
    """The chosen columns, less the rows that were skipped so far."""

    def __init__(
        self, source: Source, places: dict[str, int], labels: Labels, time_is_optional: bool
    ) -> None:
        self.source, self.labels = source, labels
        self.columns = dict(zip(places, source.read(list(places.values())), strict=True))
        self.counts = dict(source.skipped)
        self.time_error: ValueError | None = None  # why optional times were not read
        self.guests: Table | None = None  # the rows that have no user
        self.kept: NDArray | None = None
        for role, column in self.columns.copy().items():
            try:
                self.columns[role] = cells.decoded(column)
            except cells.BadCells as bad:
                if role == "time" and time_is_optional:
                    self.time_error = self.error(role, bad)
                elif role not in IDENTITY_ROLES:
                    raise self.error(role, bad) from None
                del self.columns[role]

    def __len__(self) -> int:
        return len(self.columns["item"])

    def skip(self, rows: NDArray[np.bool_], reason: str) -> None:
        self.counts[reason] = self.counts.get(reason, 0) + int(rows.sum())
        if rows.any():
            self.kept = np.flatnonzero(~rows) if self.kept is None else self.kept[~rows]
            self.columns = {role: column.filter(~rows) for role, column in self.columns.items()}

    def skip_guests(self, rows: NDArray[np.bool_]) -> None:
        guests = self.guests = copy.copy(self)
        guests.columns = {
            role: c.filter(rows) for role, c in self.columns.items() if role != "user"
        }
        guests.counts, guests.kept = {}, None
        self.skip(rows, "skipped_rows_without_user")

    def skip_layout(self) -> None:
        """Skips the headers and byte order marks of files that were joined end to end."""
        empty, headers = np.ones(len(self), bool), np.full(len(self), self.source.order is None)
        for role, column in self.columns.items():
            if role not in IDENTITY_ROLES and (empty.any() or headers.any()):
                text, label = pc.utf8_trim(column, " \t\ufeff"), str(self.labels[role])
                empty &= pc.equal(text, "").to_numpy()
                headers &= pc.equal(text, label).to_numpy()
        self.skip(empty, "skipped_empty_rows")
        self.skip(headers[~empty], "skipped_repeated_headers")

    def error(self, role: str, bad: cells.BadCells) -> ValueError:
        row = int(np.argmax(bad.rows))
        where = self.source.where(row if self.kept is None else int(self.kept[row]))
        advice = ""
        if bad.skippable and not bad.rows.all():
            advice = ". --skip-bad-rows leaves such rows out"
        elif role == "value" and self.source.order:
            advice = ". If each line is a user and its items, pass --format lists"
        elif role == "value" and bad.skippable:
            advice = ". --value-column none ignores the column"
        if role == "time":
            advice += ". --time-column none does without times"
        return ValueError(f"{where}, column {self.labels[role]} {bad.problem}{advice}")


def converted(table: Table, options: Reading, times: Times, order: DateOrder) -> dict[str, Any]:
    """Each role's column, but for the identities and for optional times that can't be read."""
    trim = options.trim is not False or table.source.padded

    def convert(role: str) -> Any:
        column = table.columns[role]
        try:
            if role == "value":
                return _values(table, options)
            if role == "time":
                return to_times(column, options.time_format, options.time_zone, order)
            return to_kinds(column) if role == "kind" else to_ids(column, trim, role == "user")
        except cells.BadCells as bad:
            return bad

    while True:
        roles = [role for role in table.columns if role not in IDENTITY_ROLES]
        threads = thread_count() if len(table) > _FEW_ROWS else 1
        arrays = dict(zip(roles, run(convert, roles, threads), strict=True))
        if isinstance(users := arrays.get("user"), IdColumn) and (users.places < 0).any():
            table.skip_guests(users.places < 0)
            if not len(table):
                raise NoEvents(f"there are no interactions: column {table.labels['user']} is empty")
            continue
        faults = {role: bad for role, bad in arrays.items() if isinstance(bad, cells.BadCells)}
        if not faults:
            return arrays
        role, bad = min(
            faults.items(), key=lambda fault: (fault[0] == "time", not fault[1].skippable)
        )
        if options.skip_bad_rows and bad.skippable and not bad.rows.all():
            table.skip(bad.rows, "skipped_bad_rows")
        elif times == "optional" and role == "time":
            table.time_error = table.error(role, bad)
            return {role: column for role, column in arrays.items() if role != "time"}
        else:
            raise table.error(role, bad)


def _values(table: Table, options: Reading) -> NDArray:
    """The values, with NaN for the events of a kind that needs none, such as views."""
    column, name = table.columns["value"], str(table.labels["value"])
    column = cells.flags_as_numbers(column) if is_flag(name) else column
    if "kind" not in table.columns:
        return cells.to_numbers(column, options.decimal, table.source.usual_decimal)
    kinds, is_open = Kinds.from_names(to_kinds(table.columns["kind"])), cells.are_missing(column)
    meanings = kinds.meanings()
    if is_count(name):  # a purchase needs its quantity, where others have one
        has_values = np.bincount(kinds.codes, ~is_open)[kinds.codes] > 0
        is_open &= ~has_values | (meanings != Meaning.PURCHASE)
    values = np.full(len(column), np.nan)
    try:
        filled = column.filter(~is_open)
        values[~is_open] = cells.to_numbers(filled, options.decimal, table.source.usual_decimal)
    except cells.BadCells as bad:
        rows = np.zeros(len(column), bool)
        rows[~is_open] = bad.rows
        raise cells.BadCells(rows, bad.problem, bad.skippable) from None
    if not is_rating(name) and (values == 0).any():  # as some tools write 0 for every click
        is_valued = np.bincount(kinds.codes, np.nan_to_num(values) != 0)[kinds.codes] > 0
        values[~is_valued & (meanings < Meaning.PURCHASE)] = np.nan
    return values

"""From a user's file or data frame to events, or on to interactions (docs/data.md)."""

import csv
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse
from numpy.typing import NDArray

from ..data.events import Events
from ..data.interactions import Interactions, Origin
from ..data.options import Weighting
from ..settings import documenting, setting_names
from .addresses import database_of
from .columns import Earlier
from .conversion import Times
from .databases import source_of_rows
from .formats import open_source
from .matrices import MOVIELENS, matrix_events, movielens, movielens_file, read_npz
from .options import Reading, refuse
from .source import NoEvents
from .tables import Request, events_and_rows, table_events
from .text_files import Hints

_UNPACKING_ERRORS = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


@documenting(Reading)
def read_events(source: object, **options: Any) -> Events:
    """Reads a log with one row for each event, in the source's order.

    Args:
        source: A file's path, a database's URL, a pandas, Polars or Arrow table, a SciPy sparse
            matrix, "-" for standard input, or "ml-100k".
        **options: Any of the options below. What is left as None is found from the source.

    Keyword Args:
        {settings}

    Returns:
        The events, with times, values and kinds where the source has them.

    Raises:
        ValueError: If the source is malformed or ambiguous. The message names the cause.
        OSError: If the file can't be read.
        TypeError: If the source is of no such type, or an option is unknown.

    Examples:
        >>> import pandas as pd
        >>> log = {"user": [7, 7], "item": ["tea", "tea"], "event": ["view", "purchase"]}
        >>> read_events(pd.DataFrame(log)).to_frame()
          user item      kind
        0    7  tea      view
        1    7  tea  purchase
    """
    return _read(source, options, "if there")


@documenting(Reading, Weighting)
def read_interactions(source: object, *, with_times: bool = False, **options: Any) -> Interactions:
    """Reads a log and merges it into a matrix: `read_events`, then `Events.to_interactions`.

    Args:
        source: A file's path, a database's URL, a pandas, Polars or Arrow table, a SciPy sparse
            matrix, "-" for standard input, or "ml-100k".
        with_times: Also give the time at which each pair first happened.
        **options: Any of the options below. What is left as None is found from the source.

    Keyword Args:
        {settings}

    Returns:
        The matrix with its ids, and a summary that counts all that was merged or left out.

    Raises:
        ValueError: If the source is malformed or ambiguous, or no interaction is left. The message
            names the cause.
        OSError: If the file can't be read.
        TypeError: If the source is of no such type, or an option is unknown.

    Examples:
        >>> import pandas as pd
        >>> log = {"user": ["ana", "ana", "bo"], "item": ["tea", "tea", "jam"], "plays": [2, 3, 1]}
        >>> plays = read_interactions(pd.DataFrame(log))
        >>> plays.item_ids.tolist(), plays.matrix.toarray().tolist()
        (['jam', 'tea'], [[0.0, 5.0], [1.0, 0.0]])
    """
    events, weighting = events_to_merge(source, options, "needed" if with_times else "optional")
    return merged_events(events, weighting, with_times, name_of(source))


def events_to_merge(
    source: object, options: dict[str, Any], times: Times, earlier: Origin | None = None
) -> tuple[Events, dict[str, Any]]:
    """The events, and those of the options that are for merging them.

    Where the options are silent, the source is read as an `earlier` one of the same log was.
    """
    weighting = {name: options[name] for name in setting_names(Weighting) if name in options}
    merging = Weighting(**weighting).repeats
    merging = (earlier or {}).get("repeats", merging) if merging == "auto" else merging
    reading = {name: value for name, value in options.items() if name not in weighting}
    if times == "optional" and (reading.get("time_format") or reading.get("time_zone")):
        times = "if there"
    latest = None if merging == "auto" else merging == "latest"
    return _read(source, reading, times, latest, earlier), weighting


def merged_events(
    events: Events, weighting: dict[str, Any], with_times: bool, name: str
) -> Interactions:
    # A matrix keeps its shape.
    keep_ids = "numbered" in (events.origin or {}) and weighting.get("min_count", 1) == 1
    with naming(name, None):
        return events.to_interactions(keep_ids=keep_ids, with_times=with_times, **weighting)


def events_in_rows(
    rows: pa.Table, options: dict[str, Any], earlier: Origin
) -> tuple[Events, NDArray]:
    """The events in some rows of a database's table, and the row of each."""
    is_rating = earlier["repeats"] == "latest" if "repeats" in earlier else None
    request = _request(options, "if there", is_rating, earlier)
    events, kept = events_and_rows(source_of_rows(rows), request)
    return events, np.arange(len(events)) if kept is None else kept


def _request(
    options: dict[str, Any], times: Times, latest: bool | None, earlier: Origin
) -> Request:
    inherited = {
        name: value
        for name, value in earlier.get("options", {}).items()
        if name not in Hints._fields and (not name.endswith("_column") or value.lower() == "none")
    }
    explicit = Reading(**options).given
    reading = Reading(**inherited | {name: v for name, v in options.items() if v is not None})
    columns = Earlier(**{f.name: earlier[f.name] for f in fields(Earlier) if f.name in earlier})
    return Request(reading, explicit, columns, times, latest)


def _read(
    source: object,
    options: dict[str, Any],
    times: Times,
    latest: bool | None = None,
    earlier: Origin | None = None,
) -> Events:
    request = _request(options, times, latest, earlier := earlier or {})
    reading, before, labels = request.options, earlier.get("options", {}), earlier.get("labels", {})
    with _opened(source, reading) as opened:
        if scipy.sparse.issparse(opened):
            return _from_matrix(opened, reading, request.explicit, times)
        hints = Hints(list(labels.values()), *map(before.get, Hints._fields[1:-1]))
        return table_events(open_source(opened, reading, hints, earlier.get("table")), request)


def _from_matrix(
    matrix: object, reading: Reading, explicit: Collection[str], times: Times
) -> Events:
    if times == "needed":
        raise ValueError("a matrix has no times to split by")
    columns = {
        f"{role}_column": reading.wanted[role] for role in ("value", "time", "kind", "order")
    }
    ignored = {name for name, given in columns.items() if str(given or "").lower() == "none"}
    refuse(set(explicit) - ignored, "it is a matrix, and no table")
    events = matrix_events(matrix)
    return replace(events, values=None) if "value_column" in ignored else events


def name_of(source: object) -> str:
    """A source as messages call it, with no password."""
    if database := database_of(source):
        return str(database)
    if not isinstance(source, str | os.PathLike):
        return "the table"
    return "standard input" if source == "-" else os.fspath(source)


@contextmanager
def _opened(source: object, reading: Reading) -> Iterator[object]:
    """Yields a matrix for what holds one, and else the source. Errors get the source's name."""
    if isinstance(source, str) and source == MOVIELENS:
        source = movielens_file() or movielens()
    name = name_of(source)
    with naming(name, reading.encoding):
        yield (
            read_npz(Path(name))
            if name.lower().endswith(".npz") and not database_of(source)
            else source
        )


@contextmanager
def naming(source: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{source} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such "
            "as latin-1, cp1252 or utf-16; from a spreadsheet, save it as .xlsx or CSV"
        ) from None
    except NoEvents as error:
        error.args = (f"{source}: {error}",)
        raise
    except MemoryError:  # Arrow's is also an ArrowException
        raise
    except (ValueError, csv.Error, pa.ArrowException, *_UNPACKING_ERRORS) as error:
        raise ValueError(f"{source}: {error}") from None
    except OSError as error:
        if error.filename:
            raise
        raise OSError(f"{source}: {error}") from None

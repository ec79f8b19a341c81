"""From a user's file or data frame to events, or on to interactions (docs/input.md)."""

import csv
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import scipy.sparse

from ..data.events import Events
from ..data.interactions import Interactions
from ..data.options import Weighting
from ..validation import documenting, setting_names
from .matrices import MOVIELENS, matrix_events, movielens, movielens_file, read_npz
from .options import Reading
from .tables import table_events


@documenting(Reading)
def read_events(source: object, *, kind_column: str | int | None = None, **options: Any) -> Events:
    """Reads a log with one row for each event, in the source's order.

    Args:
        source: A file's path, a pandas, Polars or Arrow table, a SciPy sparse matrix, or "ml-100k".
        kind_column: The column of kinds, such as view or purchase, by name or by number from 1.
            "none" ignores it. The default is one called kind, event, event type or action.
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
    reading = Reading(**options)
    with _opened(source, reading) as opened:
        return _events(opened, reading, kind_column, None)


@documenting(Reading, Weighting)
def read_interactions(source: object, *, with_times: bool = False, **options: Any) -> Interactions:
    """Reads a log and merges it into a matrix: `read_events`, then `Events.to_interactions`.

    Args:
        source: A file's path, a pandas, Polars or Arrow table, a SciPy sparse matrix, or "ml-100k".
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
        >>> found = read_interactions(pd.DataFrame(log))
        >>> found.item_ids.tolist(), found.matrix.toarray().tolist()
        (['jam', 'tea'], [[0.0, 5.0], [1.0, 0.0]])
    """
    weighting = {name: options.pop(name) for name in setting_names(Weighting) if name in options}
    reading, min_count = Reading(**options), Weighting(**weighting).min_count
    with _opened(source, reading) as opened:
        events = _events(opened, reading, "none", bool(with_times))
        if not scipy.sparse.issparse(opened):
            return events.to_interactions(**weighting)
        found = events.to_interactions(keep_ids=min_count == 1, **weighting)  # and so its shape
    return replace(found, summary={k: v for k, v in found.summary.items() if k != "merged_repeats"})


def _events(
    source: object, reading: Reading, kind_column: str | int | None, with_times: bool | None
) -> Events:
    if not scipy.sparse.issparse(source):
        return table_events(source, reading, {**reading.wanted, "kind": kind_column}, with_times)
    if with_times:
        raise ValueError("a matrix has no times to split by")
    return matrix_events(source)


@contextmanager
def _opened(source: object, reading: Reading) -> Iterator[object]:
    """Yields a matrix for what holds one, and else the source. Errors get the source's name."""
    if isinstance(source, str) and source == MOVIELENS:
        source = movielens_file() or movielens()
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the table"
    with _naming(name, reading.encoding):
        yield read_npz(Path(name)) if name.lower().endswith(".npz") else source


@contextmanager
def _naming(source: str, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{source} is not {encoding or 'UTF-8'} text. Name its encoding with --encoding, such "
            "as latin-1, cp1252 or utf-16; from a spreadsheet, save it as CSV first"
        ) from None
    except (ValueError, csv.Error, EOFError, zlib.error, pa.ArrowException) as error:
        raise ValueError(f"{source}: {error}") from None
    except OSError as error:
        if error.filename:
            raise
        raise OSError(f"{source}: {error}") from None

"""The most memory that a hybrid's fit takes. The factors come from measured peaks."""

import pyarrow as pa

from ..arrays.rows import Rows
from ..data.item_table import is_vector
from ..features.kinds import Columns
from ..runtime.memory import MANY_EVENTS
from ..solvers.basis import padded_width
from ..solvers.start import memory_to_fit
from .held_out import case_count
from .settings import HybridSettings

_TOKENS = 50_000  # the most that one column keeps


def memory_of_fit(
    rows: Rows, events: int, settings: HybridSettings, table: Columns | None
) -> float:
    """In bytes, for the signals of all events and of each cut, and the lists to learn from."""
    size, width = max(len(rows.indices), events), padded_width(settings.factors)
    neighbours = min(2 * settings.window * size, settings.neighbours * rows.columns)
    lists = 7000 * min(case_count(rows), size) + min(500 * size, 50e6)
    orders = 0 if "orders" in settings.without.split("+") else 40 * events
    total = 30e6 + lists
    if size < MANY_EVENTS:
        total += memory_to_fit(rows, settings.factors, 4, copies=3)
        total += 70 * size + 20 * neighbours + orders
    else:  # in stages, of which only the largest counts
        total += 45 * size + len(rows) * (4 * width + 100) + rows.columns * (12 * width + 200)
        of_cut, of_all = 2 * width * len(rows) + 10 * size, 28 * size
        total += max(14 * neighbours + max(of_cut, of_all), orders)
    if not table or "content" in settings.without.split("+"):
        return total
    total += 30 * width * max(map(len, table.values()))
    for cells in table.values():
        if is_vector(cells):
            total += 8 * cells.nbytes
        elif cells.type == pa.string() or pa.types.is_list(cells.type):
            total += 32 * cells.nbytes + 14 * width * min(_TOKENS, cells.nbytes // 4)
    return total

"""Takes users out of any model that can be saved."""

from typing import Any

from numpy.typing import NDArray

from ..arrays.patched import Entries, Ragged
from ..models.base import Model, with_state
from .registry import from_archive, to_archive

# The keys of a model file that have a row for each user, and an entry for each pair.
_BY_USER = ("user_factors", "user_terms", "user_codes", "user_counts", "score_sums")
_BY_PAIR = ("history_items", "history_times", "history_counts")
_COUNTS = ("item_counts", "floats_item_counts")


def with_users(model: Any, kept: NDArray, item_counts: NDArray) -> Any:
    """The counts are of those who stay, or their difference would show the others' items."""
    archive = to_archive(model)
    arrays = archive.arrays
    arrays |= {k: part[kept] for k, part in arrays.items() if k.removeprefix("floats_") in _BY_USER}
    arrays |= {k: item_counts.astype(arrays[k].dtype) for k in arrays.keys() & _COUNTS}
    if "history_indptr" in arrays:
        histories = Ragged(Entries(arrays["history_indptr"], [arrays[key] for key in _BY_PAIR]))
        arrays["history_indptr"], columns = histories.take(kept)
        arrays |= dict(zip(_BY_PAIR, columns, strict=True))
    return with_state(model, archive.state) if isinstance(model, Model) else from_archive(archive)

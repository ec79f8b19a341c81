"""Numbers the ids in an Arrow column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def encoded_ids(column: pa.ChunkedArray) -> tuple[NDArray[np.int32], pa.Array]:
    """Each row's place among the distinct ids, and those, sorted so that row order is no matter."""
    if pa.types.is_string(column.type):  # the distinct ones may pass 2 GB
        column = column.cast(pa.large_string())
    encoded = column.dictionary_encode().combine_chunks()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    places = np.argsort(order).astype(np.int32)[encoded.indices.to_numpy()]
    return places, encoded.dictionary.take(order)

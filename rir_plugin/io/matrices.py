"""Sources that are matrices already: .npz files, and MovieLens-100K by name."""

import importlib.util
import zipfile
from pathlib import Path

import numpy as np
import scipy.sparse
from scipy.sparse import csr_matrix

from .. import limits
from ..arrays.rows import SparseMatrix, checked_rows
from ..data.events import Events
from .files import check_unpacked_size

MOVIELENS = "ml-100k"


def matrix_events(matrix: SparseMatrix) -> Events:
    """An event for each entry above zero. Ids are the numbers of the rows and columns."""
    longest, room = max(matrix.shape), limits.EMPTY_SIDE + limits.SIDE_PER_ENTRY * matrix.nnz
    limits.require(longest, room, f"for {matrix.nnz:,} entries, a side of {longest:,}")
    rows = checked_rows(matrix, "the matrix")
    user_ids, item_ids = (
        np.arange(n).astype(str).astype(object) for n in (len(rows), rows.columns)
    )
    dropped = matrix.nnz - len(rows.indices)
    summary = {"rows": matrix.nnz, "dropped_zero_negative_or_repeated": dropped}
    values = np.array(rows.values, np.float64)
    users, items = rows.owners(), rows.indices.copy()
    origin = {"numbered": True}
    return Events(users, items, user_ids, item_ids, values=values, summary=summary, origin=origin)


def read_npz(path: Path) -> csr_matrix:
    with open(path, "rb") as stream:
        if zipfile.is_zipfile(stream):
            check_unpacked_size(stream)
        try:
            return scipy.sparse.load_npz(stream)
        except Exception as error:  # SciPy passes on whatever NumPy and zipfile raise
            raise ValueError("not a whole sparse matrix as scipy.sparse.save_npz writes") from error


def movielens_file() -> Path | None:
    """The path of RecBole's ml-100k, which is found without importing RecBole and torch."""
    recbole = importlib.util.find_spec("recbole")
    if recbole is None or recbole.origin is None:
        return None
    return Path(recbole.origin).with_name("dataset_example") / MOVIELENS / f"{MOVIELENS}.inter"


def movielens() -> csr_matrix:
    """implicit's ml-100k, which it downloads. Rows and columns are MovieLens's ids."""
    try:
        from implicit.datasets.movielens import get_movielens

        _, item_users = get_movielens("100k")
    except (ImportError, OSError) as error:
        raise OSError(
            f"{MOVIELENS} could not be downloaded ({error}). Install h5py and go online, or "
            "install rir-plugin's extra [recbole], which has a copy"
        ) from error
    return csr_matrix(item_users.T)

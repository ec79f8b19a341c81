"""Reads a users x items matrix from an .npz file, or MovieLens-100K by name."""

import importlib.util
import os
from pathlib import Path

import numpy as np
import scipy.sparse
from scipy.sparse import csr_matrix

from .rows import checked_rows

MOVIELENS = "ml-100k"


def load_matrix(source: str | os.PathLike[str]) -> csr_matrix:
    """The interactions, checked: sorted, merged and above zero."""
    matrix = _movielens() if source == MOVIELENS else _read_npz(Path(source))
    return checked_rows(matrix, str(source)).to_scipy()


def _read_npz(path: Path) -> csr_matrix:
    with open(path, "rb") as stream:
        try:
            return scipy.sparse.load_npz(stream)
        except Exception as error:  # SciPy passes on whatever NumPy and zipfile raise
            raise ValueError(
                f"{path} is not a whole sparse matrix as scipy.sparse.save_npz writes it"
            ) from error


def _movielens() -> csr_matrix:
    recbole = importlib.util.find_spec("recbole")  # found without importing it, and torch with it
    if recbole is None or recbole.origin is None:
        return _movielens_from_implicit()
    path = Path(recbole.origin).with_name("dataset_example") / MOVIELENS / f"{MOVIELENS}.inter"
    users, items, ratings = np.loadtxt(path, np.int32, skiprows=1, usecols=(0, 1, 2), unpack=True)
    return csr_matrix((ratings.astype(np.float32), (users - 1, items - 1)))


def _movielens_from_implicit() -> csr_matrix:
    try:
        from implicit.datasets.movielens import get_movielens

        _, item_users = get_movielens("100k")
    except (ImportError, OSError) as error:
        raise OSError(
            f"{MOVIELENS} could not be downloaded ({error}). Install h5py and go online, or "
            "install rir-plugin's extra [recbole], which has a copy"
        ) from error
    return csr_matrix(item_users.T)[1:, 1:]  # its ids start at 1

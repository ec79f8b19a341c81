import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import coo_matrix

from rir_plugin import leave_one_out_split, random_split


@pytest.mark.parametrize("split", [random_split, leave_one_out_split])
def test_a_split_is_seeded_and_loses_nothing(clustered, split):
    train, test = split(clustered, random_state=1)
    assert_array_equal((train + test).toarray(), clustered.toarray())
    assert train.multiply(test).nnz == 0
    counts = np.diff(clustered.indptr)
    assert_array_equal(np.diff(test.indptr), np.rint(counts * 0.2) if split is random_split else 1)
    assert (split(clustered, random_state=1)[1] != test).nnz == 0
    assert (split(clustered, random_state=2)[1] != test).nnz > 0


def test_a_repeated_pair_stays_on_one_side_and_a_lone_item_in_train():
    matrix = coo_matrix((np.ones(7), ([0, 0, 0, 0, 0, 0, 1], [0, 0, 0, 1, 1, 1, 1])))
    train, test = random_split(matrix, 0.9, 0)
    assert sorted(train.data) == [1, 3]
    assert test.data.tolist() == [3]

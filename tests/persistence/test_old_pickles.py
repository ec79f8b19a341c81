"""The pickle holds what release 37529a0 loaded from the files beside it."""

import lzma
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from rir_plugin import DPR, RIR, DiscreteRIR, HammingIndex, Recommender
from support.logs import log, reloaded
from support.paths import SAVED


@pytest.fixture
def old():
    return pickle.loads(lzma.decompress((SAVED / "37529a0.pickle.xz").read_bytes()))


@pytest.mark.parametrize("name", ["square", "dpr", "reranked"])
def test_a_fitted_model_is_whole(old, name, clustered):
    found, wanted = old[name], type(old[name]).load(SAVED / f"v1-{name}.npz")
    assert vars(found).keys() == vars(wanted).keys()
    np.testing.assert_equal(found.state_dict(), wanted.state_dict())
    assert_array_equal(found.recommend(3, clustered[3]), wanted.recommend(3, clustered[3]))


def test_unfitted_models_a_recommender_and_an_index_open(old):
    rir, discrete, recommender = old["unfitted"]
    assert (vars(rir), vars(discrete)) == (vars(RIR(3)), vars(DiscreteRIR(5)))
    assert vars(recommender.model) == vars(DPR(7))
    wanted = Recommender.load(SAVED / "v1-recommender-square.npz").recommend("007")
    assert_frame_equal(old["recommender"].recommend("007"), wanted)
    updated = reloaded(old["recommender"].update(log("zoe,001")))
    assert_frame_equal(updated.recommend("zoe"), old["recommender"].recommend("zoe"))
    codes = old["dpr"].item_codes
    assert_array_equal(old["index"].search(codes, 3), HammingIndex(codes).search(codes, 3))

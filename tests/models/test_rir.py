"""What the float model promises beyond the shared contract."""

import numpy as np
import pytest
from implicit.cpu.matrix_factorization_base import MatrixFactorizationBase
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix

from rir_plugin import RIR, evaluate, random_split
from support.models import FLOAT_MODELS, fitted


@pytest.fixture(params=FLOAT_MODELS)
def model(request, clustered):
    return fitted(FLOAT_MODELS[request.param], clustered)


def test_scores_are_dot_products(model, clustered):
    assert isinstance(model, MatrixFactorizationBase)
    ids, scores = model.recommend(3, None, N=90, filter_already_liked_items=False)
    assert_allclose(scores, model.item_factors[ids] @ model.user_factors[3], atol=1e-5)


def test_fold_in_gives_the_stored_users(level, model, clustered):
    folded = model.recalculate_user(np.zeros(120, int), clustered)
    assert_allclose(folded, model.user_factors, atol=2e-4 * np.abs(folded).max())


@pytest.mark.parametrize("name", ["square", "weighted"])
def test_fold_in_gives_the_stored_items_of_a_converged_fit(clustered, name):
    model = fitted(FLOAT_MODELS[name], clustered, iterations=300, factors=2)
    folded = model.recalculate_item(np.arange(90), clustered.T.tocsr())
    assert_allclose(folded, model.item_factors, atol=1e-3)


def test_an_explanation_adds_up_to_the_score(model, clustered):
    total, contributions, weights = model.explain(4, clustered, 7, N=100)
    assert total == pytest.approx(model.user_factors[4] @ model.item_factors[7], abs=1e-3)
    items, shares = zip(*contributions, strict=True)
    assert sorted(items) == clustered[4].indices.tolist()
    assert sum(shares) == pytest.approx(total)
    assert list(shares) == sorted(shares, reverse=True)
    assert items[0] % 3 == 1
    assert model.explain(4, clustered, 7, weights, N=2)[1] == contributions[:2]
    assert model.explain(0, csr_matrix((1, 90)), 7)[:2] == (0, [])


def test_similar_items_ignore_a_shift_of_all_items(model):
    ids, scores = model.similar_items(5)
    model.item_factors = model.item_factors + 3
    shifted = model.similar_items(5)
    assert_array_equal(shifted[0], ids)
    assert_allclose(shifted[1], scores, atol=1e-4)


def test_tied_scores_go_by_id_for_any_n():
    model = RIR(2)
    model.user_factors, model.item_factors = np.ones((1, 2)), np.ones((200, 2))
    for count in (1, 7, 100):
        assert model.recommend(0, csr_matrix((1, 200)), N=count)[0].tolist() == list(range(count))


@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("normalization", ["none", "avg", "sqrt", "log"])
def test_auto_settings_learn_under_every_normalisation(clustered, loss, normalization):
    train, test = random_split(clustered, random_state=0)
    model = fitted(RIR, train, factors=4, loss=loss, normalization=normalization, random_state=0)
    assert evaluate(model, train, test, auc=True)["auc"] > 0.8


def test_implicits_faiss_wrapper_works_and_leaves_the_factors_alone(clustered):
    pytest.importorskip("faiss")
    from implicit.ann.faiss import FaissModel

    wrapper = FaissModel(RIR(6, random_state=0), nlist=1, nprobe=1, use_gpu=False)
    wrapper.fit(clustered, show_progress=False)
    before = wrapper.model.item_factors.copy()
    exact = wrapper.model.recommend(2, clustered[2])[0]
    assert_array_equal(wrapper.recommend(2, clustered[2])[0], exact)
    assert wrapper.similar_items(5)[0][0] == 5
    assert_array_equal(wrapper.model.item_factors, before)


@pytest.mark.parametrize("factors", [4, 8])
def test_items_and_fold_in_need_no_user_factors(clustered, factors):
    model = RIR(factors, random_state=0)
    model.fit(clustered, False)

    def answers():
        return [
            model.similar_items(3),
            model.similar_items([3, 4]),
            model.recommend(0, clustered[5], recalculate_user=True),
            model.recommend([0, 1], clustered[:2], recalculate_user=True),
            model.recalculate_user(0, clustered[5]),
            model.explain(5, clustered, 7)[:2],
        ]

    wanted, model.user_factors = answers(), None
    np.testing.assert_equal(answers(), wanted)
    with pytest.raises(ValueError, match="user_factors has been set to None"):
        model.recommend(0, clustered[0])

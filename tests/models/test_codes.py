"""What models with codes promise beyond the shared contract."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import DPR, DiscreteRIR, evaluate, random_split
from rir_plugin.experiments.synthetic import power_law_matrix
from support.models import CODE_MODELS, fitted


@pytest.mark.parametrize("kind", [DPR, DiscreteRIR])
@pytest.mark.parametrize("bits", [1, 7, 63, 65, 300, 1024])
def test_any_length_packs_into_bytes_whose_distances_are_the_scores(
    clustered, kind, bits, monkeypatch
):
    if bits == 1024:  # each round is an SVD of up to a second
        monkeypatch.setattr("rir_plugin.solvers.codes.balance._CORNER_ROUNDS", 2)
    model = fitted(kind, clustered[:30], bits=bits, random_state=0, iterations=1)
    assert model.item_codes.shape == (90, -(-bits // 8))
    ids, scores = model.recommend(3, None, N=90, filter_already_liked_items=False)
    distances = np.unpackbits(model.item_codes[ids] ^ model.user_codes[3], axis=1).sum(axis=1)
    assert_array_equal(scores, bits - 2.0 * distances)
    assert_array_equal(scores, model.item_factors[ids] @ model.user_factors[3])
    assert scores[ids % 3 == 0].mean() > scores[ids % 3 != 0].mean()


@pytest.mark.parametrize("bits", [0, 1025])
def test_other_lengths_are_refused(bits):
    with pytest.raises(ValueError, match="bits must be a whole number from 1 to 1,024"):
        DPR(bits)


def test_ties_go_to_the_more_popular_item_and_then_the_lower_id(clustered):
    model = fitted(DiscreteRIR, clustered, bits=3, random_state=0)
    scores, popularity = model.item_factors @ model.user_factors[0], clustered.getnnz(axis=0)
    expected = np.lexsort([np.arange(90), -popularity, -scores])
    for count in (1, 20, 90):
        found = model.recommend(0, None, N=count, filter_already_liked_items=False)[0]
        assert_array_equal(found, expected[:count])


def test_reranking_orders_the_nearest_codes_by_their_floats(clustered):
    model = fitted(DiscreteRIR, clustered, bits=16, rerank=25, random_state=0)
    ids, scores = model.recommend(2, clustered[2], N=5)
    floats = model.item_factors @ model.user_factors[2]
    model.rerank = 0
    shortlist = model.recommend(2, clustered[2], N=25)[0]
    assert_array_equal(ids, shortlist[np.argsort(-floats[shortlist])[:5]])
    assert_allclose(scores, floats[ids], atol=1e-5)


def test_a_model_without_reranking_holds_no_floats_for_items(clustered):
    model = fitted(DiscreteRIR, clustered, random_state=0)
    arrays = [part for part in model.state_dict().values() if isinstance(part, np.ndarray)]
    assert sum(array.nbytes for array in arrays) == 120 * 16 + 90 * 12 + 4
    model.rerank = 10
    with pytest.raises(ValueError, match="fitted with rerank=0"):
        model.recommend(0, clustered[0])


@pytest.mark.parametrize("name", ["dpr", "discrete"])
def test_folded_in_codes_rank_about_as_well_as_stored_ones(name):
    train, test = random_split(power_law_matrix(3000, 500, 90_000), random_state=0)
    model = fitted(CODE_MODELS[name], train, bits=32)
    stored = evaluate(model, train, test)["ndcg@10"]
    codes = model.encode_users(train)
    model.partial_fit_users(np.arange(3000), train)
    assert_array_equal(model.user_codes, codes)
    assert evaluate(model, train, test)["ndcg@10"] > 0.95 * stored


def test_faiss_takes_the_codes_as_they_are(clustered):
    faiss = pytest.importorskip("faiss")
    model = fitted(DPR, clustered, bits=20, random_state=0)
    index = faiss.IndexBinaryFlat(8 * model.item_codes.shape[1])
    index.add(model.item_codes)
    scores = model.recommend(np.arange(120), None, filter_already_liked_items=False)[1]
    assert_array_equal(20 - 2 * index.search(model.user_codes, 10)[0], scores)


@pytest.mark.filterwarnings("error")
def test_dpr_warns_where_most_users_or_items_have_one_or_two_interactions(clustered):
    thin = scipy.sparse.vstack([clustered, *[scipy.sparse.eye(90)] * 2], "csr")
    DPR(8).fit(clustered, False)
    for side, matrix in (("users", thin), ("items", thin.T.tocsr())):
        with pytest.warns(UserWarning, match=f"60% of the {side} have only one or two"):
            DPR(8).fit(matrix, False)


@pytest.mark.parametrize("seed", range(8))
def test_a_recalculated_item_leads_its_list_among_many_equal_ones(seed):
    places = np.arange(256)
    board = scipy.sparse.csr_matrix(((places[:, None] - places) % 2 == 0) - np.eye(256))
    model = DPR(32, random_state=seed)
    model.fit(board, False)
    ids, _ = model.similar_items(places, recalculate_item=True, item_users=board)
    assert (ids[:, 0] == places).all()
    wrong, _ = model.similar_items(places[:-1], recalculate_item=True, item_users=board[1:])
    assert (wrong[:, 0] != places[:-1]).all()

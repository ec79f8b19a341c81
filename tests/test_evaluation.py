import numpy as np
import pytest
from implicit.nearest_neighbours import CosineRecommender
from numpy.testing import assert_array_equal
from scipy.sparse import coo_matrix, csr_matrix

from rir_plugin import RIR, evaluate, leave_one_out_split, random_split
from rir_plugin.data.synthetic import power_law_matrix


def scoring(scores):
    model = RIR()
    model.user_factors, model.item_factors = np.eye(len(scores)), np.transpose(scores)
    return model


class RecommendOnly:
    def __init__(self, model):
        self.recommend = model.recommend


def test_metrics_equal_a_count_by_hand():
    model = scoring([[9, 8, 7, 6, 5, 4], [1, 2, 3, 4, 5, 6], [0, 0, 0, 0, 0, 0]])
    train = csr_matrix([[1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1]])
    test = csr_matrix([[1, 0, 1, 1, 0, 1], [1, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0]])
    # The first user gets 1, 2, 3 and hits at ranks two and three; the second gets 5, 4, 3.
    gain = 1 / np.log2(3) + 1 / 2
    expected = {
        "ndcg@3": gain / (1 + gain) / 2,
        "recall@3": 2 / 3 / 2,
        "precision@3": 2 / 3 / 2,
        "map@3": (1 / 2 + 2 / 3) / 3 / 2,
        "mrr@3": 1 / 2 / 2,
        "hit_rate@3": 1 / 2,
        "coverage@3": 5 / 6,
        "recall@50": 1,
        "precision@50": (3 + 1) / 50 / 2,
        "auc": (2 / 6 + 0) / 2,
    }
    for candidate in (model, RecommendOnly(model)):
        results = evaluate(candidate, train, test, [3, 50], auc=True)
        assert {name: results[name] for name in expected} == pytest.approx(expected)


def test_identical_scores_have_an_auc_of_one_half(clustered):
    train, test = random_split(clustered, random_state=0)
    assert evaluate(scoring(np.ones((120, 90))), train, test, auc=True)["auc"] == 0.5


@pytest.mark.filterwarnings("ignore::implicit.utils.ParameterWarning")
def test_a_model_without_factors_can_be_evaluated(clustered):
    train, test = random_split(clustered.astype(float), random_state=0)
    model = CosineRecommender(K=30)
    model.fit(train, show_progress=False)
    assert evaluate(model, train, test, auc=True)["auc"] > 0.75


def test_unusable_test_sets_are_refused(clustered):
    model = scoring(np.ones((120, 90)))
    with pytest.raises(ValueError, match="shape"):
        evaluate(model, clustered, clustered[:5])
    with pytest.raises(ValueError, match="no interaction that is not in train"):
        evaluate(model, clustered, clustered)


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


def test_generated_data_has_the_size_asked_for_and_no_repeats():
    matrix = power_law_matrix(2000, 900, 40_000)
    assert matrix.nnz == pytest.approx(40_000, rel=0.02)
    matrix.sum_duplicates()
    assert matrix.data.max() == 1

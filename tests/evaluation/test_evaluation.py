import numpy as np
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import CosineRecommender
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from rir_plugin import RIR, evaluate, random_split
from rir_plugin.models.factors import quick_to_score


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


def test_auc_asks_the_model_and_does_not_multiply_its_factors(clustered):
    class Contrary(RIR):
        def score(self, users, items=None):
            return -super().score(users, items)

    class ContraryALS(AlternatingLeastSquares):
        def recommend(self, userid, user_items, N=10):
            scores = -self.user_factors[userid] @ self.item_factors.T
            ids = np.argsort(-scores, axis=1)[:, :N]
            return ids, np.take_along_axis(scores, ids, 1)

    train, test = random_split(clustered, random_state=0)
    with threadpool_limits(1, "blas"):
        for model in (Contrary(3, random_state=0), ContraryALS(3, random_state=0)):
            model.fit(train, False)
            assert evaluate(model, train, test, auc=True)["auc"] < 0.25
            assert evaluate(quick_to_score(model), train, test) == evaluate(model, train, test)

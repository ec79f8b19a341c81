"""What every model promises through implicit's interface."""

import _thread
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from implicit.evaluation import ranking_metrics_at_k
from implicit.utils import ParameterWarning
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_array, csr_array, csr_matrix, hstack, vstack

from rir_plugin import DPR, HybridRIR, random_split
from support.models import MODELS, fitted

LOWEST = np.finfo(np.float32).min
STEPPED = {name: make for name, make in MODELS.items() if name != "hybrid"}
by_epochs = pytest.mark.parametrize("make", STEPPED.values(), ids=STEPPED)


@pytest.fixture(params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture
def model(make, clustered):
    return fitted(make, clustered)


def test_it_recommends_unseen_items_of_the_users_group(model, clustered):
    users = np.arange(120)
    ids, scores = model.recommend(users, clustered, N=5)
    assert ids.dtype == np.int32
    assert np.mean(ids % 3 == users[:, None] % 3) > 0.9
    assert not clustered.toarray()[users[:, None], ids].any()
    assert (np.diff(scores) <= 0).all()


def test_results_do_not_depend_on_batch_n_filters_or_threads(model, clustered):
    ids, scores = model.recommend(np.arange(120), clustered, N=30)
    model.num_threads = 1
    for user in (0, 57, 119):
        alone = model.recommend(user, clustered[user], N=7)
        assert_array_equal(alone[0], ids[user, :7])
        assert_array_equal(alone[1], scores[user, :7])
        without = model.recommend(user, clustered[user], N=7, filter_items=ids[user, :3])[0]
        assert_array_equal(without, ids[user, 3:10])
        among = model.recommend(user, clustered[user], items=ids[user, ::-4])[0]
        assert_array_equal(among, ids[user, 1::4])


def test_filtered_items_come_last_and_minus_one_pads(model, clustered):
    seen = clustered[3].indices
    extra = np.setdiff1d(np.arange(90), seen)[:2]
    ids, scores = model.recommend(3, clustered[3], N=95, filter_items=extra)
    ranked = 90 - len(seen) - 2
    assert ids[ranked:].tolist() == sorted([*seen, *extra]) + [-1] * 5
    assert (scores[ranked:] <= LOWEST).all()
    assert (scores[:ranked] > LOWEST).all()


def test_a_repeated_id_in_items_is_filtered_and_nothing_given_changes(model, clustered):
    row = clustered[3]
    before, seen, unseen = row.copy(), row.indices[0], np.setdiff1d(range(90), row.indices)[0]
    items = np.array([unseen, seen, seen])
    ids, scores = model.recommend(3, row, items=items)
    assert ids.tolist() == [unseen, seen]
    assert scores[1] <= LOWEST
    assert items.tolist() == [unseen, seen, seen]
    assert_array_equal(row.data, before.data)


def test_empty_batches_and_item_lists_give_empty_results(model, clustered):
    assert model.recommend([], clustered[:0], recalculate_user=True)[0].shape == (0, 10)
    assert model.recommend(0, clustered[0], items=[])[0].shape == (0,)
    assert model.similar_items([])[0].shape == (0, 10)
    assert model.similar_items(0, items=[])[0].shape == (0,)


def test_sparse_arrays_work_as_matrices_do(model, clustered):
    expected = model.recommend(4, clustered[4])[0]
    assert_array_equal(model.recommend(4, csr_array(clustered)[[4]])[0], expected)
    assert_array_equal(model.recommend(4, coo_array(clustered.toarray()[4]))[0], expected)


def test_implicits_evaluator_runs_even_past_the_catalogue(make, clustered):
    train, test = random_split(clustered, random_state=0)
    model = fitted(make, train)
    assert ranking_metrics_at_k(model, train, test, K=20, show_progress=False)["precision"] > 0.6
    assert ranking_metrics_at_k(model, train, test, K=200, show_progress=False)["precision"] == 1


@pytest.mark.parametrize("side", ["items", "users"])
def test_similar_rows_start_with_the_query_and_skip_empty_ones(make, clustered, side):
    dense = clustered.toarray()
    dense[:, 3], dense[3] = dense[:, 0], dense[0]  # twins, which tie
    dense[:, 9] = dense[9] = 0
    similar = getattr(fitted(make, csr_matrix(dense)), f"similar_{side}")
    asked = np.arange(9)
    ids, scores = similar(asked, N=8)
    assert_array_equal(ids[:, 0], asked)
    assert scores[:, 0] == pytest.approx(1, abs=1e-5)
    assert (np.diff(scores) <= 0).all()
    assert np.mean(ids % 3 == asked[:, None] % 3) > 0.9
    assert 9 not in similar(0, N=200)[0]
    assert 0 not in similar(0, **{f"filter_{side}": np.array([0, 1])})[0]
    assert set(similar(0, **{side: [6, 1, 6]})[0]) == {1, 6}


def test_a_folded_in_user_depends_on_the_history_alone(model, clustered):
    batch = model.recalculate_user(np.arange(120), clustered)
    assert_array_equal(model.recalculate_user(10**6, clustered[7]), batch[7])
    ids = model.recommend(0, clustered[7], N=5, recalculate_user=True)[0]
    assert np.mean(ids % 3 == 7 % 3) >= 0.8


def test_an_empty_history_gives_finite_scores(model):
    ids, scores = model.recommend(0, csr_matrix((1, 90)), recalculate_user=True)
    assert len(set(ids)) == 10
    assert np.isfinite(scores).all()


def test_a_recalculated_item_finds_its_own_group_whatever_its_id(model, clustered):
    columns = clustered.T.tocsr()
    found = model.similar_items(np.arange(90), 3, True, columns)[0][:, 0] == np.arange(90)
    if isinstance(model, DPR):  # rounding decides some bits, and so which items find their own code
        assert found.mean() > 0.7
    else:
        assert found.mean() > 0.95
        assert model.similar_items(4, 3, True, columns[4])[0][0] == 4
    for unrelated in (0, 500):
        assert (model.similar_items(unrelated, 5, True, columns[4])[0] % 3 == 1).all()


def test_partial_fits_grow_the_model(model, clustered):
    if isinstance(model, HybridRIR):  # a new item has no neighbours until the next fit
        model.without = "neighbours"
        model.fit(clustered, False)
    model.similar_items(0), model.similar_users(0)  # fills the caches that must be dropped
    model.partial_fit_users([122], clustered[5])
    model.partial_fit_items([92], clustered.T.tocsr()[4])
    assert (len(model.user_factors), len(model.item_factors)) == (123, 93)
    assert np.mean(model.recommend(122, clustered[5], N=5)[0] % 3 == 2) >= 0.8
    assert 92 in model.similar_items(4, N=30)[0]
    assert 122 in model.similar_users(5, N=40)[0]
    assert not {90, 91} & set(model.similar_items(4, N=93)[0])
    group = np.arange(1, 120, 3)
    offered = (model.recommend(group, clustered[group], N=35)[0] == 92).any(axis=1)
    assert offered.mean() > 0.9 if isinstance(model, DPR | HybridRIR) else offered[0]


@by_epochs
def test_the_callback_sees_each_epoch_and_a_usable_model(make, clustered):
    model, calls = make(iterations=3, calculate_training_loss=True), []

    def callback(epoch, seconds, loss):
        calls.append((epoch, seconds > 0, np.isfinite(loss), len(model.similar_items(0)[0])))

    model.fit(clustered, False, callback)
    assert calls == [(epoch, True, True, 10) for epoch in range(3)]
    assert_array_equal(model.item_factors, fitted(make, clustered, iterations=3).item_factors)


@by_epochs
def test_a_second_fit_starts_warm(make, clustered):
    model, losses = make(iterations=2, calculate_training_loss=True), []
    for _ in range(2):
        losses.append([])
        model.fit(clustered, False, lambda epoch, seconds, loss: losses[-1].append(loss))
    assert losses[1][0] < losses[0][0]


def test_a_refit_takes_a_larger_or_smaller_matrix(model, clustered):
    larger = hstack([vstack([clustered, clustered[:9]]), vstack([clustered, clustered[:9]])[:, :6]])
    for matrix in (larger.tocsr(), clustered[:60, :45]):
        model.fit(matrix, show_progress=False)
        assert (len(model.user_factors), len(model.item_factors)) == matrix.shape
        assert np.mean(model.similar_items(matrix.shape[1] - 1, N=5)[0] % 3 == 2) >= 0.8


@pytest.mark.parametrize("form", ["coo", "csc", "lil", "dok", "bsr"])
def test_other_formats_give_the_same_model_with_a_warning(make, model, clustered, form):
    with pytest.warns(ParameterWarning):
        other = fitted(make, clustered.asformat(form))
    assert_array_equal(other.item_factors, model.item_factors)


@pytest.mark.parametrize("generator", [np.random.RandomState, np.random.default_rng])
def test_generators_seed_a_model(make, clustered, generator):
    first, again, other = (fitted(make, clustered, random_state=generator(s)) for s in (1, 1, 2))
    assert_array_equal(first.item_factors, again.item_factors)
    assert not np.array_equal(first.item_factors, other.item_factors)


def test_ctrl_c_stops_a_fit_and_leaves_the_model_as_it_was(clustered):
    model = fitted(MODELS["square"], clustered)
    before, model.iterations = model.item_factors.copy(), 10**9
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(clustered, show_progress=False)
    assert_array_equal(model.item_factors, before)


def test_threads_can_recommend_at_once(model, clustered):
    def ask(turn):
        return model.recommend(np.arange(120), clustered, recalculate_user=turn % 2)[0]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(ask, range(32)))
    for turn, result in enumerate(results):
        assert_array_equal(result, ask(turn))


def test_score_gives_the_scores_that_recommend_ranks_by(model, clustered):
    users = np.array([7, 0, 7])
    ids, scores = model.recommend(users, clustered[users], N=6)
    everything = model.score(users)
    assert_allclose(np.take_along_axis(everything, ids, 1), scores, atol=1e-5)
    assert_allclose(model.score(users, ids), scores, atol=1e-5)
    assert_allclose(model.score(users, [4, 2]), everything[:, [4, 2]], atol=1e-5)
    assert_allclose(model.score(users, 4), everything[:, 4], atol=1e-5)
    assert_allclose(model.score(0, 4), everything[1, 4], atol=1e-5)
    assert model.score(users, 4).shape == (3,) and model.score(0, 4).shape == ()
    assert model.score([], [1]).shape == (0, 1) and model.score(0, []).shape == (0,)
    with pytest.raises(IndexError, match="items has the id 90"):
        model.score(0, [90])
    with pytest.raises(ValueError, match="a row for each user"):
        model.score(users, ids[:2])


def test_a_model_from_a_state_dict_is_the_same_model(model, clustered):
    other = type(model).from_state(model.state_dict())
    assert repr(other) == repr(model)
    for recalculate in (False, True):
        found, wanted = (
            m.recommend(np.arange(120), clustered, recalculate_user=recalculate)
            for m in (other, model)
        )
        assert_array_equal(found, wanted)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("side", ["user_factors", "item_factors"])
def test_factors_can_not_be_changed_in_place(clustered, name, side):
    with pytest.raises(ValueError, match="read-only"):
        getattr(fitted(MODELS[name], clustered), side)[3] = 0


def test_assigned_factors_count_and_are_the_models_own(clustered):
    model = fitted(MODELS["square"], clustered, factors=32)
    best, changed = model.recommend(1, clustered[1])[0], model.item_factors.copy()
    changed[best[5]] *= 100
    model.item_factors = changed
    changed[best[5]] = 0
    assert model.recommend(1, clustered[1])[0][0] == best[5]

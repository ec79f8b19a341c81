"""Bad input names its cause, and odd but valid input gives finite results."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import coo_matrix, csr_matrix

from rir_plugin import RIR, kernels
from rir_plugin.arrays.rows import checked_rows
from support.models import MODELS, fitted


def one_hot(shape, *entries):
    return csr_matrix((np.ones(len(entries)), tuple(zip(*entries, strict=True))), shape=shape)


DEGENERATE = {
    "one entry": one_hot((3, 3), (1, 1)),
    "five entries": one_hot((100, 100), (0, 1), (5, 1), (7, 9), (7, 50), (99, 99)),
    "no entry": csr_matrix((4, 5)),
    "every entry": csr_matrix(np.ones((4, 5))),
    "one cell": csr_matrix(np.ones((1, 1))),
    "one user": one_hot((1, 6), (0, 2)),
    "a full row": csr_matrix(np.triu(np.ones((5, 5)))),
    "identical users": csr_matrix(np.tile([1.0, 1, 0, 0], (30, 1))),
    "extreme values": csr_matrix(np.array([[1e300, 0, 1e-300], [0, 1e-300, 0], [0, 1, 1e300]])),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("name", MODELS)
def test_degenerate_matrices_give_finite_results(name, case):
    matrix = DEGENERATE[case]
    model = fitted(MODELS[name], matrix)
    users, items = np.arange(matrix.shape[0]), np.arange(matrix.shape[1])
    for result in (
        model.user_factors,
        model.item_factors,
        model.recommend(users, matrix, recalculate_user=True)[1],
        model.similar_items(items, recalculate_item=True, item_users=matrix.T.tocsr())[1],
        model.similar_users(users)[1],
    ):
        assert np.isfinite(result).all()


@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize("loss", ["square", "logit"])
@pytest.mark.parametrize("solver", ["als", "cd", "cg"])
def test_extreme_strengths_give_finite_factors(case, loss, solver):
    for strengths in ((0, 0), (0, 1e-12), (1e9, 0), (1, 1e15)):
        for normalization in ("none", "log"):
            model = RIR(20, solver, *strengths, 0.5, normalization, 40, loss=loss, random_state=0)
            model.confidence = "linear"
            model.fit(DEGENERATE[case], show_progress=False)
            assert np.isfinite(model.user_factors @ model.item_factors.T).all()


@given(
    st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5), st.integers(-100, 100)), max_size=40),
    st.sampled_from([np.int32, np.int64]),
)
def test_repeats_add_up_and_only_values_above_zero_count(entries, index_type):
    rows, columns, values = np.array(sorted(entries, key=lambda e: e[0]), int).reshape(-1, 3).T
    expected = np.maximum(coo_matrix((values, (rows, columns)), shape=(5, 6)).toarray(), 0)
    matrix = csr_matrix((5, 6), dtype=np.int8)
    matrix.data, matrix.indices = values.astype(np.int8), columns.astype(index_type)
    matrix.indptr = np.searchsorted(rows, range(6)).astype(index_type)
    checked = checked_rows(matrix, "matrix")
    assert_array_equal(checked.to_scipy().toarray(), expected)
    assert len(checked.indices) == np.count_nonzero(expected)
    assert_array_equal(matrix.indices, columns)
    assert_array_equal(matrix.data, values)


@pytest.mark.parametrize(
    ("part", "place", "value", "message"),
    [
        ("data", 0, np.nan, "NaN in row 0"),
        ("data", -1, -np.inf, "infinity in row 119"),
        ("indices", 3, 90, "indices outside 0 to 89"),
        ("indices", 3, -1, "indices outside"),
        ("indptr", 3, 10**6, "indptr"),
        ("indptr", -1, 10**6, "indptr"),
    ],
)
def test_a_damaged_matrix_is_refused_everywhere(clustered, part, place, value, message):
    model = fitted(MODELS["square"], clustered)
    before, users = model.user_factors.copy(), np.arange(120)
    getattr(clustered, part)[place] = value
    for call in (
        lambda: model.fit(clustered),
        lambda: model.recommend(users, clustered),
        lambda: model.partial_fit_users(users, clustered),
        lambda: model.explain(0, clustered, 0),
    ):
        with pytest.raises(ValueError, match=message):
            call()
    assert_array_equal(model.user_factors, before)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m, x: m.recommend(-1, x[0]), IndexError, "userid has the id -1"),
        (lambda m, x: m.recommend([0, 120], x[:2]), IndexError, "id 120"),
        (lambda m, x: m.recommend(0.5, x[0]), ValueError, "userid must be a whole number"),
        (lambda m, x: m.recommend(0, x[0], N=0), ValueError, "N must be"),
        (lambda m, x: m.recommend(0, x), ValueError, "one row for each id: 1, not 120"),
        (lambda m, x: m.recommend(0, x[0].toarray()), ValueError, "sparse"),
        (lambda m, x: m.recommend(0, x[0], filter_items=[90]), IndexError, "filter_items"),
        (lambda m, x: m.recommend(0, x[0], items=[1], filter_items=[2]), ValueError, "not both"),
        (lambda m, x: m.similar_items(90), IndexError, "itemid"),
        (lambda m, x: m.similar_items(0, recalculate_item=True), TypeError, "item_users"),
        (lambda m, x: m.similar_users(0, users=[-2]), IndexError, "users has the id -2"),
        (lambda m, x: m.recalculate_user(0, csr_matrix((1, 91))), ValueError, "91 columns"),
        (lambda m, x: m.partial_fit_users([-1], x[0]), IndexError, "userids"),
        (lambda m, x: m.fit(x.toarray()), TypeError, "sparse"),
        (lambda m, x: m.fit(x.astype(complex)), ValueError, "real numbers"),
        (lambda m, x: m.fit(x[:0]), ValueError, "nothing to fit"),
        (lambda m, x: m.fit(csr_matrix((1, 2**31))), ValueError, "limit"),
        (lambda m, x: type(m)().recommend(0, x[0]), ValueError, "not fitted"),
    ],
)
def test_a_bad_argument_is_named(clustered, name, call, error, message):
    model = fitted(MODELS[name], clustered, iterations=1)
    with pytest.raises(error, match=message):
        call(model, clustered)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("factors", 0),
        ("factors", 2.5),
        ("solver", "sgd"),
        ("rir_weight", -1),
        ("regularization", float("nan")),
        ("regularization", "strong"),
        ("normalization", None),
        ("iterations", True),
        ("dtype", np.float16),
        ("num_threads", -1),
        ("random_state", "x"),
        ("loss", "hinge"),
        ("confidence", 1),
        ("negative_exponent", float("inf")),
    ],
)
def test_a_bad_setting_is_named_when_given_or_assigned(clustered, name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        RIR(**{name: value})
    model = RIR()
    setattr(model, name, value)
    with pytest.raises(ValueError, match=f"^{name} must be"):
        model.fit(clustered)


def test_assigned_factors_of_the_wrong_shape_never_reach_a_kernel(clustered):
    model = fitted(MODELS["square"], clustered)
    model.item_factors = model.item_factors[:50]
    with pytest.raises(ValueError, match="item_factors no longer has the rows"):
        model.recalculate_user(0, clustered[0, :50])
    model.item_factors = model.item_factors[:, :3]
    with pytest.raises(ValueError, match="different numbers of columns"):
        model.recommend(0, clustered[0, :50])


def test_a_level_that_the_processor_lacks_is_refused(level, monkeypatch, clustered):
    assert kernels.square.__name__ == f"rir_plugin.kernels.{level}.square"
    monkeypatch.setenv(kernels.LEVEL_VARIABLE, "avx9000")
    kernels.level.cache_clear()
    with pytest.raises(ValueError, match="RIR_SIMD is 'avx9000'"):
        RIR().fit(clustered, show_progress=False)

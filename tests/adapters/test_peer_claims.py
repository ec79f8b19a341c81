"""What the docs say of implicit, run on it."""

import numpy as np
import pytest
import scipy.sparse
from implicit.cpu.als import AlternatingLeastSquares
from implicit.evaluation import AUC_at_k, precision_at_k
from numpy.testing import assert_array_equal

from rir_plugin import RIR, evaluate, random_split
from support.models import MODELS, fitted
from support.paths import ROOT

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def als(clustered):
    return fitted(AlternatingLeastSquares, clustered, factors=4, random_state=0)


def test_what_als_does_otherwise(als, clustered):
    assert als.recommend(0, clustered[0], N=92)[0][-2:].tolist() == [0, 0]
    disliked, ignored = clustered[0].copy(), clustered[0].copy()
    disliked.data[0], ignored.data[0] = -9, 0
    ignored.eliminate_zeros()
    ours = fitted(MODELS["square"], clustered)
    assert not np.allclose(als.recalculate_user(0, disliked), als.recalculate_user(0, ignored))
    assert_array_equal(ours.recalculate_user(0, disliked), ours.recalculate_user(0, ignored))
    generator = np.random.default_rng(0)
    assert AlternatingLeastSquares(random_state=generator).random_state is generator
    assert isinstance(RIR(random_state=generator).random_state, int)
    assert (
        als.recommend(-1, clustered[119])[0].tolist()
        == als.recommend(119, clustered[119])[0].tolist()
    )


def test_the_names_that_only_als_has_are_in_the_docs(als, clustered):
    ours, page = (
        fitted(MODELS["square"], clustered),
        (ROOT / "docs/matrices.md").read_text("utf-8"),
    )
    lacking = [name for name in dir(als) if name[0] != "_" and not hasattr(ours, name)]
    assert [name for name in lacking if f"`{name}" not in page] == []


def test_implicits_precision_is_pooled_and_its_auc_is_cut_short(clustered):
    train, test = random_split(clustered, 0.3, 0)
    model = fitted(MODELS["square"], train)
    ours, wanted = evaluate(model, train, test, [10], auc=True), test.getnnz(axis=1)
    hits = ours["precision@10"] * 10 * np.count_nonzero(wanted)
    assert precision_at_k(model, train, test, 10, False) == pytest.approx(
        hits / wanted.clip(0, 10).sum()
    )
    assert AUC_at_k(model, train, test, 10, False) < ours["auc"] - 0.05


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", ["coo", "csc", "lil", "dok", "bsr", "dia", "csr"])
def test_every_sparse_format_is_taken_wherever_a_matrix_is(clustered, name, layout):
    def results(convert):
        model = fitted(MODELS[name], convert(clustered), iterations=1)
        rows, columns = convert(clustered[:2]), convert(clustered.T[:2].tocsr())
        model.partial_fit_users([0, 1], rows)
        model.partial_fit_items([0, 1], columns)
        return [
            model.recommend([0, 1], rows)[0],
            model.similar_items([0, 1], recalculate_item=True, item_users=columns)[0],
            model.recalculate_user([0, 1], rows),
            list(evaluate(model, *map(convert, random_split(convert(clustered), 0.2, 0))).values()),
        ]

    other = results(getattr(scipy.sparse, f"{layout}_array"))
    for found, wanted in zip(other, results(lambda matrix: matrix), strict=True):
        assert_array_equal(found, wanted)


@pytest.mark.parametrize("placeholder", [-1, 10**12, None, "guest", 0.5])
def test_any_placeholder_serves_for_a_recalculated_user(clustered, placeholder):
    model = fitted(MODELS["square"], clustered)
    found = [model.recommend(u, clustered[3], recalculate_user=True)[0] for u in (placeholder, 0)]
    assert_array_equal(*found)

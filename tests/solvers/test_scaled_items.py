"""Float users against item codes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import RIR, DiscreteRIR, evaluate, random_split
from rir_plugin.arrays.bits import unpack
from rir_plugin.arrays.rows import checked_rows
from rir_plugin.experiments.synthetic import power_law_matrix
from rir_plugin.solvers.basis import padded_copy
from rir_plugin.solvers.codes.scaled import SampledUsers, signs_of
from support.models import SCALED_MODELS, fitted


@pytest.mark.parametrize("bits", [1, 7, 20])
def test_no_flip_or_other_scale_lowers_the_literal_error(level, clustered, bits):
    generator = np.random.default_rng(bits)
    users, items = (
        generator.normal(size=(rows, bits)) * 0.8 ** np.arange(bits) for rows in (120, 90)
    )
    judges, floats = SampledUsers(users, 90, 1), padded_copy(items, np.float32)
    signs, listed = signs_of(floats, bits), clustered.T.toarray() > 0
    scales = judges.fit(signs, floats, checked_rows(clustered.T, "lists"), 2)

    units = users / np.linalg.norm(users, axis=1, keepdims=True)
    shared = units.T @ units * 30 / 90
    shared += np.eye(bits) * 0.1 * np.trace(shared) / bits

    def least_error(item, code):
        matrix = shared + units[listed[item]].T @ units[listed[item]]
        scale = max(code @ matrix @ items[item] / (code @ matrix @ code), 0)
        return (scale * code - items[item]) @ matrix @ (scale * code - items[item]), scale

    for item, code in enumerate(signs[:, :bits]):
        error, scale = least_error(item, code)
        assert scales[item] == pytest.approx(scale, rel=1e-4)
        others = [*(code * (1 - 2 * np.eye(bits))), np.sign(items[item])]
        assert error <= min(least_error(item, other)[0] for other in others) * 1.001 + 1e-6


def test_the_parts_give_the_score_and_no_float_items_are_kept(clustered):
    model = fitted(SCALED_MODELS["scaled"], clustered)
    assert_array_equal(
        model.item_factors, unpack(model.item_codes, 20) * model.item_scales[:, None]
    )
    ids, scores = model.recommend(np.arange(120), clustered)
    products = np.take_along_axis(model.user_factors @ model.item_factors.T, ids, 1)
    assert_allclose(scores, products, atol=1e-5)
    assert_array_equal(model.recalculate_user(np.arange(120), clustered), model.user_factors)
    sizes = {name: part.shape for name, part in model.state_dict().items() if "item" in name}
    assert sizes == {"item_codes": (90, 3), "item_scales": (90,), "item_counts": (90,)}
    assert model.user_codes is None
    with pytest.raises(ValueError, match="users have no codes"):
        model.encode_users(clustered)


def test_it_ranks_between_binary_users_and_floats():
    train, test = random_split(power_law_matrix(3000, 1000, 60_000), random_state=0)
    models = DiscreteRIR(32), DiscreteRIR(32, float_users=True), RIR(32)
    for model in models:
        model.random_state = 0
        model.fit(train, False)
    binary, scaled, floats = (evaluate(model, train, test)["ndcg@10"] for model in models)
    assert binary < scaled > 0.9 * floats


@pytest.mark.parametrize("other", [{"rerank": 10}, {"margin": 3}])
def test_settings_for_binary_users_are_refused(other):
    with pytest.raises(ValueError, match="for binary users"):
        DiscreteRIR(float_users=True, **other)

"""The second stage: its training against a literal version, and when it earns its place."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from rir_plugin import kernels
from rir_plugin.hybrid.lists import SampledLists
from rir_plugin.hybrid.second_stage import Inputs, Plan, with_second_stage
from rir_plugin.kernels.arguments import TrainingLists

SIGNALS, CONTEXT, CANDIDATES = 5, 3, 32


@settings(max_examples=6)
@given(st.integers(0, 2**32), st.sampled_from([0, 16]))
def test_a_step_is_adamws_on_the_softmaxs_loss(level, seed, hidden):
    generator, bound, rate, decay = np.random.default_rng(seed), 1.5, 0.01, 0.1

    def normal(*shape):
        return generator.normal(0, 0.5, shape).astype(np.float32)

    hits = np.float32(generator.random((4, CANDIDATES)) * (normal(4, CANDIDATES) > 0.6))
    lists = TrainingLists(normal(4, CANDIDATES, 16), normal(4, CONTEXT), normal(*hits.shape), hits)
    scaling, batch = normal(2, 16), np.array([[2, 0, 3]], np.int32)

    def loss(values):
        signals = lists.signals.astype(float) * scaling[0] + scaling[1]
        layers = values[16:].reshape(SIGNALS + CONTEXT + 2, hidden)
        of_context = lists.contexts @ layers[SIGNALS:-2] + layers[-2]
        units = np.maximum(signals[..., :SIGNALS] @ layers[:SIGNALS] + of_context[:, None], 0)
        output = units @ layers[-1]
        scores = lists.offsets + signals @ values[:16] + bound * output / np.hypot(1, output)
        log_shares = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return -np.sum((hits * log_shares)[batch[0]])

    state = np.zeros((3, 16 + (SIGNALS + CONTEXT + 2) * hidden), np.float32)
    state[0] = normal(state.shape[1])
    start, steps = state[0].astype(float), 1e-7 * np.eye(state.shape[1])
    gradient = np.array([loss(start + step) - loss(start - step) for step in steps]) / 2e-7
    rates = np.array([rate], np.float32)
    kernels.network.descend(lists, scaling, (SIGNALS, hidden, bound), batch, rates, 0, decay, state)
    assert_allclose(state[1] / 0.1, gradient, atol=3e-3)
    assert_allclose(np.sqrt(state[2] / 0.01), np.abs(gradient), atol=3e-3)
    is_clear, moved = np.abs(gradient) > 0.01, start - rate * (np.sign(gradient) + decay * start)
    assert_allclose(state[0, is_clear], moved[is_clear], atol=1e-5)


def drawn_lists(count, truth, users=None):
    """Lists with one hit each, which is drawn by the softmax of `truth(signals, contexts)`."""
    generator = np.random.default_rng(count)
    signals = np.zeros((count, CANDIDATES, 16), np.float32)
    signals[..., :SIGNALS] = generator.normal(size=(count, CANDIDATES, SIGNALS))
    contexts = generator.normal(size=(count, CONTEXT)).astype(np.float32)
    chosen = np.argmax(
        truth(signals, contexts) + generator.gumbel(size=(count, CANDIDATES)), axis=1
    )
    hits, owners = np.eye(CANDIDATES, dtype=np.float32)[chosen], np.arange(count) % (users or count)
    return SampledLists(signals, contexts, np.ones_like(hits), hits, owners)


def head_for(lists, threads=2, seed=0):
    used = Inputs(np.ones(SIGNALS, bool), np.ones(CONTEXT, bool))
    weights, generator = np.eye(SIGNALS)[0], np.random.default_rng(seed)
    return with_second_stage(lists, weights, used, Plan(16, 10), generator, threads)


def first_signal(signals, contexts):
    return signals[..., 0]


def by_context(signals, contexts):
    return signals[..., 0] + signals[..., 1] * np.sign(contexts[:, :1])


def test_it_learns_what_no_weighted_sum_can():
    (weights, network, _), fresh = (
        head_for(drawn_lists(3000, by_context)),
        drawn_lists(2000, by_context),
    )
    corrections = np.empty_like(fresh.hits)
    kernels.network.corrections(network, fresh.signals, fresh.contexts, corrections)
    first, ours, best = (
        fresh.gains(scores).sum()
        for scores in (
            fresh.signals[..., 0],
            fresh.scores(weights) + corrections,
            by_context(fresh.signals, fresh.contexts),
        )
    )
    assert best > 1.15 * first and ours - first > 0.7 * (best - first)


def test_it_shrinks_to_nothing_where_the_first_stage_is_right():
    heads = [head_for(drawn_lists(300 + seed, first_signal), seed=seed) for seed in range(20)]
    bounds = [head.network.bound if head.network else 0 for head in heads]
    assert np.count_nonzero(bounds) <= 5 and np.mean(bounds) < 0.1
    assert all(head.network or np.array_equal(head.weights, np.eye(SIGNALS)[0]) for head in heads)


@pytest.mark.parametrize(("count", "users"), [(199, None), (3000, 19)])
def test_too_few_lists_or_users_get_none(count, users):
    assert head_for(drawn_lists(count, by_context, users)).network is None


def test_its_bits_are_the_same_at_any_thread_count():
    one, three = (head_for(drawn_lists(1000, by_context), threads) for threads in (1, 3))
    for ours, theirs in zip(
        (one.weights, *one.network), (three.weights, *three.network), strict=True
    ):
        assert_array_equal(ours, theirs)

"""Trains the second stage on held-out lists, and shrinks it where it does not earn its place."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import kernels
from ..kernels.arguments import Network, TrainingLists
from ..runtime.threads import even_blocks, run
from .heads import Head
from .lists import SampledLists

FEWEST_LISTS = 200  # with a hit, to train on
_FEWEST_USERS = 20  # behind them, to judge by
_FOLDS = 2
_BOUND = 1.0  # on a correction. A search must score all items that this could lift into its list.
_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of the second stage, of which one is kept
_BATCH, _LEAST_STEPS, _DECAY = 32, 100, 0.1
_STEPS_AT_ONCE = 500  # between two chances for Ctrl-C


class Plan(NamedTuple):
    """How large a network is, and how it trains."""

    hidden: int  # units, for each fold
    epochs: int
    rate: float = 0.01


_LINEAR = Plan(0, 3, 0.02)


class Inputs(NamedTuple):
    """Which of the signals and of the context may have a weight."""

    signals: NDArray[np.bool_]
    context: NDArray[np.bool_]


class _Scaling(NamedTuple):
    """What standardises some inputs: a factor and then a shift. Unused inputs become 0."""

    factors: NDArray[np.float32]
    shifts: NDArray[np.float32]

    @classmethod
    def from_rows(cls, rows: NDArray, used: NDArray[np.bool_]) -> "_Scaling":
        spreads = rows.std(axis=0, dtype=np.float64)
        used = np.pad(used, (0, len(spreads) - len(used))) & (spreads > 1e-5)
        # The floor keeps an input that hardly varies here from getting a huge weight.
        factors = used / np.maximum(spreads, 0.1)
        shifts = -factors * rows.mean(axis=0, dtype=np.float64)
        return cls(factors.astype(np.float32), shifts.astype(np.float32))


class _Trainer:
    """Trains on some of the lists, starting from the first stage's scores."""

    def __init__(self, lists: SampledLists, weights: NDArray, used: Inputs) -> None:
        sample = slice(None, None, max(1, len(lists.hits) // 500))
        rows = lists.signals[sample][lists.counts[sample] > 0]
        self.of_signals = _Scaling.from_rows(rows, used.signals)
        self.of_context = _Scaling.from_rows(lists.contexts, used.context)
        self.signals, self.scores = len(weights), lists.scores(weights)
        contexts = lists.contexts * self.of_context.factors + self.of_context.shifts
        offsets = np.where(lists.counts > 0, self.scores + np.log(lists.counts.clip(1)), -1e4)
        self.lists = TrainingLists(lists.signals, contexts, offsets.astype(np.float32), lists.hits)

    def trained(self, rows: NDArray, plan: Plan, seed: int) -> tuple[NDArray, Network]:
        """The change of the weights and the network, both for inputs that are not standardised."""
        generator = np.random.default_rng(seed)
        stride, inputs = (
            self.lists.signals.shape[2],
            self.signals + self.lists.contexts.shape[1] + 1,
        )
        state = np.zeros((3, stride + (inputs + 1) * plan.hidden), np.float32)
        # The output starts at zero, so that training starts from the first stage.
        layers = state[0, stride:].reshape(inputs + 1, plan.hidden)
        layers[:inputs] = generator.normal(0, 0.7 / np.sqrt(inputs), (inputs, plan.hidden))
        steps = max(_LEAST_STEPS, plan.epochs * len(rows) // _BATCH)
        passes = [generator.permutation(rows) for _ in range(steps * _BATCH // len(rows) + 1)]
        batches = np.concatenate(passes)[: steps * _BATCH].reshape(steps, _BATCH).astype(np.int32)
        rates = np.linspace(plan.rate, 0, steps, endpoint=False, dtype=np.float32)
        scaling, shape = np.array(self.of_signals), (self.signals, plan.hidden, _BOUND)

        def descend(part: slice) -> None:
            kernels.network.descend(
                self.lists, scaling, shape, batches[part], rates[part], part.start, _DECAY, state
            )

        run(descend, even_blocks(steps, _STEPS_AT_ONCE), 1)
        factors, shifts = (part[: self.signals, None] for part in self.of_signals)
        of_signals, of_context = layers[: self.signals], layers[self.signals : inputs].copy()
        of_context[-1] += (shifts * of_signals).sum(axis=0)
        of_context[-1] += (self.of_context.shifts[:, None] * of_context[:-1]).sum(axis=0)
        of_context[:-1] *= self.of_context.factors[:, None]
        network = Network(factors * of_signals, of_context, layers[-1].copy(), _BOUND)
        return state[0, : self.signals] * factors[:, 0], network


def refined_weights(
    lists: SampledLists, weights: NDArray, used: Inputs, generator: np.random.Generator
) -> NDArray[np.float64]:
    """Fits the first stage's weights alone, by the same loss. Too few lists change nothing."""
    if len(lists.hits) < FEWEST_LISTS:
        return weights
    trainer, rows = _Trainer(lists, weights, used), np.arange(len(lists.hits))
    return weights + trainer.trained(rows, _LINEAR, int(generator.integers(2**32)))[0]


def with_second_stage(
    lists: SampledLists,
    weights: NDArray,
    used: Inputs,
    plan: Plan,
    generator: np.random.Generator,
    threads: int,
) -> Head:
    """The head with as much of a second stage as earns its place.

    A network is trained without each fold of the users, and is judged on that fold's lists. The
    head gets a share of their mean.
    """
    users, owners = np.unique(lists.users, return_inverse=True)
    if len(owners) < FEWEST_LISTS or len(users) < _FEWEST_USERS:
        return Head(weights)
    trainer = _Trainer(lists, weights, used)
    folds = (generator.permutation(len(users)) % _FOLDS)[owners]
    seeds, corrections = generator.integers(2**32, size=_FOLDS), np.empty_like(trainer.scores)

    def train(fold: int) -> tuple[NDArray, Network]:
        change, network = trainer.trained(np.flatnonzero(folds != fold), plan, seeds[fold])
        of_network = np.empty_like(corrections)
        kernels.network.corrections(network, lists.signals, lists.contexts, of_network)
        corrections[folds == fold] = (of_network + lists.scores(change))[folds == fold]
        return change, network

    changes, networks = zip(*run(train, range(_FOLDS), threads), strict=True)
    if not (share := _earned_share(lists, owners, trainer.scores, corrections)):
        return Head(weights)
    of_signals, of_context, outputs, _ = zip(*networks, strict=True)
    mean = Network(
        np.hstack(of_signals), np.hstack(of_context), np.hstack(outputs) / _FOLDS, share * _BOUND
    )
    return Head(weights + share * np.mean(changes, axis=0), mean)


def _earned_share(
    lists: SampledLists, owners: NDArray, scores: NDArray, corrections: NDArray
) -> float:
    """The share of the corrections with the best gain, less its standard error over the users."""
    gains = np.array([lists.gains(scores + share * corrections) for share in _SHARES])
    by_user = np.array([np.bincount(owners, gain) for gain in gains - gains[0]])
    errors = np.sqrt(by_user.shape[1]) * by_user.std(axis=1)
    return _SHARES[np.argmax(by_user.sum(axis=1) - errors)]

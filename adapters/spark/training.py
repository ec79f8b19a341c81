"""The driver's part of a fit: it holds one Gram matrix and the rotations, and starts the jobs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyspark import RDD, TaskContext

from rir_plugin.kernels import Plan
from rir_plugin.solvers.basis import Basis, Moments, padded_zeros
from rir_plugin.solvers.blocks import Factors, HalfStep, added
from rir_plugin.solvers.objective import Objective
from rir_plugin.solvers.settings import RIRSettings
from rir_plugin.solvers.start import expected_basis, fill_random
from rir_plugin.solvers.steps import PLANS, converging

from .graph import Graph
from .layout import Block
from .storage import Storage, by_block, routed

_FAN_IN = 32  # the most Gram matrices that a task or the driver adds


def task_threads() -> int:
    return max(1, int(TaskContext.get().cpus()))


@dataclass
class Moving:
    """One side's factors. They are rotated only when next used, by `rotation`."""

    name: str
    links: RDD
    update: Callable[..., Factors]
    factors: RDD
    rotation: NDArray


def train(
    graph: Graph,
    settings: RIRSettings,
    interval: int,
    storage: Storage,
    with_users: bool = True,
    warm_start: Callable[[Block, NDArray], None] | None = None,
) -> tuple[Moving, Moving]:
    """Runs SquareSolver's steps on blocks. Returns users and items, not yet all computed.

    Unless `with_users`, it leaves out the users' last step. `warm_start` changes the cold start
    of a block of items.
    """
    rank, objective, plan = settings.factors, graph.objective, PLANS[settings.solver]
    basis = expected_basis(graph.items.count, rank, np.float32)
    starts = (
        by_block(lambda _, got: _user_start(next(got), rank), graph.users.blocks),
        by_block(
            lambda _, got: _item_start(next(got), rank, objective, warm_start), graph.items.blocks
        ),
    )
    users = Moving("users", graph.users.links, HalfStep.users, starts[0], basis.rotation)
    items = Moving("items", graph.items.links, HalfStep.items, starts[1], basis.rotation)
    storage.hold(users.factors)
    storage.hold(items.factors)

    def half_step(side: Moving, fixed: Moving, basis: Basis, plan: Plan, cut: bool) -> Basis:
        """Returns the basis for the next."""
        step = HalfStep(objective, basis, side.rotation @ basis.rotation, plan)
        earlier, side.factors = side.factors, storage.hold(_stepped(step, side, fixed))
        side.rotation, fixed.rotation = np.eye(len(basis.total), dtype=np.float32), basis.rotation
        if cut:
            storage.cut(side.name, side.factors)
        sums = _summed_moments(side.factors)
        storage.release(earlier)
        return Basis.from_moments(sums, rank, np.float32)

    if warm_start:
        basis = Basis.from_moments(_summed_moments(items.factors), rank, np.float32)
    basis = half_step(
        users, items, basis, converging(rank, np.float32) if warm_start else plan, False
    )
    for epoch in range(1, settings.iterations + 1):
        last = epoch == settings.iterations
        cut = interval > 0 and epoch % interval == 0 and not last
        basis = half_step(items, users, basis, plan, cut)
        if last and not with_users:
            break
        basis = half_step(users, items, basis, converging(rank, np.float32) if last else plan, cut)
        # Each side's steps read the other's, so an old file is needed until both have a new one.
        for side in (users, items):
            storage.drop_checkpoints(side.name, keep=1)
    return users, items


def _user_start(block: Block, rank: int) -> Factors:
    return Factors(padded_zeros(len(block.rows), rank, np.float32), None, block.routes)


def _item_start(
    block: Block,
    rank: int,
    objective: Objective,
    warm_start: Callable[[Block, NDArray], None] | None,
) -> Factors:
    """A block's start. An item's depends on its id and the seed, and not on its block."""
    vectors = padded_zeros(len(block.rows), rank, np.float32)
    fill_random(vectors, block.seeds, rank, task_threads())
    if warm_start:
        warm_start(block, vectors)
    return Factors(vectors, objective.negative_weights(block.rows.counts, np.float32), block.routes)


def _stepped(step: HalfStep, side: Moving, fixed: Moving) -> RDD:
    update = side.update

    def solve(_: int, received: Iterator[Any]) -> Factors:
        return update(step, next(received), next(received), received, task_threads())

    parcels = fixed.factors.flatMap(
        lambda pair: pair[1].parcels(pair[0], step.basis, task_threads())
    )
    return by_block(solve, side.links, side.factors, routed(parcels, side.links.getNumPartitions()))


def _summed_moments(factors: RDD) -> Moments:
    """Adds the blocks' moments in order. With treeReduce, arrival would change the bits."""

    def in_order(parts: Iterable[tuple[int, Moments]]) -> Moments:
        return added(part for _, part in sorted(parts, key=lambda pair: pair[0]))

    parts = factors.mapValues(lambda block: block.moments(task_threads()))
    while (count := parts.getNumPartitions()) > _FAN_IN:
        grouped = routed(parts.map(lambda pair: (pair[0] // _FAN_IN, pair)), -(-count // _FAN_IN))
        parts = by_block(lambda _, got: in_order(got), grouped)
    return in_order(parts.collect())

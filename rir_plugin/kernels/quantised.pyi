from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .arguments import (
    Copy,
    DiagonalGram,
    Fixed,
    ItemWeights,
    Objective,
    Plan,
    RowBlock,
    SampleResults,
    UserResults,
)

AVAILABLE: bool
LONGEST: float

class ThreadPool:
    threads: int
    def __init__(self, threads: int, send: Callable[[Callable[[], None]], bool]) -> None: ...

def rotate(
    pool: ThreadPool, rows: NDArray, rotation: NDArray | None, exactly: bool, copy: Copy | None
) -> None: ...
def moments(
    pool: ThreadPool,
    rows: NDArray,
    part_size: int,
    gram_weights: NDArray | None,
    total_weights: NDArray | None,
    parts: tuple[NDArray, NDArray, NDArray],
) -> None: ...
def find_basis(
    pool: ThreadPool, grams: NDArray, totals: NDArray, exactly: bool, basis: DiagonalGram
) -> bool: ...
def update_users(
    factors: NDArray,
    results: UserResults,
    histories: RowBlock,
    user_weights: NDArray[np.void],
    linear_terms: NDArray | None,
    fixed_items: Fixed,
    objective: Objective,
    plan: Plan,
) -> None: ...
def update_items(
    factors: NDArray,
    audiences: RowBlock,
    ready_entries: NDArray | None,
    item_weights: ItemWeights,
    linear_terms: NDArray | None,
    fixed_users: Fixed,
    plan: Plan,
) -> None: ...
def update_logit_users(
    factors: NDArray,
    results: UserResults,
    sample_results: SampleResults,
    samples: RowBlock,
    positive_counts: NDArray[np.int64],
    user_weights: NDArray[np.void],
    fixed_items: Fixed,
    objective: Objective,
    plan: Plan,
) -> None: ...

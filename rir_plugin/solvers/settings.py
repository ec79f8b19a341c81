"""Every model's settings."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from .declaration import FLAG, FLOAT_TYPE, SEED, Range, Settings, number, one_of, setting, whole

STRENGTH = number(0, 1e15, auto=True)


@dataclass(eq=False)
class RIRSettings(Settings):
    factors: int = setting(64, whole(1), "Length of the user and item vectors.")
    solver: str = setting(
        "cg",
        one_of("cg", "als", "cd"),
        "Conjugate gradients (fastest), exact least squares, or coordinate descent.",
    )
    rir_weight: float | str = setting(
        "auto", STRENGTH, "Weight of the regulariser that keeps unseen items' scores together.", Range(0.03, 10, 1, log=True),
    )
    regularization: float | str = setting("auto", STRENGTH, "Weight of the L2 penalty.", Range(0.15, 3, 1, log=True))
    regularization_exponent: float = setting(
        0.5, number(-2, 2), "An item's L2 weight grows with its count to this power.", Range(0, 1, 0.5)
    )
    normalization: str = setting(
        "sqrt",
        one_of("sqrt", "avg", "log", "none"),
        "How a user's weight falls with the number of its pairs.",
    )
    iterations: int = setting(10, whole(1), "Epochs of a fit.")
    dtype: Any = setting(np.float32, FLOAT_TYPE, "Type of the factors and of the arithmetic.")
    num_threads: int = setting(0, whole(0), "Threads; 0 takes every core that the process may use.")
    random_state: Any = setting(None, SEED, "Seed. It gives the same bits at any thread count.")
    calculate_training_loss: bool = setting(
        False, FLAG, "Compute the objective each epoch, for the callback and the progress bar."
    )
    _: KW_ONLY
    loss: str = setting(
        "square", one_of("square", "logit"), "Square on all pairs, or logit on sampled ones."
    )
    confidence: str = setting(
        "binary",
        one_of("binary", "log", "linear"),
        "An interaction weighs 1, log(1 + value) or its value.",
    )
    positive_exponent: float = setting(
        0.0, number(-2, 2), "An interaction's weight falls with its item's count to this power.", Range(-0.2, 0.4, 0)
    )
    negative_exponent: float = setting(
        0.0, number(-2, 2), "An unseen item's weight grows with its count to this power.", Range(-0.4, 0.4, 0)
    )

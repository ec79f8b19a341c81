"""The settings of RIR and of the models with codes."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any

import numpy as np

from ..settings import (
    FLAG,
    FLOAT_TYPE,
    SEED,
    Range,
    Settings,
    number,
    one_of,
    setting,
    whole,
)

MOST_BITS = 1024
STRENGTH = number(0, 1e15, auto=True)

# Takács and Tikk's RankALS, as settings of RIR: no regulariser, and all pairs weigh the same.
RANK_ALS = {
    "rir_weight": 0,
    "normalization": "none",
    "regularization_exponent": 0,
    "positive_exponent": 0,
    "negative_exponent": 0,
}

# Settings that several models have. A dataclass needs a field object of its own for each.
_num_threads = partial(setting, 0, whole(0), "Threads; 0 takes every core that may be used.")
_random_state = partial(setting, None, SEED, "Seed. It gives the same bits at any thread count.")
_training_loss = partial(
    setting, False, FLAG, "Compute the objective each epoch, for the callback and progress bar."
)
_rir_weight = partial(
    setting, "auto", STRENGTH, "Weight of the regulariser that keeps unseen items' scores together."
)
_bits = partial(setting, 64, whole(1, MOST_BITS), "Length of the codes.")
_rounds = partial(
    setting, check=whole(1), meaning="Most rounds of bit flips; a fit ends once none flips."
)


@dataclass(eq=False)
class RIRSettings(Settings):
    """The settings of RIR."""

    factors: int = setting(64, whole(1), "Length of the user and item vectors.")
    solver: str = setting(
        "cg",
        one_of("cg", "als", "cd"),
        "Conjugate gradients (fastest), exact least squares, or coordinate descent.",
    )
    rir_weight: float | str = _rir_weight(Range(0.03, 10, 1, log=True))
    regularization: float | str = setting(
        "auto", STRENGTH, "Weight of the L2 penalty.", Range(0.15, 3, 1, log=True)
    )
    regularization_exponent: float = setting(
        0.5,
        number(-2, 2),
        "An item's L2 weight grows with its count to this power.",
        Range(0, 1, 0.5),
    )
    normalization: str = setting(
        "sqrt",
        one_of("sqrt", "avg", "log", "none"),
        "How a user's weight falls with the number of its pairs.",
    )
    iterations: int = setting(10, whole(1), "Epochs of a fit.")
    dtype: Any = setting(np.float32, FLOAT_TYPE, "Type of the factors and of the arithmetic.")
    num_threads: int = _num_threads()
    random_state: Any = _random_state()
    calculate_training_loss: bool = _training_loss()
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
        0.0,
        number(-2, 2),
        "An interaction's weight falls with its item's count to this power.",
        Range(-0.2, 0.4, 0),
    )
    negative_exponent: float = setting(
        0.0,
        number(-2, 2),
        "An unseen item's weight grows with its count to this power.",
        Range(-0.4, 0.4, 0),
    )


@dataclass(eq=False)
class DPRSettings(Settings):
    """The settings of DPR."""

    bits: int = _bits()
    user_balance: float | str = setting(
        "auto",
        STRENGTH,
        "Pull of user bits towards balance and no correlation.",
        Range(0.05, 10, 1, log=True),
    )
    item_balance: float | str = setting(
        "auto", STRENGTH, "The same for item bits.", Range(0.05, 10, 1, log=True)
    )
    _: KW_ONLY
    initialization: str = setting(
        "relaxed", one_of("relaxed", "random"), "Start from the same problem in floats, or not."
    )
    iterations: int = _rounds(6)
    num_threads: int = _num_threads()
    random_state: Any = _random_state()
    calculate_training_loss: bool = _training_loss()


@dataclass(eq=False)
class DiscreteRIRSettings(Settings):
    """The settings of DiscreteRIR."""

    bits: int = _bits()
    rerank: int = setting(
        0, whole(0), "Keep float factors too, and order this many nearest items by them."
    )
    _: KW_ONLY
    float_users: bool = setting(
        False,
        FLAG,
        "Keep users as floats, and a scale beside each item's code. It ranks far better.",
    )
    rir_weight: float | str = _rir_weight(Range(0.2, 4, 1, log=True))
    margin: float | str = setting(
        "auto",
        number(0, 1e6, auto=True),
        "The score by which a user's items should lead the others.",
        Range(0.5, 2, 1, log=True),
    )
    regularization: float | str = setting(
        "auto", STRENGTH, "Weight of the L2 penalty in the RIR that the codes start from."
    )
    iterations: int = _rounds(3)
    num_threads: int = _num_threads()
    random_state: Any = _random_state()
    calculate_training_loss: bool = _training_loss()

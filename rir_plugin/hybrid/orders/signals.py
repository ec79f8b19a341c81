"""The signals whose weighted sum scores the rest of a cart, in the order of kernels/carts.pyx."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .companions import Companions


class CartSignal(NamedTuple):
    """A term of a cart's score. Files and `explain` know it by its name."""

    name: str
    anonymous: float  # its weight before any is fitted
    known: float  # and that for a known user
    scale: float = 0  # a personal one is log(1 + scale * a sum)


OF_CART = (
    CartSignal("ordered with the cart", 0.1, 0.1, 100),
    CartSignal("in small orders with the cart", 0.2, 0.2, 100),
    CartSignal("lately ordered with the cart", 0.4, 0.3, 100),
    CartSignal("strongest tie to the cart", 0.3, 0.3, 30),
    CartSignal("broad ties to the cart", 0, 0, 10),
    CartSignal("cosine with the cart", 0.2, 0.2, 50),
    CartSignal("sharp cosine with the cart", 0.3, 0.3, 100),
    CartSignal("share of the cart tied to it", 0, 0, 2),
    CartSignal("seldom without the cart", 0, 0, 10),
)
OF_USER = (
    CartSignal("had", 0, 0.3, np.e - 1),
    CartSignal("times had", 0, 0.3, 1),
    CartSignal("had lately", 0, 0.5, 3),
    CartSignal("bought lately", 0, 0, 1),
    CartSignal("just had", 0, 0, 3),
    CartSignal("a staple of theirs", 0, 0.3, 5),
    CartSignal("last had with the cart", 0, 0.3, 10),
)
OF_ITEMS = (
    CartSignal("orders", 0, 0),
    CartSignal("recent orders", 0.1, 0.1),
    CartSignal("orders of the last days", 0.3, 0.3),
    CartSignal("often ordered again", 0, 0),
    CartSignal("often in small orders", 0, 0),
)
SIGNALS = (*OF_CART, *OF_USER, *OF_ITEMS)
CONTEXT = (
    "items in the cart",
    "the cart's orders",
    "items had",
    "most times had",
    "share of the cart had",
    "time since the last event",
)
SCALES = np.array([signal.scale for signal in (*OF_CART, *OF_USER)], np.float32)


def item_values(companions: Companions) -> NDArray[np.float32]:
    """The values of OF_ITEMS."""
    (orders, small, recent), (latest, users, of_users) = companions.totals.T, companions.habits.T
    values = (
        1 + orders,
        0.3 + recent,
        0.3 + latest,
        (of_users + 3) / (users + 3),
        (small + 2) / (orders + 3),
    )
    return np.log(np.column_stack(values), dtype=np.float32)

"""The choices in splitting and weighting, declared once for Python, YAML and the command line."""

import math
from dataclasses import dataclass

from ..settings import Check, Settings, number, one_of, optional, setting, whole

NO_TARGET = "none"
TIME_SPLITS = ("time", "global-time", "last")
NEXT_SPLITS = ("sessions", "sequences")  # the next-item papers', which predict event by event
CASE_SPLITS = (*NEXT_SPLITS, "carts")  # these judge lists for cases, and not for stored users
SPLITS_OF_A_SHOP = ("time", "global-time", "carts")  # the others follow the papers' protocols
VALIDATION_SPLITS = ("random", *TIME_SPLITS)
SPLITS = ("random", "leave-one-out", *TIME_SPLITS, *CASE_SPLITS, "items")
SHOP_LISTS = ("home", "again", "cart", "together")  # that a benchmark can judge


@dataclass(eq=False, kw_only=True)
class Weighting(Settings):
    """The options that say how events merge into interactions, and which of those train."""

    repeats: str = setting(
        "auto",
        one_of("auto", "sum", "latest"),
        'How the events of one pair merge; "auto" takes the latest rating, and adds up all else.',
        metavar="RULE",
    )
    min_value: float | None = setting(
        None,
        optional(number(-math.inf, math.inf)),
        "Pairs whose merged value is less count as seen, but don't train. All others do, even low "
        "ratings.",
        metavar="X",
    )
    min_count: int = setting(
        1,
        whole(1),
        "Drop users and items with fewer interactions, until none is left to drop.",
        metavar="N",
    )
    target: str | None = setting(
        None,
        optional(Check("a kind of event", str.__str__)),
        'The kind to predict, or "none". The default is one that plainly means a purchase.',
        metavar="KIND",
    )

"""The choices in splitting and weighting, declared once for Python, YAML and the command line."""

import math
from dataclasses import dataclass

from ..validation import Settings, number, optional, setting, whole

TIME_SPLITS = ("time", "global-time")
SPLITS = ("random", "leave-one-out", *TIME_SPLITS)


@dataclass(eq=False, kw_only=True)
class Weighting(Settings):
    min_value: float | None = setting(
        None,
        optional(number(-math.inf, math.inf)),
        "Drop pairs whose values add up to less.",
        metavar="X",
    )
    min_count: int = setting(
        1,
        whole(1),
        "Drop users and items with fewer interactions, until none is left to drop.",
        metavar="N",
    )

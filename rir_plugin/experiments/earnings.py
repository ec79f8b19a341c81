"""What the served lists have earned, and their lift over the control group (docs/live.md)."""

import datetime
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..journal.lists import Arm
from ..journal.outcomes import OF_DAYS, OF_PEOPLE, Tallies

Earnings = dict[str, Any]  # as JSON holds it
# For each rate, what is counted and what it is counted among.
RATES = {
    "click_rate": ("clicked", "lists"),
    "purchase_rate": ("bought", "lists"),
    "buyers": ("has_bought", "people"),
}
_FEWEST = 10  # people with such an outcome in each group, for an interval to mean something


def earnings(tallies: Tallies) -> Earnings:
    """The rates by scenario and by day, and a comparison for each size of the control group.

    Lists from a time with another control group, or with none, would compare two seasons.
    """
    people, days = tallies
    scenarios = [
        {"scenario": name, "group": Arm(arm).name.lower()} | _rates(rows)
        for (name, arm), rows in people.groupby(["scenario", "arm"])
    ]
    lifts = []
    for share, rows in people[people["share"] > 0].groupby("share"):
        parts = [*rows.groupby("scenario")]
        for name, part in [(None, rows), *parts * (len(parts) > 1)]:
            groups = [_by_person(part[part["arm"] == arm]) for arm in (Arm.MODEL, Arm.CONTROL)]
            if any(map(len, groups)):
                compared = {rate: _lift(groups, *columns) for rate, columns in RATES.items()}
                sizes = {"people": len(groups[0]), "people_in_control": len(groups[1])}
                lifts.append({"share": float(share), "scenario": name} | sizes | compared)
    by_day = [
        {"day": str(datetime.date(1970, 1, 1) + datetime.timedelta(int(day)))}
        | {"group": Arm(arm).name.lower()}
        | _rates(rows)
        for (day, arm), rows in days.groupby(["day", "arm"])
    ]
    return {"scenarios": scenarios, "lifts": lifts, "days": by_day}


def _rates(rows: pd.DataFrame) -> dict[str, Any]:
    counts = {name: int(rows[name].sum()) for name in OF_DAYS}
    return counts | {
        rate: counts[hits] / counts[among]
        for rate, (hits, among) in RATES.items()
        if hits in counts
    }


def _by_person(rows: pd.DataFrame) -> pd.DataFrame:
    sums = rows.groupby("person")[OF_PEOPLE].sum()
    return sums.assign(has_bought=(sums["followed"] + sums["bought"] > 0) * 1, people=1)


def _lift(groups: list[pd.DataFrame], hits: str, among: str) -> dict[str, Any]:
    """The ratio of two rates, less 1, with its 95% interval.

    One person's lists are alike, so the variance is over people, by the delta method. The degrees
    of freedom follow the few heavy users who make up most of it.
    """
    ours, theirs = (float(g[hits].sum() / g[among].sum()) if len(g) else None for g in groups)
    lift = ours / theirs - 1 if ours is not None and theirs else None
    compared = {"model": ours, "control": theirs, "lift": lift, "interval": None}
    if lift is None or min((group[hits] > 0).sum() for group in groups) < _FEWEST:
        return compared
    # Each person's effect on the logarithm of their group's rate, were they left out.
    effects = (
        (g[hits] / g[hits].sum() - (weight := g[among] / g[among].sum())) / (1 - weight)
        for g in groups
    )
    squares = np.concatenate([effect**2 for effect in effects])
    freedom = max(2 * squares.sum() ** 2 / max((squares**2).sum(), 1e-300), 2)
    width = stdtrit(freedom, 0.975) * squares.sum() ** 0.5
    return compared | {"interval": [float((1 + lift) * np.exp(s * width) - 1) for s in (-1, 1)]}

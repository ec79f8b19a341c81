"""How many of an item's later buyers `best_users` finds, over taking the most active users."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import parser, print_header, print_row

from rir_plugin import RIR, HybridRIR, Recommender, read_events

MOST_ITEMS, LENGTHS = 1000, (10, 100)


def ratios(
    recommender: Recommender, events: pd.DataFrame, past: pd.DataFrame, later: pd.DataFrame
) -> list[str]:
    """The baseline is the better of those with most events and those with most items.

    `past` and `later` have the purchases, and `events` all that came before the cut.
    """
    had = past.groupby("item")["user"].agg(set)
    later = later[
        later["user"].isin(recommender.user_ids) & later["item"].isin(recommender.item_ids)
    ]
    is_new = [user not in had.get(item, ()) for user, item in later[["user", "item"]].to_numpy()]
    buyers = later[is_new].groupby("item")["user"].agg(set)
    buyers = buyers.sample(min(MOST_ITEMS, len(buyers)), random_state=0)
    active = [rows["user"].value_counts().index for rows in (events, events.drop_duplicates())]
    hits = np.zeros((3, len(LENGTHS)))
    for item, wanted in buyers.items():
        lists = [recommender.best_users(item, max(LENGTHS))["user"].tolist()]
        lists += [users[~users.isin(had.get(item, ()))][: max(LENGTHS)] for users in active]
        hits += [[len(wanted.intersection(users[:n])) for n in LENGTHS] for users in lists]
    return [f"{ours:.0f} / {best:.0f}" for ours, best in zip(hits[0], hits[1:].max(0), strict=True)]


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("logs", nargs="+", type=Path, help="with times")
    kinds = HybridRIR, RIR
    print_header("Log", *(f"{kind.__name__}, {n} users" for kind in kinds for n in LENGTHS))
    for path in arguments.parse_args().logs:
        past, later = read_events(path).split(0.1)
        fitted = [Recommender(kind(random_state=0)).fit(past, False) for kind in kinds]
        frames = [part.to_frame() for part in (past, later)]
        active = frames[0][["user", "item"]]
        if target := fitted[0].summary.get("target"):
            frames = [frame[frame["kind"] == target] for frame in frames]
        print_row(path.stem, *(cell for r in fitted for cell in ratios(r, active, *frames)))


if __name__ == "__main__":
    main()

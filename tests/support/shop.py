"""A generated shop, in which order, trend, repeats and kinds all say something."""

import numpy as np
import pandas as pd


def shop_log(users=300, items=120, events=6000, seed=0):
    generator, rows, histories = np.random.default_rng(seed), [], {}
    for time in range(events):
        user, luck = int(generator.integers(users)), generator.random()
        had, kind = histories.setdefault(user, []), "view"
        if had and had[-1][1] == "cart":
            item, kind = had[-1][0], "buy"
        elif had and luck < 0.35:
            item = (had[-1][0] + 3) % items
        elif had and luck < 0.5:
            item = had[0][0]
        elif luck < 0.7:
            item = 12 * (time * 4 // events) + int(generator.integers(12))
        else:
            item, kind = 3 * int(generator.integers(items // 3)) + user % 3, "cart"
        had.append((item, kind))
        rows.append((f"u{user}", f"{item:03}", 1_700_000_000 + 600 * time, kind))
    return pd.DataFrame(rows, columns=["user", "item", "time", "event"])

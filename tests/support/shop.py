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


def shop_items(count=120):
    numbers = np.arange(count)
    columns = {"item": [f"{n:03}" for n in numbers], "title": [f"Thing {n}" for n in numbers]}
    columns |= {"brand": [f"b{n % 3 + n // 60}" for n in numbers], "price": numbers % 23 / 2}
    tags = [f"t{n % 5}|x{n % 7}" for n in numbers]
    return pd.DataFrame(columns | {"tags": tags, "stock": numbers % 4})


def shop_export():
    """As a till writes it: with guests, returns, and ids that have passed through floats."""
    log = shop_log(60, 80, 900)
    customers = log["user"].str[1:].astype(int).map(lambda n: {0: 12346, 2: None}.get(n, 17849 + n))
    return pd.DataFrame(
        {
            "InvoiceNo": 536365 + log.index // 3,
            "StockCode": log["item"],
            "Description": "THING, " + log["item"],
            "Quantity": np.where(log.index % 50 == 7, -1, 6),
            "InvoiceDate": pd.to_datetime(log["time"], unit="s"),
            "UnitPrice": 2.55,
            "CustomerID": customers,
        }
    )


def grocer_log(users=80, orders=1500, seed=0):
    """Orders in which item 2n brings 2n + 1, many have 000 and 001, and each user has a staple."""
    generator, rows = np.random.default_rng(seed), []
    for order in range(orders):
        user = int(generator.integers(users))
        pairs = 2 * generator.integers(5, 50, generator.integers(1, 4))
        items = [*pairs, *(pairs + 1)[generator.random(len(pairs)) < 0.8]]
        items += np.compress(
            generator.random(3) < [0.4, 0.4, 0.6], [0, 1, 100 + user % 20]
        ).tolist()
        time = 1_700_000_000 + 9000 * order
        rows += [(f"u{user}", f"{i:03}", time + n, f"o{order}") for n, i in enumerate(set(items))]
    return pd.DataFrame(rows, columns=["user", "item", "time", "order_id"])

"""Reading a log from PostgreSQL, beside its own COPY to a file. It starts a server for that."""

import argparse

from common import in_turns, print_header, print_row, seconds
from live_common import postgres

from rir_plugin import Database, read_events
from rir_plugin.io.databases import database_source

_ORDERS = """CREATE UNLOGGED TABLE orders AS SELECT
    n / 5 AS order_id, (n / 5 * 7919) % 500000 AS customer_id,
    'sku-' || (100000 * random() ^ 3)::int AS sku, 1 + (3 * random())::int AS quantity,
    timestamptz '2026-01-01' + n / 5 * interval '10 seconds' AS created_at
FROM generate_series(1::bigint, {}) AS n"""


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=10_000_000)
    arguments.add_argument("--rounds", type=int, default=3)
    options = arguments.parse_args()
    with postgres.running() as server:
        postgres.execute(url := server.url(), _ORDERS.format(options.rows), "VACUUM orders")
        works = {
            "COPY to a file": lambda: postgres.execute(url, f"COPY orders TO '{server.folder}/a'"),
            "To Arrow": lambda: database_source(Database(url)),
            "`read_events`": lambda: read_events(url),
        }
        timers = {name: lambda work=work: seconds(work) for name, work in works.items()}
        times = in_turns(options.rounds, timers)
    print_header("Reading", "Seconds", "Over COPY")
    for name, time in times.items():
        print_row(name, f"{time:.2f}", f"{time / times['COPY to a file']:.2f}x")


if __name__ == "__main__":
    main()

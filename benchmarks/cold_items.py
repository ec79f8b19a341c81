"""A hybrid's fit with many items that have a description and no events, over one with none."""

from functools import partial
from pathlib import Path

import pandas as pd
from common import in_turns, parser, print_header, print_row, seconds

from rir_plugin import HybridRIR, Recommender, read_events
from rir_plugin.io.item_tables import read_item_table
from rir_plugin.recommender.frames import described


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--events", type=int, default=60_000)
    arguments.add_argument("--items", type=int, default=40_000)
    options = arguments.parse_args()
    print_header("Log", "Without (s)", "With", "Ratio")
    for path in map(Path, options.data):
        log = read_events(path).to_frame().sort_values("time", kind="stable")[-options.events :]
        table = read_item_table(path.with_suffix(".items.parquet"))
        used = described(pd.DataFrame({"item": table.items.ids}), table.columns)
        used = used[used["item"].isin(log["item"])]
        unused = used.sample(options.items, replace=True, random_state=0)
        unused["item"] = [f"unused {n}" for n in range(options.items)]
        model = HybridRIR(random_state=0, num_threads=options.threads)
        fits = {
            name: partial(seconds, partial(Recommender(model).fit, log, item_features=items))
            for name, items in (("without", used), ("with", pd.concat([used, unused])))
        }
        without, both = in_turns(options.rounds, fits).values()
        print_row(path.stem, f"{without:.2f}", f"{both:.2f}", f"{both / without:.2f}")


if __name__ == "__main__":
    main()

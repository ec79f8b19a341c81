"""SparkHybridRIR's NDCG@10 on a log's last tenth, over the local hybrid's, as means over seeds.

These logs fit in its sample, so it also runs with a sample of only a share of each.
"""

import tempfile
from pathlib import Path

import numpy as np
from common import parser, print_header, print_row
from rir_plugin.adapters.spark import SparkHybridRIR
from spark_als import start_spark

from rir_plugin import HybridRIR, evaluate, read_events
from rir_plugin.evaluation.timeline import Timeline


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--shares", type=float, nargs="+", default=[1, 0.25])
    options = arguments.parse_args()
    session, ratios = start_spark(f"local-cluster[{options.threads},1,6144]"), []
    print_header("Log", "One machine", *(f"Sampling {share:.0%}" for share in options.shares))
    for path in options.data:
        events = read_events(path)
        parts, past = Timeline(events, False).split(0.1), events.split(0.1)[0].to_frame()
        past = past.rename(columns={"value": "rating" if events.are_ratings else "quantity"})
        results = []
        with tempfile.TemporaryDirectory() as folder:
            past.to_parquet(file := f"{folder}/past", index=False)
            frame = session.read.parquet(file)
            for seed in range(options.rounds):
                models = [HybridRIR(random_state=seed)]
                models[0].fit(parts.train, events=parts.events)
                for share in options.shares:
                    hybrid = SparkHybridRIR(seed=seed, sampleEvents=int(share * len(past)))
                    local = hybrid.fit(frame).to_local()
                    assert np.array_equal(local.item_ids, parts.events.item_ids)
                    assert np.array_equal(local.user_ids, parts.events.user_ids)
                    models.append(local.model)
                results.append([evaluate(m, parts.seen, parts.test)["ndcg@10"] for m in models])
        local, *ours = np.mean(results, axis=0)
        ratios.append(np.divide(ours, local))
        print_row(Path(path).stem, f"{local:.4f}", *(f"{ratio:.3f}x" for ratio in ratios[-1]))
    print_row("Geometric mean", "", *(f"{r:.3f}x" for r in np.exp(np.log(ratios).mean(axis=0))))


if __name__ == "__main__":
    main()

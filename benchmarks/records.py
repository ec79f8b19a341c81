"""The default model on the next-item benchmarks: its share of the best published figure, and time.

Give each set's file. A name with ".train." has its test sessions beside it, under ".test.".
"""

from pathlib import Path

import numpy as np
from common import parser, print_header, print_row, seconds

from rir_plugin import HybridRIR, read_events
from rir_plugin.evaluation.choosing import as_in_papers
from rir_plugin.evaluation.sequences import Sequences, given_sessions
from rir_plugin.evaluation.timeline import Parts
from rir_plugin.experiments.charts import chart

# By the start of a file's name. docs/results/next.md has the sources.
PUBLISHED = {
    "diginetica": ("Diginetica", {"hit_rate@20": 0.5786, "mrr@20": 0.2049}),
    "yoochoose": ("Yoochoose 1/64", {"hit_rate@20": 0.7262, "mrr@20": 0.3261}),
    "ml-1m": ("MovieLens-1M", {"ndcg@10": 0.1813}),
    "beauty": ("Beauty", {"ndcg@10": 0.0611}),
    "toys": ("Toys", {"ndcg@10": 0.0580}),
}
METRICS = {"hit_rate@20": "P@20", "mrr@20": "MRR@20", "ndcg@10": "NDCG@10"}


def parts_of(path: Path) -> Parts:
    events, weighting = read_events(path), as_in_papers({})
    if ".train." not in path.name:
        return Sequences(events, True, weighting).split(0)
    test = read_events(path.with_name(path.name.replace(".train.", ".test.")))
    return given_sessions(events.to_interactions(**weighting), events, test, weighting)


def measure(parts: Parts, model: HybridRIR) -> dict[str, float]:
    fit = seconds(lambda: model.fit(parts.train, events=parts.events))
    figures = parts.cases.figures(parts.cases.lists(model, 20), [10, 20])
    return {"fit": fit} | {name: figures[name].mean() for name in METRICS}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--without", default="", help="signals, as for the model")
    arguments.add_argument("--plot", type=Path, metavar="SVG")
    options, points = arguments.parse_args(), {}
    settings = {"num_threads": options.threads, "without": options.without}
    print(f"The mean over {options.rounds} seeds.")
    print_header("Data", "Metric", "HybridRIR", "Best published", "Ratio", "Fit (s)")
    for path in map(Path, options.data):
        title, records = next(PUBLISHED[key] for key in PUBLISHED if path.name.startswith(key))
        parts, seeds = parts_of(path), range(options.rounds)
        runs = [measure(parts, HybridRIR(random_state=seed, **settings)) for seed in seeds]
        fit = float(np.median([run["fit"] for run in runs]))
        for metric, record in records.items():
            ours, name = np.mean([run[metric] for run in runs]), METRICS[metric]
            print_row(title, name, f"{ours:.4f}", record, f"{ours / record:.3f}x", f"{fit:.2f}")
            points[f"{title}, {name}"] = [(fit, 100 * ours / record)]
    if options.plot:
        longest = max(point[0] for (point,) in points.values())
        points["The best published figure"] = [(0, 100), (1.1 * longest, 100)]
        titles = f"seconds to fit on {options.threads} cores", "% of the best published figure"
        options.plot.write_text(chart(points, *titles, log_x=False), "utf-8")


if __name__ == "__main__":
    main()

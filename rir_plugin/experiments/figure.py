"""Which of a benchmark's results a chart shows."""

from collections import defaultdict
from typing import Any, NamedTuple

from ..evaluation.metrics import parse_metric
from ..settings import one_of
from .benchmark import Entry
from .charts import chart
from .table import aligned, point_label, title

Results = list[dict[str, Any]]
_WITH_LOSS = "calculate_training_loss"


class Figure(NamedTuple):
    """What a chart of a benchmark shows on its axes."""

    x: str  # "epochs", "fit_seconds", a swept setting, or a title for each model's last one
    y: str  # a metric, "fit_seconds" or, against epochs, "loss"
    log: str = ""  # the axes that are logarithmic

    @classmethod
    def from_values(cls, values: dict[str, Any]) -> "Figure":
        if not {"x", "y"} <= set(values):
            raise ValueError("figure needs an x and a y")
        log = one_of("", "x", "y", "xy").validate("log", values.get("log", ""))
        figure = cls(str(values["x"]), str(values["y"]).lower(), log)
        if figure.y != ("loss" if figure.is_curve else "fit_seconds"):
            parse_metric(figure.y)
        return figure

    @property
    def is_curve(self) -> bool:
        return self.x == "epochs"

    @property
    def is_sweep(self) -> bool:
        return self.x not in ("epochs", "fit_seconds")

    def axis(self, point: dict[str, Any]) -> str:
        """The swept setting that x shows."""
        return self.x if self.x in point else list(point)[-1]

    def check(self, metrics: list[str], entries: list[Entry]) -> None:
        """Refuses a figure that can't be drawn, before anything is measured."""
        if self.y not in (*metrics, "loss", "fit_seconds"):
            raise ValueError(f"the figure shows {self.y}, but the metrics are {', '.join(metrics)}")
        if self.y == "loss" and not any(e.config.params.get(_WITH_LOSS) for e in entries):
            raise ValueError(f"the figure shows the loss, but no model has {_WITH_LOSS}")
        places = [entry.point[self.axis(entry.point)] for entry in entries if entry.point]
        if self.is_sweep and not (places and all(isinstance(x, int | float) for x in places)):
            raise ValueError(f"a figure against {self.x} needs a sweep of numbers")

    def series(self, results: Results) -> dict[str, list[tuple[float, float]]]:
        lines: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for result in results:
            if self.is_curve:
                points = [(p["epochs"], p[self.y]) for p in result["curve"] if self.y in p]
                lines[result["label"]] += points
            elif not self.is_sweep:
                lines[result["label"]].append((result["mean"][self.x], result["mean"][self.y]))
            elif result["point"]:
                others = dict(result["point"])
                place = others.pop(self.axis(others))
                lines[point_label(result["name"], others)].append((place, result["mean"][self.y]))
        return {name: line for name, line in lines.items() if line}

    def svg(self, results: Results) -> str:
        axes = title(self.x), title(self.y), "x" in self.log, "y" in self.log
        return chart(self.series(results), *axes)

    def table(self, results: Results) -> str:
        lines = {name: dict(line) for name, line in self.series(results).items()}
        places = sorted({x for line in lines.values() for x in line})
        rows = [
            [name, *(f"{line[x]:.6g}" if x in line else "-" for x in places)]
            for name, line in lines.items()
        ]
        return aligned([[f"{self.y} by {self.x}", *(f"{x:g}" for x in places)], *rows])

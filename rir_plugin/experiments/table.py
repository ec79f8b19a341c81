"""Results as a table of text."""

from collections.abc import Sequence
from typing import Any

from ..evaluation.carts import KNOWN_USER
from ..evaluation.next_events import KNOWN_ITEMS
from .judging import GROUPS, VIEWS

CERTAINTY = "With 95% intervals over users, and p of a paired test against the best baseline"
_TITLES = {
    "fit_seconds": "fit (s)",
    "recommend_seconds": "top 10 (s)",
    "lists_seconds": "lists (s)",
    "queries_per_second": "queries/s",
    "bytes_per_item": "bytes/item",
}


def title(column: str) -> str:
    return _TITLES.get(column, column)


def point_label(name: str, point: dict[str, Any]) -> str:
    return ", ".join([name, *(f"{setting}={value}" for setting, value in point.items())])


def cell(result: dict[str, Any], column: str) -> str:
    mean, spread = result["mean"].get(column), result["std"].get(column)
    if mean is None:
        return "-"
    if column.endswith("seconds"):
        return f"{mean:.3f}"
    if "_per_" in column:
        return f"{mean:,.0f}"
    return f"{mean:.4f}" if spread is None else f"{mean:.4f} ± {spread:.4f}"


def heading(record: dict[str, Any]) -> str:
    data, machine = record["data"], record["machine"]
    return (
        f"{data['users']:,} users, {data['items']:,} items, {data['interactions']:,} interactions; "
        f"{record['splits']} x {record['split']} split; "
        f"{machine['simd']} on {machine['threads']} threads"
    )


def columns_for(results: list[dict[str, Any]], metrics: list[str]) -> list[str]:
    """The table's columns. Among codes, the first metric is given under random ties too."""
    shuffled, times = f"{metrics[0]} random ties", ["fit_seconds", "recommend_seconds"]
    if "lists_seconds" in results[0]["mean"]:
        times[1] = "lists_seconds"
    if not any(shuffled in result["mean"] for result in results):
        return metrics + times
    return [metrics[0], shuffled, *metrics[1:], *times, "queries_per_second", "bytes_per_item"]


def table_rows(results: list[dict[str, Any]], columns: Sequence[str]) -> list[list[str]]:
    """The table's cells, the titles first. Published figures follow the model they are for."""
    rows = [["model", *map(title, columns)]]
    for result in results:
        rows.append([result["label"], *(cell(result, column) for column in columns)])
        if result["published"]:
            published = {"mean": result["published"], "std": {}}
            rows.append(["  published", *(cell(published, column) for column in columns)])
    return rows


def certainty_rows(results: list[dict[str, Any]], metrics: list[str]) -> list[list[str]]:
    """Each metric and the first one's views, with 95% intervals and the paired test's p."""
    views = (metrics[0] + view for view in (*VIEWS, KNOWN_ITEMS, KNOWN_USER, *GROUPS))
    columns = [name for name in (*metrics, *views) if any(name in r["mean"] for r in results)]

    def sure(result: dict[str, Any], name: str) -> str:
        if name not in result["mean"]:
            return "-"
        width, test = result["interval"].get(name), result["against_best_baseline"].get(name)
        text = f"{result['mean'][name]:.4f}" + ("" if width is None else f" ±{width:.4f}")
        return text + (" p<.001" if test["p"] < 0.001 else f" p={test['p']:.3f}") if test else text

    return [["model", *columns], *([r["label"], *(sure(r, c) for c in columns)] for r in results)]


def list_rows(verdict: dict[str, Any]) -> list[list[str]]:
    """Each model's figures on one of the shop's lists."""
    rows = [
        [label, f"{figures['hits']:,}", f"{figures['hit_rate']:.1%}", f"{figures['ndcg']:.4f}"]
        for label, figures in verdict["models"].items()
    ]
    return [["model", "hits", "lists with a hit", "ndcg@10"], *rows]


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lays out rows as text, with the first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])])
        for first, *others in rows
    )

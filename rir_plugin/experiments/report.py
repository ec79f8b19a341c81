"""A benchmark's record as one self-contained page."""

from html import escape
from typing import Any

from .charts import chart
from .figure import Figure
from .table import CERTAINTY, certainty_rows, heading, table_rows

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 62rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { padding: .3rem .6rem; border-bottom: 1px solid #ddd; text-align: right;
         overflow-wrap: normal }
td { white-space: nowrap }
tr > :first-child { text-align: left }
dt { font-weight: 600 }
svg { min-width: 40rem }
"""


def _table(rows: list[list[str]]) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in rows[0])
    body = ("".join(f"<td>{escape(text)}</td>" for text in row) for row in rows[1:])
    return f"<div><table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in body)}</table></div>"


def html_report(record: dict[str, Any], columns: list[str], figure: Figure) -> str:
    results, metric, name = record["results"], columns[0], escape(record["data"]["name"])
    metrics = [name for name in columns if ("@" in name and " " not in name) or name == "auc"]
    curves = {
        r["label"]: [(p["seconds"], p[metric]) for p in r["curve"] if metric in p] for r in results
    }
    details = {r["label"]: r["params"] for r in results if r["params"]} | {
        "Machine": record["machine"]
    }
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>Benchmark on {name}</title><style>{_STYLE}</style>",
        f"<h1>Benchmark on {name}</h1><p>{escape(heading(record))}.",
        "After ± is the standard deviation over splits.</p>" if record["splits"] > 1 else "</p>",
        _table(table_rows(results, columns)),
        f"<p>{CERTAINTY}:</p>{_table(certainty_rows(results, metrics))}",
        f"<h2>{escape(record.get('experiment', 'Quality against training time'))}</h2>",
        f"<div>{figure.svg(results)}</div>",
    ]
    if any(curves.values()):
        parts += [
            "<h2>Learning curves</h2><p>On the first split's test part; they chose nothing.",
            "The time counts epochs, without set-up.</p>",
            f"<div>{chart(curves, 'seconds of training', metric)}</div>",
        ]
    parts.append("<h2>Settings</h2><dl>")
    for label, values in details.items():
        listed = ", ".join(f"{key}: {value}" for key, value in values.items())
        parts.append(f"<dt>{escape(label)}</dt><dd>{escape(listed)}</dd>")
    return "\n".join([*parts, "</dl></html>\n"])

"""A benchmark's record as one self-contained page."""

from collections.abc import Mapping
from html import escape
from typing import Any

from .charts import chart
from .figure import Figure
from .table import CERTAINTY, certainty_rows, heading, list_rows, table_rows
from .verdict import TITLES, Verdict, in_words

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
.verdict { padding: .2rem 1.2rem; background: #eef4fb; border-left: 4px solid #0072b2 }
.sample { display: grid; grid-auto-flow: column; grid-auto-columns: minmax(0, 1fr); gap: 1.5rem;
          padding: .6rem 0; border-top: 1px solid #ddd; font-size: 13px }
.sample h4, .sample ol, .sample ul { margin: 0 }
small { color: #666 }
mark { background: #cdeedd; font-weight: 600 }
"""
_GIVEN = {"cart": "In the cart", "together": "On the page of", "next": "Just before"}
_MOST_SHOWN = 10
Sample = dict[str, list[str]]


def _table(rows: list[list[str]]) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in rows[0])
    body = ("".join(f"<td>{escape(text)}</td>" for text in row) for row in rows[1:])
    return f"<div><table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in body)}</table></div>"


def _verdicts(verdicts: list[Verdict], record: dict[str, Any]) -> list[str]:
    parts = ['<section class="verdict"><h2>Verdict</h2>']
    for verdict in verdicts:
        title = f"<strong>{TITLES[verdict['list']]}</strong>, by {escape(verdict['model'])}."
        parts.append(f"<p>{title} {escape(in_words(verdict))}</p>")
    is_by_time = record["split"] not in ("random", "leave-one-out", "items", "given")
    return [
        *parts,
        "<p><small>A hit is an item in a top ten that the customer",
        "went on to take, after the data that the models learnt from."
        if is_by_time
        else "took, and that was hidden from the models.",
        "Nobody saw these lists, so hits are no extra sales.",
        "The verdict is from the last split." * (record["splits"] > 1),
        "</small></p></section>",
    ]


def _sample(name: str, sample: Sample, titles: Mapping[str, str]) -> str:
    hits = set(sample["listed"]) & set(sample["taken"])

    def column(head: str, tag: str, items: list[str]) -> str:
        entries = []
        for item in items[:_MOST_SHOWN]:
            text = escape(titles.get(item, item)[:100])
            text = f"<mark>{text}</mark>" if item in hits else text
            entries.append(
                f"<li>{text}{f' <small>{escape(item[:100])}</small>' * (item in titles)}</li>"
            )
        more = f"<small>and {len(items) - _MOST_SHOWN:,} more</small>" * (len(items) > _MOST_SHOWN)
        return f"<div><h4>{head}</h4><{tag}>{''.join(entries)}</{tag}>{more}</div>"

    given = column(_GIVEN[name], "ul", sample["given"][-_MOST_SHOWN:]) if name in _GIVEN else ""
    taken = column(
        "What they took", "ul", sorted(sample["taken"], key=lambda item: item not in hits)
    )
    listed = column("The list", "ol", sample["listed"])
    return f'<section class="sample">{given}{listed}{taken}</section>'


def _lists(
    verdicts: list[Verdict], samples: Mapping[str, list[Sample]], titles: Mapping[str, str]
) -> list[str]:
    parts = []
    for verdict in verdicts:
        name = verdict["list"]
        parts += [f"<h2>{TITLES[name]}</h2>", _table(list_rows(verdict))]
        parts.append(
            f"<p>Some lists by {escape(verdict['model'])}, drawn at random. Hits are marked.</p>"
        )
        parts += [_sample(name, sample, titles) for sample in samples.get(name, ())]
    return parts


def html_report(
    record: dict[str, Any],
    columns: list[str],
    figure: Figure,
    samples: Mapping[str, list[Sample]],
    titles: Mapping[str, str],
) -> str:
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
        f"<h1>Benchmark on {name}</h1>",
        *(_verdicts(verdicts, record) if (verdicts := record.get("lists", [])) else ()),
        *_lists(verdicts, samples, titles),
        f"<h2>All figures</h2><p>{escape(heading(record))}.",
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

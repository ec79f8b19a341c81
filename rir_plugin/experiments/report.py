"""A benchmark's record as one self-contained page."""

from collections.abc import Mapping
from html import escape
from typing import Any

from .charts import chart
from .figure import Figure
from .pages import html_table, page
from .table import CERTAINTY, certainty_rows, heading, list_rows, table_rows
from .verdict import TITLES, Verdict, in_words

_GIVEN = {"cart": "In the cart", "together": "On the page of", "next": "Just before"}
_MOST_SHOWN = 10
Sample = dict[str, list[str]]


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
        parts += [f"<h2>{TITLES[name]}</h2>", html_table(list_rows(verdict))]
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
    results, metric = record["results"], columns[0]
    metrics = [name for name in columns if ("@" in name and " " not in name) or name == "auc"]
    curves = {
        r["label"]: [(p["seconds"], p[metric]) for p in r["curve"] if metric in p] for r in results
    }
    details = {r["label"]: r["params"] for r in results if r["params"]} | {
        "Machine": record["machine"]
    }
    parts = [
        *(_verdicts(verdicts, record) if (verdicts := record.get("lists", [])) else ()),
        *_lists(verdicts, samples, titles),
        f"<h2>All figures</h2><p>{escape(heading(record))}.",
        "After ± is the standard deviation over splits.</p>" if record["splits"] > 1 else "</p>",
        html_table(table_rows(results, columns)),
        f"<p>{CERTAINTY}:</p>{html_table(certainty_rows(results, metrics))}",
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
    return page(f"Benchmark on {record['data']['name']}", [*parts, "</dl>"])

"""What the served lists have earned, as text and as a page."""

import datetime
from html import escape
from typing import Any

from .charts import chart, interval_chart
from .earnings import RATES, Earnings
from .pages import html_table, page
from .table import aligned

_NAMES = {"click_rate": "click rate", "purchase_rate": "purchase rate", "buyers": "share of buyers"}
_MEANINGS = (
    "The click rate is the share of lists that an event named, and the purchase rate the share "
    "that led to a purchase. Buyers bought anything at all within a week of a list, so the lift "
    "in that figure is of sales that would not have happened anyway."
)
_NO_LISTS = "No list has been served yet."
_NO_CONTROL = "There is no control group to compare with; serve with --control 0.1."
_LONGEST_NAME = 40


def as_text(earned: Earnings) -> str:
    if not earned["scenarios"]:
        return _NO_LISTS
    tables = [_of_scenarios(earned), *[_of_lifts(earned)] * bool(earned["lifts"])]
    return "\n\n".join(["\n".join(_verdicts(earned)), *map(aligned, tables), _MEANINGS])


def as_page(earned: Earnings) -> str:
    verdicts = _verdicts(earned) if earned["scenarios"] else [_NO_LISTS]
    parts = ['<section class="verdict"><h2>Verdict</h2>']
    parts += [*(f"<p>{escape(verdict)}</p>" for verdict in verdicts), "</section>"]
    if earned["scenarios"]:
        parts += ["<h2>By scenario</h2>", html_table(_of_scenarios(earned)), f"<p>{_MEANINGS}</p>"]
    if earned["lifts"]:
        parts += ["<h2>Lift over best-sellers</h2>", html_table(_of_lifts(earned))]
    intervals = {
        f"{_title(row, earned)}: {_NAMES[rate]}": (100 * low, 100 * row[rate]["lift"], 100 * high)
        for row in earned["lifts"]
        for rate in RATES
        for low, high in filter(None, [row[rate]["interval"]])
    }
    if intervals:
        parts.append(f"<div>{interval_chart(intervals, 'lift in %, with its 95% interval')}</div>")
    for rate in ("click_rate", "purchase_rate") if earned["days"] else ():
        parts.append(f"<h2>The {_NAMES[rate]} by day</h2><div>{_by_day(earned, rate)}</div>")
    return page("What the lists have earned", parts)


def _verdicts(earned: Earnings) -> list[str]:
    sentences = []
    for row in (row for row in earned["lifts"] if row["scenario"] is None):
        sentences.append(
            f"With {row['share'] * 100:g}% in the control group, {row['people']:,} people got the "
            f"model's lists and {row['people_in_control']:,} got best-sellers."
        )
        sentences += [f"The {_NAMES[rate]} {_in_words(row[rate])}." for rate in RATES]
    return sentences or [_NO_CONTROL]


def _in_words(compared: dict[str, Any]) -> str:
    if compared["interval"] is None:
        return "has too few cases to compare"
    lift, (low, high) = compared["lift"], compared["interval"]
    sureness = "unlikely to be chance" if low > 0 or high < 0 else "possibly chance"
    change = f"{abs(lift):.0%} {'higher' if lift >= 0 else 'lower'}"
    return f"is {change} with the model, which is {sureness} ({low:+.0%} to {high:+.0%})"


def _of_scenarios(earned: Earnings) -> list[list[str]]:
    rows = (
        [_shown(row["scenario"]), row["group"]]
        + [f"{row[name]:,}" for name in ("lists", "clicked", "bought")]
        + [_percent(row[name]) for name in ("click_rate", "purchase_rate")]
        for row in earned["scenarios"]
    )
    return [
        ["scenario", "group", "lists", "clicked", "bought", "click rate", "purchase rate"],
        *rows,
    ]


def _of_lifts(earned: Earnings) -> list[list[str]]:
    rows = [["scenario", "figure", "model", "control", "lift", "95% interval"]]
    for row in earned["lifts"]:
        for rate in RATES:
            ours, theirs, lift, interval = row[rate].values()
            ends = " to ".join(f"{end:+.1%}" for end in interval) if interval else "too few"
            shown = _percent(ours), _percent(theirs), "-" if lift is None else f"{lift:+.1%}"
            rows.append([_title(row, earned), _NAMES[rate], *shown, ends])
    return rows


def _by_day(earned: Earnings, rate: str) -> str:
    days = [datetime.date.fromisoformat(row["day"]) for row in earned["days"]]
    lines: dict[str, list[tuple[float, float]]] = {}
    for day, row in zip(days, earned["days"], strict=True):
        lines.setdefault(row["group"], []).append(((day - days[0]).days, 100 * row[rate]))
    return chart(lines, f"days after {days[0]}, in UTC", f"{_NAMES[rate]} in %", log_x=False)


def _title(row: dict[str, Any], earned: Earnings) -> str:
    name = "(all)" if row["scenario"] is None else _shown(row["scenario"])
    has_several = len({other["share"] for other in earned["lifts"]}) > 1
    return name + f", {row['share'] * 100:g}% control" * has_several


def _shown(name: str) -> str:
    return (name if name.isprintable() else ascii(name))[:_LONGEST_NAME]


def _percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.2%}"

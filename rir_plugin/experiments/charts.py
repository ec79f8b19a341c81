"""Charts as SVG text, so that a report needs no script and no library."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from html import escape

Points = Sequence[tuple[float, float]]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#888888")
_LEFT, _RIGHT, _TOP, _BOTTOM, _WIDTH, _HEIGHT = 100, 580, 16, 320, 880, 372
_LETTER = 8  # pixels, which is more than a digit or a usual letter takes


def _ticks(values: list[float], log: bool) -> list[float]:
    """Round numbers that enclose the values."""
    low, high = min(values), max(values)
    if log:
        powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 2)
        digits = (1,) if high / low > 300 else (1, 2, 5)
        marks = [digit * 10.0**power for power in powers for digit in digits]
    else:
        rough = (high - low or abs(high) or 1) / 5
        power = 10 ** math.floor(math.log10(rough))
        step = power * next(digit for digit in (1, 2, 5, 10) if digit * power >= rough)
        marks = [step * n for n in range(math.floor(low / step) - 1, math.ceil(high / step) + 2)]
    first = max(place for place, mark in enumerate(marks) if mark <= low)
    return marks[first : min(place for place, mark in enumerate(marks) if mark > high) + 1]


def _scale(ticks: list[float], log: bool, start: float, end: float) -> Callable[[float], float]:
    spread: Callable[[float], float] = math.log if log else float
    low, high = spread(ticks[0]), spread(ticks[-1])
    return lambda value: round(start + (spread(value) - low) / (high - low) * (end - start), 1)


def _text(x: float, y: float, words: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def chart(
    series: Mapping[str, Points],
    x_title: str,
    y_title: str,
    log_x: bool = True,
    log_y: bool = False,
) -> str:
    points = [point for line in series.values() for point in line]
    if not points:
        raise ValueError(f"no model has a figure for {y_title} against {x_title}")
    # Zero has no place on a logarithmic axis.
    log_x, log_y = log_x and min(points)[0] > 0, log_y and min(y for _, y in points) > 0
    x_ticks, y_ticks = _ticks([p[0] for p in points], log_x), _ticks([p[1] for p in points], log_y)
    x_of, y_of = _scale(x_ticks, log_x, _LEFT, _RIGHT), _scale(y_ticks, log_y, _BOTTOM, _TOP)

    width = max(_WIDTH, _RIGHT + 44 + _LETTER * max(map(len, series)))
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} '
        f'{max(_HEIGHT, 40 + 22 * len(series))}" font-family="sans-serif" font-size="12">',
        f"<title>{escape(y_title)} against {escape(x_title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text((_LEFT + _RIGHT) / 2, _BOTTOM + 40, x_title),
        _text(-(_TOP + _BOTTOM) / 2, 14, y_title, more=' transform="rotate(-90)"'),
    ]
    free_from = 0.0
    for tick in x_ticks:
        parts.append(f'<path d="M{x_of(tick)} {_TOP}V{_BOTTOM}" stroke="#e4e4e4"/>')
        half = _LETTER * (len(label := f"{tick:.8g}") + 1) / 2
        if x_of(tick) - half >= free_from:
            parts.append(_text(x_of(tick), _BOTTOM + 18, label))
            free_from = x_of(tick) + half
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {y_of(tick)}H{_RIGHT}" stroke="#e4e4e4"/>')
        parts.append(_text(_LEFT - 6, y_of(tick) + 4, f"{tick:.8g}", "end"))
    styles = (
        (colour, fill or colour) for fill in itertools.cycle(("", "white")) for colour in _COLOURS
    )
    for place, ((label, line), (colour, fill)) in enumerate(
        zip(series.items(), styles, strict=False)
    ):
        spots, legend = [(x_of(x), y_of(y)) for x, y in line], (_RIGHT + 24, _TOP + 8 + 22 * place)
        path = " ".join(f"{x},{y}" for x, y in spots)
        parts.append(
            f'<g stroke="{colour}" stroke-width="2" fill="{fill}"><title>{escape(label)}</title>'
        )
        parts.append(f'<polyline points="{path}" fill="none"/>')
        radius = 5 if len(spots) == 1 else 2.5
        parts += [f'<circle cx="{x}" cy="{y}" r="{radius}"/>' for x, y in spots]
        parts.append(f'<circle cx="{legend[0]}" cy="{legend[1]}" r="5"/></g>')
        parts.append(_text(legend[0] + 12, legend[1] + 4, label, "start"))
    return "\n".join([*parts, "</svg>\n"])


def interval_chart(rows: Mapping[str, tuple[float, float, float]], title: str) -> str:
    """A line for each label, from its low end to its high one, with a dot at its estimate."""
    ticks = _ticks([0, *(value for row in rows.values() for value in row)], False)
    left, bottom = 24 + _LETTER * max(map(len, rows)), _TOP + 26 * len(rows)
    x_of = _scale(ticks, False, left, right := left + _RIGHT - _LEFT)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {max(right + 40, _WIDTH)} '
        f'{bottom + 52}" font-family="sans-serif" font-size="12"><title>{escape(title)}</title>',
        _text((left + right) / 2, bottom + 40, title),
    ]
    for tick in ticks:
        colour = "#e4e4e4" if tick else "#222"
        parts.append(f'<path d="M{x_of(tick)} {_TOP}V{bottom}" stroke="{colour}"/>')
        parts.append(_text(x_of(tick), bottom + 18, f"{tick:.8g}"))
    for place, (label, (low, estimate, high)) in enumerate(rows.items()):
        y, paint = _TOP + 13 + 26 * place, f'stroke="{_COLOURS[0]}" fill="{_COLOURS[0]}"'
        parts.append(_text(left - 10, y + 4, label, "end"))
        parts.append(f'<path d="M{x_of(low)} {y}H{x_of(high)}" stroke-width="2" {paint}/>')
        parts.append(f'<circle cx="{x_of(estimate)}" cy="{y}" r="4" {paint}/>')
    return "\n".join([*parts, "</svg>\n"])

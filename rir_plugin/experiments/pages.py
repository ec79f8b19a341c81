"""What the self-contained pages share. They have no scripts."""

from collections.abc import Iterable
from html import escape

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


def page(title: str, parts: Iterable[str]) -> str:
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style>",
        f"<h1>{escape(title)}</h1>",
    ]
    return "\n".join([*head, *parts, "</html>\n"])


def html_table(rows: list[list[str]]) -> str:
    head = "".join(f"<th>{escape(text)}</th>" for text in rows[0])
    body = ("".join(f"<td>{escape(text)}</td>" for text in row) for row in rows[1:])
    return f"<div><table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in body)}</table></div>"

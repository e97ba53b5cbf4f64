"""One self-contained HTML page. It runs no script and loads nothing, and every value in it is escaped."""

from collections.abc import Iterable
from html import escape

from gateway.domain.labels import label_text
from gateway.evals.report.tables import Summary

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem; color: #1c2430 }
h2 { margin-top: 2.2rem; border-top: 1px solid #d9dee5; padding-top: 1rem } h3 { font-size: 1rem; margin: 1rem 0 .3rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px }
th, td { text-align: left; padding: .25rem .7rem; border-bottom: 1px solid #e6eaef; overflow-wrap: break-word }
th, small { color: #5c6878 } pre { background: #f4f6f9; padding: .8rem 1rem; white-space: pre-wrap }
td { white-space: pre-line; vertical-align: top }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(20rem, 1fr)); gap: 0 2rem }
.matrix { display: block; overflow-x: auto } .matrix td { text-align: center; border: 1px solid #e6eaef }
.chart { color: #5c6878 } .data, .dot { color: #1d5fc2 } .dot { fill-opacity: .75 } .chosen { color: #d9730d }
"""


def html_page(title: str, parts: list[str]) -> str:
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">"
        f"<title>{escaped(title)}</title><style>{_STYLE}</style><h1>{escaped(title)}</h1>{''.join(parts)}</html>"
    )


def html_table(summary: Summary) -> str:
    if not summary.rows:
        return "<p>None.</p>"
    return f"<table>{html_row('th', summary.headings)}{''.join(html_row('td', row) for row in summary.rows)}</table>"


def html_row(tag: str, cells: Iterable[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escaped(cell)}</{tag}>' for cell in cells)}</tr>"


def escaped(value: object) -> str:
    return "" if value is None else escape(label_text(value))

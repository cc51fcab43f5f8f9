"""A report's sentences, tables and figures as HTML, with no script and no style sheet."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def row(tag: str, cells: Sequence[str]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(row("td", cells) for cells in rows)
    return f"<table><thead>{row('th', header)}</thead><tbody>{body}</tbody></table>"


def _exhibit(exhibit: dict[str, Any]) -> str:
    title = escape(exhibit["title"])
    if "svg" in exhibit:
        source = base64.b64encode(exhibit["svg"].encode()).decode()
        body = f'<img alt="{title}" style="background: white" src="data:image/svg+xml;base64,{source}">'
    elif "rows" in exhibit:
        body = table(exhibit["header"], exhibit["rows"])
    else:
        body = "".join(f"<p>{escape(sentence)}</p>" for sentence in exhibit["sentences"])
    note = f"<p><small>{escape(exhibit['note'])}</small></p>" if exhibit["note"] else ""
    return f"<h4>{title}</h4>{body}{note}"


def html(exhibits: Iterable[dict[str, Any]]) -> str:
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_exhibit, exhibits))}</div>'

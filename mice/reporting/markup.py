"""HTML from text, tables and figures. Everything that a user wrote is escaped here."""

import base64
import io
import warnings
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from mice.display import format_number

# As text in an SVG, labels in any script get the browser's fonts. The salt fixes the file's bytes.
_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "mice"}
_CSS_PIXELS_PER_INCH = 96
# The page needs no script and no other file, so the browser is told to allow none.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: #fff; margin: 0 auto;
  max-width: 60rem; padding: 1.5rem; overflow-wrap: break-word; }
h1 { font-size: 1.6rem; line-height: 1.25; margin-bottom: .4rem; }
h2 { font-size: 1.25rem; margin-top: 2.4rem; border-bottom: 1px solid #ccc; break-after: avoid; }
nav a { color: #005a8d; margin-right: 1rem; display: inline-block; }
.scroll { overflow-x: auto; margin: 1rem 0; }
table { border-collapse: collapse; font-size: .9rem; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .7rem; text-align: right; vertical-align: top; white-space: nowrap; }
thead { border-top: 2px solid #333; border-bottom: 1px solid #333; }
tbody { border-bottom: 2px solid #333; }
tbody tr:nth-child(even) { background: #f4f6f8; }
thead th { white-space: normal; vertical-align: bottom; }
tbody th { font-weight: normal; }
.text { text-align: left; white-space: normal; }
img { display: block; max-width: 100%; height: auto; margin: 1rem 0; }
img, tr { break-inside: avoid; }
.alert, .quote { padding: .7rem 1rem; border-left: 4px solid; }
.alert { border-color: #d55e00; background: #fdf1e8; }
.quote { border-color: #0072b2; background: #f0f6fa; }
.note { color: #555; font-size: .9rem; }
@media print { nav { display: none; } body { font-size: 11pt; } }
"""


def paragraph(text: str, style: str = "") -> str:
    return (f'<p class="{style}">' if style else "<p>") + f"{escape(text)}</p>"


def table(frame: pd.DataFrame, corner: str, text_columns: Iterable[str] = ()) -> str:
    """The index heads the rows. Columns are aligned right, unless they are `text_columns`."""
    styles = [' class="text"' if name in text_columns else "" for name in frame.columns]

    def row(scope: str, label: object, tag: str, cells: Iterable[object]) -> str:
        rest = (f"<{tag}{s}>{_cell(c)}</{tag}>" for s, c in zip(styles, cells, strict=True))
        return f'<tr><th class="text" scope="{scope}">{escape(str(label))}</th>{"".join(rest)}</tr>'

    head = row("col", corner, "th", frame.columns)
    body = "\n".join(row("row", line[0], "td", line[1:]) for line in frame.itertuples(name=None))
    return f'<div class="scroll"><table><thead>{head}</thead><tbody>\n{body}</tbody></table></div>'


def image(figure: Figure, description: str) -> str:
    buffer = io.BytesIO()
    with rc_context(_SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does")
        if engine := figure.get_layout_engine():  # savefig would draw it twice to lay it out
            engine.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    width, height = (figure.get_size_inches() * _CSS_PIXELS_PER_INCH).round().astype(int)
    source = "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode("ascii")
    return f'<img alt="{escape(description)}" width="{width}" height="{height}" src="{source}">'


def document(title: str, opening: Iterable[str], sections: Mapping[str, Iterable[str]]) -> str:
    """`opening` and the sections' parts are HTML from the functions above."""
    anchors = {name: name.lower().replace(" ", "-") for name in sections}
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>",
        f"<h1>{escape(title)}</h1>",
        *opening,
        "<nav>" + " ".join(f'<a href="#{a}">{name}</a>' for name, a in anchors.items()) + "</nav>",
    ]
    for name, parts in sections.items():
        lines += [f'<section id="{anchors[name]}">\n<h2>{name}</h2>', *parts, "</section>"]
    return "\n".join([*lines, "</body>\n</html>\n"])


def _cell(value: object) -> str:
    return escape(format_number(value) if isinstance(value, float) else str(value))

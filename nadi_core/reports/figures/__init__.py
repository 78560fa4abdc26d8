"""Plotly figures as plain dicts, which are quicker to build than graph objects.

A point's `customdata` names the tweets behind it, by the keys of the page's address.
"""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from nadi_core.reports.i18n import Translator

Figure = dict[str, Any]

# Neighbouring countries' own colours are alike, so any pair is drawn in blue and orange.
PAIR_COLOURS = ("#0076d2", "#e8850c")


def as_json(figures: dict[str, Figure]) -> dict[str, str]:
    # Every worker imports this module, and none needs Plotly.
    from plotly.io.json import to_json_plotly

    return {name: str(to_json_plotly(figure)) for name, figure in figures.items()}


def compact(figure: Figure) -> Figure:
    """Adapt a figure to a phone: smaller type, and all the width for a matrix's cells."""
    (first, *rest), layout = figure["data"], figure["layout"] | {"font": {"size": 10}}
    if first.get("type") == "heatmap":
        first = first | {"textfont": first["textfont"] | {"size": 8}}
        layout |= {
            "xaxis": layout["xaxis"] | {"tickangle": -90},
            "yaxis": layout["yaxis"] | {"title": {"text": ""}},
            "margin": dict.fromkeys("lrtb", 0),
        }
    return {"data": [first, *rest], "layout": layout}


def with_links(figure: Figure, link: Callable[..., dict[str, str]]) -> Figure:
    """Make a figure's points clickable. `link` turns a point's keys into a change of address."""

    def linked(points: list[Any]) -> list[Any]:
        return [linked(point) if isinstance(point, list) else link(**point) for point in points]

    # A map has an array of row numbers here, and no list of keys.
    data = [
        trace | {"customdata": linked(points)}
        if isinstance(points := trace.get("customdata"), list)
        else trace
        for trace in figure["data"]
    ]
    return figure | {"data": data}


def titled(figure: Figure, title: str) -> Figure:
    """Give a figure the title that it shows once it is saved, where no page says what it is."""
    meta = figure["layout"].get("meta", {}) | {"title": as_plotly_text(title)}
    return figure | {"layout": figure["layout"] | {"meta": meta}}


def printable(text: str) -> str:
    """Drop the characters that XML cannot hold, which would make an SVG invalid."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", "", text)


def as_plotly_text(text: str) -> str:
    """Escape a user's text for Plotly, which reads markup in it."""
    return escape(printable(text), quote=False)


def name_of(t: Translator, code: str) -> str:
    """Return a label's name for a figure."""
    return as_plotly_text(t.label(code))


def hover(t: Translator, text: str) -> str:
    """Return one line of hover text, in the order of the page's language."""
    return f"\u2067{text}\u2069" if t.rtl else text

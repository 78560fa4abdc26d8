"""Plotly figures as plain dicts, which are quicker to build than graph objects.

A point's `customdata` says how clicking it changes the page's address.
"""

from html import escape
from typing import Any

from nadi_core.reports.i18n import Translator

Figure = dict[str, Any]


def as_json(figures: dict[str, Figure]) -> dict[str, str]:
    # Every worker imports this module, and none needs Plotly.
    from plotly.io.json import to_json_plotly

    return {name: str(to_json_plotly(figure)) for name, figure in figures.items()}


def compact(figure: Figure) -> Figure:
    """The figure for a phone: in smaller type, and with all the width for a matrix's cells."""
    (first, *rest), layout = figure["data"], figure["layout"] | {"font": {"size": 10}}
    if first.get("type") == "heatmap":
        first = first | {"textfont": first["textfont"] | {"size": 8}}
        layout |= {
            "xaxis": layout["xaxis"] | {"tickangle": -90},
            "yaxis": layout["yaxis"] | {"title": {"text": ""}},
            "margin": dict.fromkeys("lrtb", 0),
        }
    return {"data": [first, *rest], "layout": layout}


def name_of(t: Translator, code: str) -> str:
    """A label's name for Plotly, which reads markup in text."""
    return escape(t.label(code), quote=False)


def hover(t: Translator, text: str) -> str:
    """One line of hover text, in the order of the page's language."""
    return f"\u2067{text}\u2069" if t.rtl else text

"""The components that tabs are made of: HTML that can be clicked, a figure, and an upload."""

from typing import Any

import gradio as gr
from plotly.graph_objects import Figure
from plotly.io.json import to_json_plotly

from nadi_core.limits import UPLOAD
from nadi_core.ui.i18n import Translator
from nadi_core.ui.markup import STATIC, render


def scripted(script: str, value: str = "", **options: Any) -> gr.HTML:
    """HTML that runs a script of `static/js` when it appears."""
    source = (STATIC / "js" / f"{script}.js").read_text("utf-8")
    return gr.HTML(value, js_on_load=source, apply_default_css=False, **options)


def panel(html: str = "", **options: Any) -> gr.HTML:
    """HTML whose `.click` fires for any element with `data-action`, and carries its `data-*`.

    A field with `data-action` fires when it changes, and carries its `value` too.
    """
    return scripted("panel", html, **options)


def plot(height: str = "480px", **options: Any) -> gr.HTML:
    """A Plotly figure, whose value is `figure_json(figure)` or "" for none.

    `.click` carries x, y, customdata and trace; `.select` the customdata of each point in a lasso;
    and `.clear` says that the lasso is gone.
    """
    canvas = f'<div class="plot" dir="ltr" style="height: {height}"></div>'
    return scripted("plot", html_template=canvas, **options)


def figure_json(figure: Figure | dict[str, Any]) -> str:
    """A figure for `plot`. A colour written as `var(--token)` follows the theme."""
    parts = figure if isinstance(figure, dict) else figure.to_plotly_json()
    layout = {key: value for key, value in parts.get("layout", {}).items() if key != "template"}
    return str(to_json_plotly({"data": parts["data"], "layout": layout}))


def dropzone(t: Translator, title: str = "", hint: str = "", **options: Any) -> gr.HTML:
    """A place to drop one file. Pass the event of its `.upload` to `Visitor.receive`."""
    html = render("dropzone.html", t, title=title, hint=hint, limit=UPLOAD.bytes)
    return scripted("dropzone", html, **options)


def payload(event: gr.EventData) -> dict[str, Any]:
    """All that an event carries."""
    return dict(event._data) if isinstance(event._data, dict) else {}

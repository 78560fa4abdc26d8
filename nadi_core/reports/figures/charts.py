"""Charts of confidence, and of one figure by dialect."""

from collections.abc import Mapping, Sequence
from typing import Any

from nadi_core.analysis.metrics import CALIBRATION_BINS
from nadi_core.analysis.trust import Coverage, ReliabilityBin
from nadi_core.reports.figures import Figure, hover, name_of
from nadi_core.reports.i18n import Translator
from nadi_core.reports.palette import RIGHT, WRONG, colour


def reliability_figure(t: Translator, bins: Sequence[ReliabilityBin]) -> Figure:
    most = max(part.rows for part in bins)
    ideal = {
        "x": [0, 1],
        "y": [0, 1],
        "mode": "lines",
        "line": {"color": "var(--line-strong)", "dash": "dot"},
        "hoverinfo": "skip",
    }
    measured = {
        "x": [part.confidence for part in bins],
        "y": [part.accuracy for part in bins],
        "mode": "lines+markers",
        "line": {"color": RIGHT},
        "marker": {"size": [6 + 14 * (part.rows / most) ** 0.5 for part in bins], "opacity": 1},
        "hovertext": [hover(t, t("bin_figures", **vars(part))) for part in bins],
        "hoverinfo": "text",
        "customdata": [{"conf": _bin_range(part.start)} for part in bins],
    }
    return {"data": [ideal, measured], "layout": _shares(t("confidence"), t("accuracy"))}


def _bin_range(start: float) -> str:
    """Return the range of confidence that lists a bin's tweets. Only the last holds its end."""
    end = round(start + 1 / CALIBRATION_BINS, 6)
    return f"{start:g},{1 if end == 1 else end - 1e-12:.12g}"


def coverage_figure(t: Translator, curve: Sequence[Coverage], chosen: Coverage | None) -> Figure:
    def trace(points: Sequence[Coverage], **look: Any) -> dict[str, Any]:
        return {
            "x": [point.coverage for point in points],
            "y": [point.accuracy for point in points],
            "hovertext": [hover(t, t("coverage_figures", **vars(point))) for point in points],
            "hoverinfo": "text",
            "customdata": [{"conf": f"{point.threshold:g},1"} for point in points],
            **look,
        }

    line = trace(curve, mode="lines", line={"color": RIGHT, "width": 2.5})
    dot = trace([chosen] if chosen else [], mode="markers", marker={"color": WRONG, "size": 13})
    return {"data": [line, dot], "layout": _shares(t("coverage"), t("accuracy"))}


def _shares(across: str, up: str) -> dict[str, Any]:
    axis = {"range": [0, 1.04], "tickformat": ".0%", "ticklabelstandoff": 6, "fixedrange": True}
    return {
        "xaxis": axis | {"title": {"text": across}},
        "yaxis": axis | {"title": {"text": up}},
        "margin": {"t": 4},
        "showlegend": False,
    }


def bars_by_label(t: Translator, values: Mapping[str, float], form: str) -> Figure:
    """Draw a bar for each label in its own colour. `form` is a format such as `.1%`."""
    places = list(range(len(values)))
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": list(values.values()),
        "y": places,
        "marker": {"color": [colour(code) for code in values]},
        "text": [f"{value:{form}}" if value else "" for value in values.values()],
        "textposition": "outside",
        "constraintext": "none",
        "cliponaxis": False,
        "hoverinfo": "skip",
    }
    low, high = min(0, *values.values()), max(0, *values.values())
    room = (high - low) * 0.15 or 1
    extent = [low - room * (low < 0), high + room]
    layout = {
        "margin": {"t": 0},
        "xaxis": {
            "range": extent[:: -1 if t.rtl else 1],
            "showticklabels": False,
            "showgrid": False,
            "fixedrange": True,
        },
        "yaxis": {
            "tickvals": places,
            "ticktext": [name_of(t, code) for code in values],
            "ticklabelstandoff": 6,
            "range": [len(values) - 0.5, -0.5],
            "side": "right" if t.rtl else "left",
            "zeroline": False,
            "showgrid": False,
            "fixedrange": True,
        },
    }
    return {"data": [bars], "layout": layout}

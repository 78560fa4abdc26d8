"""Confusion matrices, with gold labels down the side and each region in a block."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from nadi_core.analysis.comparison import Comparison
from nadi_core.analysis.metrics import Confusion
from nadi_core.labels import MSA, region_of
from nadi_core.reports.figures import Figure, hover, name_of
from nadi_core.reports.i18n import Translator
from nadi_core.reports.palette import colour
from nadi_core.support.arrays import Floats, Mask

# Neither end is opaque, so that the page's ink can be read on every cell in both themes.
_SCALE = [
    [0, "rgba(240,122,26,.8)"],
    [0.5, "rgba(240,122,26,0)"],
    [0.5, "rgba(47,134,214,0)"],
    [1, "rgba(47,134,214,.65)"],
]


def confusion_figure(
    t: Translator, confusion: Confusion, *, shares: bool = False, chosen: tuple[str, str] = ("", "")
) -> Figure:
    """Draw counts, or `shares` of each gold label. `chosen` outlines a cell, row or column."""
    t = replace(t, file="workbench")
    counts = confusion.counts
    row_shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    values = row_shares * 100 if shares else counts.astype(float)
    right = np.eye(len(counts), dtype=bool)
    # Errors have a scale of their own, or the diagonal would wash them out.
    shades = np.where(right, _shades(values * right), -_shades(values * ~right))

    def cell(row: int, column: int) -> tuple[str, str]:
        figures = {"count": f"{counts[row, column]:,}", "share": f"{row_shares[row, column]:.1%}"}
        value = values[row, column]
        return f"{value:.0f}" if value > 0.5 else "", t("cell_figures", **figures)

    return _matrix(t, confusion, counts.sum(axis=0) > 0, shades, cell, chosen)


def difference_figure(t: Translator, comparison: Comparison, chosen: tuple[str, str]) -> Figure:
    """Draw the rows that each cell gained: blue where that is good, and orange where it is bad."""
    before, after, change = comparison.before.counts, comparison.after.counts, comparison.difference
    good = np.where(np.eye(len(change), dtype=bool), change, -change)

    def cell(row: int, column: int) -> tuple[str, str]:
        text = f"{change[row, column]:+d}" if change[row, column] else ""
        return text, t("cell_change", before=before[row, column], after=after[row, column])

    shades = np.sign(good) * _shades(np.abs(change) * 1.0)
    return _matrix(t, comparison.after, (before + after).sum(axis=0) > 0, shades, cell, chosen)


def _shades(values: Floats) -> Floats:
    return np.asarray((values / (values.max() or 1)) ** 0.8)


def _matrix(
    t: Translator,
    confusion: Confusion,
    predicted: Mask,
    shades: Floats,
    cell: Callable[[int, int], tuple[str, str]],
    chosen: tuple[str, str],
) -> Figure:
    gold = confusion.counts.any(axis=1)
    codes = confusion.labels.codes
    rows, columns = np.flatnonzero(gold).tolist(), np.flatnonzero(gold | predicted).tolist()
    down, across = [codes[row] for row in rows], [codes[column] for column in columns]
    texts, hovers = [], []
    for row in rows:
        cells = [cell(row, column) for column in columns]
        texts.append([text for text, _ in cells])
        titles = (_title(t, codes[row], code) for code in across)
        lines = zip(titles, cells, strict=True)
        hovers.append([f"<b>{hover(t, a)}</b><br>{hover(t, b)}" for a, (_, b) in lines])
    heatmap = {
        "type": "heatmap",
        "z": shades[np.ix_(rows, columns)].round(3).tolist(),
        "text": texts,
        "texttemplate": "%{text}",
        "textfont": {"color": "var(--ink)"},
        "hovertext": hovers,
        "hoverinfo": "text",
        "customdata": [[{"gold": g, "pred": p} for p in across] for g in down],
        "colorscale": _SCALE,
        "zmin": -1,
        "zmax": 1,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
    }
    dots = {
        "type": "scatter",
        "mode": "markers",
        "x": [-0.9] * len(down) + list(range(len(across))),
        "y": list(range(len(down))) + [-0.9] * len(across),
        "marker": {"color": [colour(code) for code in down + across], "size": 8},
        "customdata": [{"gold": code} for code in down] + [{"pred": code} for code in across],
        "hoverinfo": "none",
    }
    x_range = [-1.25, len(across) - 0.4]
    layout = {
        "xaxis": _axis(t, across, "predicted", x_range[:: -1 if t.rtl else 1])
        | {"side": "top", "tickangle": 55 if t.rtl else -55},
        "yaxis": _axis(t, down, "gold", [len(down) - 0.4, -1.25])
        | {"side": "right" if t.rtl else "left"},
        "shapes": _region_blocks(down, across) + _outline(down, across, *chosen),
        "margin": {"l": 20 if t.rtl else 0, "r": 0 if t.rtl else 20, "t": 0, "b": 0},
        "hoverdistance": 6,
        "showlegend": False,
        # A click on the name of a row or a column does what a click on its dot does.
        "meta": {"first_dot": {"ytick": 0, "xtick": len(down)}},
    }
    return {"data": [heatmap, dots], "layout": layout}


def _title(t: Translator, gold: str, predicted: str) -> str:
    key = "taken_rightly" if gold == predicted else "taken_for"
    return t(key, gold=name_of(t, gold), predicted=name_of(t, predicted))


def _axis(t: Translator, codes: list[str], title: str, extent: list[float]) -> dict[str, Any]:
    return {
        "tickvals": list(range(len(codes))),
        "ticktext": [t("msa") if code == MSA else name_of(t, code) for code in codes],
        "ticklabeloverflow": "allow",
        "title": {
            "text": t(title),
            "standoff": 6,
            "font": {"color": "var(--ink-faint)", "size": 12},
        },
        "range": extent,
        "fixedrange": True,
        "showgrid": False,
        "zeroline": False,
        "ticks": "",
    }


def _region_blocks(down: list[str], across: list[str]) -> list[dict[str, Any]]:
    blocks = [list(codes) for _, codes in groupby(down, region_of)]
    return [
        _box(_axis_range(down, block), _axis_range(across, block), "var(--line-strong)", 1)
        for block in blocks
        if len(block) > 1
    ]


def _outline(down: list[str], across: list[str], gold: str, predicted: str) -> list[dict[str, Any]]:
    rows = [code for code in down if gold in ("", code, region_of(code))]
    columns = [code for code in across if predicted in ("", code, region_of(code))]
    if not (gold or predicted) or not rows or not columns:
        return []
    return [_box(_axis_range(down, rows), _axis_range(across, columns), "var(--ink)", 2)]


def _axis_range(codes: list[str], part: list[str]) -> tuple[float, float]:
    return codes.index(part[0]) - 0.5, codes.index(part[-1]) + 0.5


def _box(y: tuple[float, float], x: tuple[float, float], ink: str, width: int) -> dict[str, Any]:
    corners = {"x0": x[0], "x1": x[1], "y0": y[0], "y1": y[1]}
    return {"type": "rect", **corners, "line": {"color": ink, "width": width}}

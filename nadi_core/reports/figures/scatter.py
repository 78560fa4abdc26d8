"""The map of tweets. It holds no text: a tweet is fetched when the pointer rests on it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from nadi_core.analysis.projection import TweetMap
from nadi_core.analysis.selection import Polygon
from nadi_core.reports.figures import Figure
from nadi_core.support.arrays import Floats, Ints, Mask

# SVG works in every browser, but crawls past this many points.
_MAX_SVG_POINTS = 4000
_MIN_NAMED = 10
# About the width and height of a name, as shares of the map's.
_NAME_SIZE = (0.12, 0.04)

Point = tuple[float, float]


@dataclass(frozen=True, eq=False)
class PointGroup:
    """Rows of a corpus that look alike. A `name` is written where they are densest."""

    colour: str
    rows: Mask
    name: str = ""
    symbol: str = "circle"
    outlined: bool = False


def map_figure(
    tweet_map: TweetMap,
    groups: Sequence[PointGroup],
    selected: Ints,
    *,
    lasso: Polygon = (),
    pin: tuple[Point, str] | None = None,
) -> Figure:
    """Draw the `selected` rows in colour, and the rest in grey. `pin` is a captioned point."""
    rows, points = tweet_map.rows, tweet_map.points
    lit = np.isin(rows, selected)
    size = float(np.clip(280 / len(rows) ** 0.5, 2.5, 8))

    def trace(among: Mask, ink: str, **marker: object) -> dict[str, Any]:
        return {
            "type": "scatter" if len(rows) <= _MAX_SVG_POINTS else "scattergl",
            "mode": "markers",
            "x": _plotly_typed_array(points[among, 0], "f4"),
            "y": _plotly_typed_array(points[among, 1], "f4"),
            "customdata": _plotly_typed_array(rows[among], "i4"),
            "marker": {"color": ink, "size": size, "opacity": 0.85, **marker},
            "hoverinfo": "none",
        }

    # A few points among many are easier to find if they are larger.
    larger = size * (1.5 if lit.mean() < 0.05 else 1)
    data, names = [trace(~lit, "var(--line-strong)", opacity=0.45)], {}
    for group in groups:
        among = lit & group.rows[rows]
        ring = {"color": "var(--ink)", "width": 1.8 if group.outlined else 0}
        data.append(trace(among, group.colour, size=larger, symbol=group.symbol, line=ring))
        if group.name and among.sum() >= _MIN_NAMED:
            names[group.name] = _centre(points[among])
    notes = [_note(place, name) for name, place in _set_apart(names, points).items()]
    if pin is not None:
        arrow = {"showarrow": True, "arrowcolor": "var(--ink)", "arrowhead": 6, "ax": 0, "ay": -44}
        look = {"bgcolor": "var(--ink)", "font": {"color": "var(--surface)", "size": 13}}
        notes.append(_note(*pin) | arrow | look | {"opacity": 1, "borderpad": 5})
    outline = {
        "type": "path",
        "path": "M" + "L".join(f"{x},{y}" for x, y in lasso) + "Z",
        "line": {"color": "var(--ink)", "width": 1.5, "dash": "dot"},
    }
    layout = {
        "xaxis": {"visible": False, "range": _extent(points[:, 0])},
        "yaxis": {"visible": False, "range": _extent(points[:, 1])},
        "annotations": notes,
        "shapes": [outline] if lasso else [],
        "dragmode": "lasso",
        "hovermode": "closest",
        "showlegend": False,
        # The zoom lasts for as long as the points do.
        "uirevision": f"{len(rows)} {points[0]}",
        "selectionrevision": len(selected),
    }
    return {"data": data, "layout": layout}


def _plotly_typed_array(values: Floats | Ints, dtype: str) -> dict[str, str]:
    return {"dtype": dtype, "bdata": b64encode(values.astype(f"<{dtype}").tobytes()).decode()}


def _extent(values: Floats) -> list[float]:
    room = float(np.ptp(values)) * 0.04 or 1
    return [float(values.min()) - room, float(values.max()) + room]


def _centre(points: Floats) -> Point:
    """Return the middle of the densest part, as a scattered dialect's mean lies among others."""
    some = points[:: len(points) // 200 + 1]
    distances = np.sort(np.linalg.norm(some[:, None] - some, axis=2), axis=1)
    x, y = some[distances[:, : len(some) // 4 + 1].sum(axis=1).argmin()]
    return float(x), float(y)


def _set_apart(names: Mapping[str, Point], points: Floats) -> dict[str, Point]:
    """Move each name up or down by as few lines as will keep it clear of the others."""
    width, line = np.ptp(points, axis=0) * _NAME_SIZE
    placed: dict[str, Point] = {}
    for name, (x, y) in names.items():
        near = [other_y for other_x, other_y in placed.values() if abs(other_x - x) < width]
        heights = (y + side * step * line / 2 for step in count() for side in (1, -1))
        placed[name] = x, next(h for h in heights if all(abs(h - other) >= line for other in near))
    return placed


def _note(point: Point, text: str) -> dict[str, Any]:
    return {
        "x": point[0],
        "y": point[1],
        "text": text,
        "showarrow": False,
        "bgcolor": "var(--surface)",
        "opacity": 0.88,
        "font": {"color": "var(--ink)", "size": 11, "weight": 600},
    }

"""What each view shows beside the list of tweets: its template's values, and its figures."""

from dataclasses import dataclass, field
from typing import Any

from nadi_core.analysis.confusions import by_region, confused_pairs
from nadi_core.analysis.metrics import calibration_error
from nadi_core.analysis.tags import TAGS, tag_figures
from nadi_core.analysis.trust import coverage_curve, reliability
from nadi_core.limits import UPLOAD
from nadi_core.ui.errors.filters import Filters
from nadi_core.ui.figures import Figure
from nadi_core.ui.figures.charts import bars_by_label, coverage_figure, reliability_figure
from nadi_core.ui.figures.matrix import confusion_figure, difference_figure


@dataclass(frozen=True)
class Panel:
    values: dict[str, Any]
    figures: dict[str, Figure] = field(default_factory=dict)


def matrix(filters: Filters) -> Panel:
    view, confusion = filters.desk.view, filters.bench.evaluation.confusion
    shown = by_region(confusion) if view.regions else confusion
    chosen = view.selection.gold, view.selection.predicted
    return Panel(
        {"labels": shown.per_label, "pairs": confused_pairs(confusion)[:3]},
        {"matrix": confusion_figure(filters.desk.t, shown, shares=view.shares, chosen=chosen)},
    )


def why(filters: Filters) -> Panel:
    found = {tag.tag: tag for tag in tag_figures(filters.bench.evaluation, filters.tags())}
    return Panel({"needs": TAGS, "found": found})


def trust(filters: Filters) -> Panel:
    t, evaluation = filters.desk.t, filters.bench.evaluation
    if not evaluation.has_probabilities:
        return Panel({"error": None})
    scores, gold = evaluation.scores, evaluation.gold
    curve = filters.bench.shelf.once("coverage", lambda: coverage_curve(scores, gold))
    threshold = filters.desk.view.selection.confidence[0]
    chosen = next((point for point in curve if point.threshold >= threshold), None)
    return Panel(
        {"error": calibration_error(scores, gold), "chosen": chosen},
        {
            "reliability": reliability_figure(t, reliability(scores, gold)),
            "coverage": coverage_figure(t, curve, chosen),
        },
    )


def compare(filters: Filters) -> Panel:
    desk, comparison = filters.desk, filters.comparison()
    values = {"comparison": comparison, "against": filters.against, "gains": filters.gains()}
    if comparison is None:
        return Panel(values)
    chosen = desk.view.selection.gold, desk.view.selection.predicted
    points = {code: gain * 100 for code, gain in comparison.label_gains.items()}
    figures = {
        "difference": difference_figure(desk.t, comparison, chosen),
        "gains": bars_by_label(desk.t, points, "+.1f"),
    }
    return Panel(values, figures)


def leaks(filters: Filters) -> Panel:
    return Panel({"leaks": filters.leaks()})


def uploads(filters: Filters) -> Panel:
    return Panel({"limit": UPLOAD.bytes})

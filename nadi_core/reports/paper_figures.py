"""An evaluation's figures for a paper: in shades of grey, and as wide as one column."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nadi_core.analysis.file_evaluation import FileEvaluation
from nadi_core.analysis.metrics import Confusion, LabelFigures
from nadi_core.analysis.trust import ReliabilityBin, reliability
from nadi_core.labels import describe
from nadi_core.reports.figures import printable
from nadi_core.support.atomic import atomic_path

# A column of an ACL paper, in inches.
COLUMN_INCHES = 3.03
PAPER_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A label's name is never a formula, and publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "pdf.fonttype": 42,
}


def write_figures(outcome: FileEvaluation, folder: Path) -> None:
    """Write each figure that the predictions allow, as PDF and as SVG."""
    labels = [LabelFigures(**label) for label in outcome.summary["per_label"]]
    with _figure(folder / "per_label", 0.7 + 0.13 * len(labels)) as axes:
        _draw_labels(axes, labels)
    if ranking := outcome.ranking:
        with _figure(folder / "systems", 0.5 + 0.16 * len(ranking.systems)) as axes:
            _draw_systems(axes, ranking.systems)
    if evaluation := outcome.evaluation:
        with _figure(folder / "confusion", COLUMN_INCHES) as axes:
            _draw_confusion(axes, evaluation.confusion)
    if evaluation and evaluation.has_probabilities:
        with _figure(folder / "reliability", 2.7) as axes:
            _draw_reliability(axes, reliability(evaluation.scores, evaluation.gold))


@contextmanager
def _figure(stem: Path, inches_high: float) -> Iterator[Axes]:
    with mpl.rc_context(PAPER_STYLE):
        figure = Figure((COLUMN_INCHES, inches_high), layout="constrained")
        yield figure.add_subplot()
        for suffix in (".pdf", ".svg"):
            with atomic_path(stem.with_suffix(suffix)) as draft:
                figure.savefig(draft)


def _draw_labels(axes: Axes, labels: Sequence[LabelFigures]) -> None:
    rows = range(len(labels))
    axes.barh(rows, [100 * label.f1 for label in labels], color="0.75", label="F1")
    for name, marker, size, fill in (("recall", "D", 4, "white"), ("precision", "o", 2, "black")):
        values = [100 * getattr(label, name) for label in labels]
        axes.plot(values, rows, f"k{marker}", ms=size, mew=0.5, mfc=fill, label=name.capitalize())
    axes.set_yticks(rows, [printable(describe(label.code).english) for label in labels])
    axes.set(xlim=(0, 102), ylim=(len(labels) - 0.4, -0.6))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1)


def _draw_systems(axes: Axes, systems: Sequence[Any]) -> None:
    rows = range(len(systems))
    lows, highs = 100 * np.array([system.interval for system in systems]).T
    axes.hlines(rows, lows, highs, "black", lw=0.8)
    axes.plot([100 * system.macro_f1 for system in systems], rows, "ko", ms=3)
    names = [printable(system.name) for system in systems]
    axes.set_yticks(rows, [name if len(name) < 25 else f"…{name[-23:]}" for name in names])
    axes.set(xlabel="Macro-F1, with its 95% interval", ylim=(len(systems) - 0.5, -0.5))


def _draw_confusion(axes: Axes, confusion: Confusion) -> None:
    counts = confusion.counts[confusion.counts.any(axis=1)]
    shares = 100 * counts / counts.sum(axis=1, keepdims=True)
    axes.pcolormesh(shares, cmap="Greys", vmin=0, vmax=100, edgecolors="0.9", linewidth=0.2)
    size = min(7, 100 / len(confusion.labels))
    for row, column in np.argwhere(shares >= 5).tolist():
        share = shares[row, column]
        ink = "white" if share > 55 else "black"
        place = column + 0.5, row + 0.55
        axes.text(*place, f"{share:.0f}", ha="center", va="center", size=size, color=ink)
    axes.set_xticks(np.arange(len(confusion.labels)) + 0.5, confusion.labels.codes, rotation=90)
    axes.set_yticks(np.arange(len(counts)) + 0.5, confusion.gold_labels)
    axes.tick_params(length=0, pad=2, labelsize=min(7, size + 1))
    axes.set(xlabel="Predicted (% of the row; blank under 5)", ylabel="Gold", ylim=(len(counts), 0))


def _draw_reliability(axes: Axes, bins: Sequence[ReliabilityBin]) -> None:
    answered = sum(part.rows for part in bins)
    starts, shares = [part.start for part in bins], [part.rows / answered for part in bins]
    axes.bar(starts, shares, 0.097, align="edge", color="0.8", label="Share of the answers")
    axes.plot([0, 1], [0, 1], "--", color="0.4", lw=0.6, label="Perfect calibration")
    line = [part.confidence for part in bins], [part.accuracy for part in bins]
    axes.plot(*line, "ko-", lw=0.9, ms=3, clip_on=False, label="Accuracy")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Accuracy")
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, columnspacing=1)

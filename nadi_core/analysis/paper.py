"""An evaluation as it goes into a paper: a table, and figures for one column of a grey page."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nadi_core.analysis.file_evaluation import FileEvaluation
from nadi_core.analysis.metrics import Confusion, LabelFigures, points
from nadi_core.analysis.trust import ReliabilityBin, reliability
from nadi_core.atomic import atomic_path
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.labels import describe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The heading, the rows, and a last row that sums them up.
Grid = list[list[str]]

TABLE_SUFFIXES = (".tex", ".csv", ".md")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}
# A column of an ACL paper, in inches.
_COLUMN = 3.03
_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    # A label's name is never a formula, and publishers refuse Type 3 fonts.
    "text.parse_math": False,
    "pdf.fonttype": 42,
}


def label_grid(summary: Mapping[str, Any]) -> Grid:
    """Each label's figures and their means, from what `evaluate_file` summarises."""
    names, labels = ("precision", "recall", "f1"), summary["per_label"]
    means = (points(float(np.mean([label[name] for label in labels]))) for name in names)
    return [
        ["Label", "Rows", "Precision", "Recall", "F1"],
        *(
            [
                describe(label["code"]).english,
                str(label["rows"]),
                *(points(label[n]) for n in names),
            ]
            for label in labels
        ),
        ["Macro average", str(summary["rows"]), *means],
    ]


def ranking_grid(ranking: Mapping[str, Any]) -> Grid:
    """The systems, best first, each with its corrected p-value against the best; then the vote."""
    p = ["", *(p_value(test["p_holm"]) for test in ranking["tests"][: len(ranking["systems"]) - 1])]
    systems = [*ranking["systems"], ranking["vote"] | {"name": "Majority vote"}]
    return [
        ["System", "Macro-F1", "95% interval", "Accuracy", "p (Holm)"],
        *(
            [
                system["name"],
                points(system["macro_f1"]),
                " to ".join(map(points, system["macro_f1_interval"])),
                points(system["accuracy"]),
                value,
            ]
            for system, value in zip(systems, [*p, ""], strict=True)
        ),
    ]


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"A table is {', '.join(TABLE_SUFFIXES)}, which {path.name} is not.")


def write_score_table(outcome: FileEvaluation, path: Path) -> None:
    """The ranking of several systems, or else each label's figures, as `path`'s suffix says."""
    check_table_name(path)
    summary, suffix = outcome.summary, path.suffix.lower()
    grid = ranking_grid(summary["ranking"]) if outcome.ranking else label_grid(summary)
    if suffix == ".csv":
        write_table({name: cells for name, *cells in zip(*grid, strict=True)}, path)
        return
    grid = [[" ".join(cell.split()) for cell in row] for row in grid]
    with atomic_path(path) as draft:
        draft.write_text(
            "\n".join([*(_latex if suffix == ".tex" else _markdown)(grid), ""]), "utf-8"
        )


def _latex(grid: Grid) -> list[str]:
    escapes = str.maketrans(_LATEX)
    head, *rows, last = (" & ".join(c.translate(escapes) for c in row) + r" \\" for row in grid)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"
    body = [r"\toprule", head, r"\midrule", *rows, r"\midrule", last, r"\bottomrule"]
    return [r"% Needs \usepackage{booktabs}", begin, *body, r"\end{tabular}"]


def _markdown(grid: Grid) -> list[str]:
    head, *rows = ([re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", c) for c in row] for row in grid)
    return [f"| {' | '.join(row)} |" for row in (head, ["---", *["--:"] * (len(head) - 1)], *rows)]


def write_figures(outcome: FileEvaluation, folder: Path) -> list[Path]:
    """Each figure that the predictions allow, as PDF and as SVG. Returns the files."""
    import matplotlib as mpl
    from matplotlib.figure import Figure

    written = []
    with mpl.rc_context(_STYLE):
        for name, height, draw, data in _figures(outcome):
            figure = Figure((_COLUMN, height), layout="constrained")
            draw(figure.add_subplot(), data)
            for path in (folder / f"{name}.pdf", folder / f"{name}.svg"):
                with atomic_path(path) as draft:
                    figure.savefig(draft)
                written.append(path)
    return written


def _figures(outcome: FileEvaluation) -> Iterator[tuple[str, float, Any, Any]]:
    """Each figure's name, its height in inches, what draws it, and from what."""
    labels = [LabelFigures(**label) for label in outcome.summary["per_label"]]
    yield "per_label", 0.7 + 0.13 * len(labels), _draw_labels, labels
    if outcome.ranking is not None:
        systems = outcome.ranking.systems
        yield "systems", 0.5 + 0.16 * len(systems), _draw_systems, systems
    if (evaluation := outcome.evaluation) is not None:
        yield "confusion", _COLUMN, _draw_confusion, evaluation.confusion
        if evaluation.has_probabilities:
            yield (
                "reliability",
                2.4,
                _draw_reliability,
                reliability(evaluation.scores, evaluation.gold),
            )


def _draw_labels(axes: "Axes", labels: Sequence[LabelFigures]) -> None:
    rows = range(len(labels))
    axes.barh(rows, [100 * label.f1 for label in labels], color="0.75", label="F1")
    for name, marker, size, fill in (("recall", "D", 4, "white"), ("precision", "o", 2, "black")):
        values = [100 * getattr(label, name) for label in labels]
        axes.plot(values, rows, f"k{marker}", ms=size, mew=0.5, mfc=fill, label=name.capitalize())
    axes.set_yticks(rows, [describe(label.code).english for label in labels])
    axes.set(xlim=(0, 102), ylim=(len(labels) - 0.4, -0.6))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1)


def _draw_systems(axes: "Axes", systems: Sequence[Any]) -> None:
    rows = range(len(systems))
    lows, highs = 100 * np.array([system.interval for system in systems]).T
    axes.hlines(rows, lows, highs, "black", lw=0.8)
    axes.plot([100 * system.macro_f1 for system in systems], rows, "ko", ms=3)
    axes.set_yticks(rows, [s.name if len(s.name) < 25 else f"…{s.name[-23:]}" for s in systems])
    axes.set(xlabel="Macro-F1, with its 95% interval", ylim=(len(systems) - 0.5, -0.5))


def _draw_confusion(axes: "Axes", confusion: Confusion) -> None:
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


def _draw_reliability(axes: "Axes", bins: Sequence[ReliabilityBin]) -> None:
    answered = sum(part.rows for part in bins)
    starts, shares = [part.start for part in bins], [part.rows / answered for part in bins]
    axes.bar(starts, shares, 0.097, align="edge", color="0.8", label="Share of the answers")
    axes.plot([0, 1], [0, 1], "--", color="0.4", lw=0.6, label="Perfect calibration")
    line = [part.confidence for part in bins], [part.accuracy for part in bins]
    axes.plot(*line, "ko-", lw=0.9, ms=3, clip_on=False, label="Accuracy")
    axes.set(xlim=(0, 1), ylim=(0, 1), xlabel="Confidence", ylabel="Accuracy")
    axes.legend(loc="upper left")

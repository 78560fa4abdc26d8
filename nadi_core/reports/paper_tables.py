"""An evaluation's scores as a table, in LaTeX, CSV or Markdown."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from nadi_core.analysis.metrics import format_score
from nadi_core.data.writing import write_table
from nadi_core.errors import InputError
from nadi_core.labels import describe
from nadi_core.support.atomic import atomic_path

# The heading, the rows, and a last row that sums them up.
Grid = list[list[str]]

TABLE_SUFFIXES = (".tex", ".csv", ".md")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
_LATEX |= {sign: f"\\{sign}" for sign in "&%$#_{}"} | {"[": "{[}", "*": "{*}"}


def label_grid(summary: Mapping[str, Any]) -> Grid:
    """Each label's figures and their means, from what `evaluate_file` summarises."""
    labels = summary["per_label"]
    figures = np.array([[label["precision"], label["recall"], label["f1"]] for label in labels])
    grid = [["Label", "Rows", "Precision", "Recall", "F1"]]
    for label, own in zip(labels, figures, strict=True):
        grid.append([describe(label["code"]).english, str(label["rows"]), *map(format_score, own)])
    return [
        *grid,
        ["Macro average", str(summary["rows"]), *map(format_score, figures.mean(axis=0))],
    ]


def ranking_grid(ranking: Mapping[str, Any]) -> Grid:
    """The systems, best first, each with its corrected p-value against the best; then the vote."""
    best = ranking["systems"][0]["name"]
    against_best = {
        test["worse"]: test["p_holm"] for test in ranking["tests"] if test["better"] == best
    }
    grid = [["System", "Macro-F1", "95% interval", "Accuracy", "p (Holm)"]]
    for system in [*ranking["systems"], ranking["vote"] | {"name": "Majority vote"}]:
        name, interval = system["name"], " to ".join(map(format_score, system["macro_f1_interval"]))
        p = against_best.get(name)
        shown = "" if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"
        grid.append(
            [
                name,
                format_score(system["macro_f1"]),
                interval,
                format_score(system["accuracy"]),
                shown,
            ]
        )
    return grid


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(f"A table is {', '.join(TABLE_SUFFIXES)}, which {path.name} is not.")


def write_score_table(summary: Mapping[str, Any], path: Path) -> None:
    """The ranking of several systems, or else each label's figures, as `path`'s suffix says."""
    check_table_name(path)
    suffix = path.suffix.lower()
    grid = ranking_grid(summary["ranking"]) if "ranking" in summary else label_grid(summary)
    if suffix == ".csv":
        write_table({name: cells for name, *cells in zip(*grid, strict=True)}, path)
        return
    grid = [[" ".join(cell.split()) for cell in row] for row in grid]
    lines = _latex(grid) if suffix == ".tex" else _markdown(grid)
    with atomic_path(path) as draft:
        draft.write_text("\n".join(lines) + "\n", "utf-8")


def _latex(grid: Grid) -> list[str]:
    escapes = str.maketrans(_LATEX)
    head, *rows, last = (" & ".join(c.translate(escapes) for c in row) + r" \\" for row in grid)
    begin = rf"\begin{{tabular}}{{l{'r' * (len(grid[0]) - 1)}}}"
    body = [r"\toprule", head, r"\midrule", *rows, r"\midrule", last, r"\bottomrule"]
    return [r"% Needs \usepackage{booktabs}", begin, *body, r"\end{tabular}"]


def _markdown(grid: Grid) -> list[str]:
    head, *rows = ([re.sub(r"[\\`*_\[\]<>|&~$:@]", r"\\\g<0>", c) for c in row] for row in grid)
    return [f"| {' | '.join(row)} |" for row in (head, ["---", *["--:"] * (len(head) - 1)], *rows)]

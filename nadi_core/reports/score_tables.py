"""The tables of an evaluation, made from the summary that `evaluate_file` gives.

Scores are out of 100, with one decimal, as a paper prints them.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from nadi_core.analysis.evaluation.groups import GroupScore
from nadi_core.analysis.file_evaluation import FileEvaluation
from nadi_core.analysis.metrics import format_score
from nadi_core.labels import describe
from nadi_core.reports.tables import save_table

Summary = Mapping[str, Any]


def save_score_table(outcome: FileEvaluation, path: Path) -> None:
    """Write the groups if there are any, or else the ranking, or else each label's scores."""
    summary = outcome.summary
    if outcome.groups:
        save_table(group_table(outcome.groups), path)
    else:
        table = ranking_table(summary["ranking"]) if "ranking" in summary else label_table(summary)
        save_table(table, path, footer=True)


def label_table(summary: Summary) -> pd.DataFrame:
    """Return a row for each gold label, and a last row of their means."""
    labels = pd.DataFrame(summary["per_label"])
    scores = labels[["precision", "recall", "f1"]].rename(columns=str.capitalize)
    scores.loc[len(scores)] = scores.mean()
    names = [*(describe(code).english for code in labels["code"]), "Macro average"]
    rows = pd.DataFrame({"Label": names, "Rows": [*labels["rows"], summary["rows"]]})
    return rows.join(scores.map(format_score))


def ranking_table(ranking: Summary) -> pd.DataFrame:
    """Return the systems, best first, with corrected p-values against the best; then their vote."""
    best = ranking["systems"][0]["name"]
    p_values = {
        test["worse"]: "<0.001" if test["p_holm"] < 0.001 else f"{test['p_holm']:.3f}"
        for test in ranking["tests"]
        if test["better"] == best
    }
    return pd.DataFrame(
        {
            "System": system["name"],
            "Macro-F1": format_score(system["macro_f1"]),
            "95% interval": format_interval(system["macro_f1_interval"]),
            "Accuracy": format_score(system["accuracy"]),
            "p (Holm)": p_values.get(system["name"], ""),
        }
        for system in [*ranking["systems"], ranking["vote"] | {"name": "Majority vote"}]
    )


def group_table(groups: Sequence[GroupScore]) -> pd.DataFrame:
    """Return a row for each value of the column of `--by`."""
    rows = [
        (
            group.value,
            group.rows,
            format_score(group.macro_f1),
            format_interval(group.macro_f1_interval),
            format_score(group.accuracy),
            format_interval(group.accuracy_interval),
        )
        for group in groups
    ]
    headings = ["Group", "Rows", "Macro-F1", "F1 interval", "Accuracy", "Accuracy interval"]
    return pd.DataFrame(rows, columns=headings)


def probe_table(summary: Summary) -> pd.DataFrame:
    """Return a row for each probe of the first model."""
    return pd.DataFrame(
        {
            "Probe": name,
            "Should": "move" if probe["should_move"] else "stay",
            "Pairs": f"{probe['pairs']:,}",
            "Changed": format_score(probe["changed"]),
            "95% interval": format_interval(probe["interval"]),
            "Followed": "" if probe["followed"] is None else format_score(probe["followed"]),
            "Mostly": "".join(f"{move['from']} to {move['to']}" for move in probe["moves"][:1]),
        }
        for name, probe in summary["probe_details"].items()
    )


def probe_comparison_table(summary: Summary) -> pd.DataFrame:
    """Return the changed shares of several models side by side, or else of one model's members."""
    shares = pd.DataFrame(summary["probes_by_system"])
    if len(shares.columns) == 1:
        by_probe = {name: probe["members"] for name, probe in summary["probe_details"].items()}
        shares = pd.DataFrame(by_probe).T
    return (100 * shares).reset_index(names="Probe")


def format_interval(interval: Sequence[float], sign: str = "") -> str:
    return " to ".join(format_score(end, sign) for end in interval)

"""An evaluation's summary, as people read it in a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from nadi_core.analysis.metrics import points
from nadi_core.labels import describe

Summary = Mapping[str, Any]
Lines = Iterator[tuple[str, str]]


def print_summary(summary: Summary) -> None:
    # Names come from the user's files, so they are never read as markup.
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"{summary['system']} on {summary['corpus']}", style="bold")
    figures = Table("Figure", "Value", box=None, show_header=False, pad_edge=False)
    for line in _multilabel(summary) if summary["metric"] == "nadi2024" else _figures(summary):
        figures.add_row(*line)
    labels = Table("Label", box=box.SIMPLE_HEAD, pad_edge=False)
    for heading in ("Rows", "Precision", "Recall", "F1"):
        labels.add_column(heading, justify="right")
    for label in summary["per_label"]:
        shares = (points(label[name]) for name in ("precision", "recall", "f1"))
        labels.add_row(describe(label["code"]).english, f"{label['rows']:,}", *shares)
    console.print(figures, labels)


def _multilabel(summary: Summary) -> Lines:
    yield "Rows", f"{summary['rows']:,}"
    yield "Macro-F1", f"{points(summary['macro_f1'])} (NADI 2024: mean binary F1 of the countries)"
    for name in ("precision", "recall", "accuracy"):
        yield name.capitalize(), points(summary[name])


def _figures(summary: Summary) -> Lines:
    yield "Rows", f"{summary['rows']:,}"
    for key, name, meaning in (
        ("left_out", "Left out", "their gold label is outside --labels"),
        ("undetermined", "Undetermined", "counted as wrong"),
        ("unanswerable", "Out of reach", "the system lacks their gold label; counted as wrong"),
    ):
        if summary[key]:
            yield name, f"{summary[key]:,} ({meaning})"
    low, high = map(points, summary["macro_f1_interval"])
    yield "Macro-F1", f"{points(summary['macro_f1'])} (95% interval {low} to {high})"
    if summary["scorer_macro_f1"] < summary["macro_f1"] - 1e-9:
        scorer = points(summary["scorer_macro_f1"])
        yield "NADI scorer's way", f"{scorer} (labels that are only predicted count too)"
    if verdicts := summary.get("verdicts"):
        score = "none" if verdicts["macro_f1"] is None else points(verdicts["macro_f1"])
        checked = f"{verdicts['checked']:,} of {verdicts['errors']:,} errors checked"
        yield "With verdicts", f"{score} ({checked})"
    yield "Accuracy", points(summary["accuracy"])
    yield "Right region", points(summary["region_accuracy"])
    if summary["calibration_error"] is not None:
        yield "Calibration error", f"{summary['calibration_error']:.3f}"
    if summary["plausible_size"] is not None:
        held, size = summary["plausible_coverage"], summary["plausible_size"]
        yield "Plausible sets", f"{size:.1f} labels on average, with the gold one in {held:.1%}"
    if summary["members"]:
        yield "Members", ", ".join(f"{n} {points(f1)}" for n, f1 in summary["members"].items())
    if pairs := summary["confused_pairs"][:3]:
        errors = (pair["first_as_second"] + pair["second_as_first"] for pair in pairs)
        named = (f"{p['first']}/{p['second']} {n:,}" for p, n in zip(pairs, errors, strict=True))
        yield "Most confused", ", ".join(named)
    yield from _leaks(summary["leaks"])
    if comparison := summary.get("comparison"):
        gain, low, high = (points(x, "+") for x in (comparison["gain"], *comparison["interval"]))
        yield f"Against {comparison['against']}", f"{gain} (95% paired interval {low} to {high})"
        yield "", f"{comparison['fixed']:,} rows fixed, {comparison['broken']:,} broken"


def _leaks(leaks: Summary) -> Lines:
    if leaks["seen"] is None:
        yield "Seen in training", "unknown: there is no record of the training rows"
    elif leaks["seen"] and leaks["macro_f1_unseen"] is not None:
        without = points(leaks["macro_f1_unseen"])
        yield "Seen in training", f"{leaks['seen']:,} (macro-F1 without them: {without})"
    else:
        yield "Seen in training", f"{leaks['seen']:,}"
    for key, name in (
        ("tuned_on", "Used to calibrate"),
        ("repeated", "Repeated rows"),
        ("in_reference", "Also in the reference"),
        ("conflicting", "Conflicting labels"),
    ):
        if leaks[key] or (key == "in_reference" and leaks[key] is not None):
            yield name, f"{leaks[key]:,}"

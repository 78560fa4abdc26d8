"""An evaluation and an audit, as people read them in a terminal."""

from collections.abc import Iterator

import pandas as pd
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from nadi_core.analysis.audit.suspects import Audit
from nadi_core.analysis.evaluation.groups import groups_to_show
from nadi_core.analysis.file_evaluation import FileEvaluation
from nadi_core.analysis.metrics import format_score
from nadi_core.analysis.ranking import SIGNIFICANCE
from nadi_core.labels import COUNTRIES
from nadi_core.reports import score_tables
from nadi_core.reports.score_tables import Summary, format_interval
from nadi_core.reports.tables import to_terminal

# The name of a figure, and its value. A line without a name goes on from the one before.
Lines = Iterator[tuple[str, str]]


def print_evaluation(outcome: FileEvaluation) -> None:
    """Print what `evaluate_file` found."""
    console, summary = _console(), outcome.summary
    if ranking := summary.get("ranking"):
        console.print(f"{len(ranking['systems'])} systems on {summary['corpus']}", style="bold")
        console.print(_lines(_ranking(summary)), _table(score_tables.ranking_table(ranking)))
    if not ranking or "comparison" in summary or "verdicts" in summary:
        console.print(f"{summary['system']} on {summary['corpus']}", style="bold")
        lines = _multilabel(summary) if summary["metric"] == "nadi2024" else _single_label(summary)
        console.print(_lines(lines), _table(score_tables.label_table(summary)))
    if outcome.groups:
        _print_groups(console, outcome)
    if "probes" in summary:
        _print_probes(console, summary)


def print_audit(found: Audit, model: str, written: str) -> None:
    """Print how many rows an audit found of each kind, and what was `written`."""
    counts = {name: int(mask.sum()) for name, mask in found.findings.items()}
    lines = [
        ("Rows", f"{len(found.corpus):,}"),
        ("Likely wrong", f"{counts['suspect']:,} (a score of 0.5 or more)"),
        ("Conflicting copies", f"{counts['copy_conflict']:,} (the same text has another label)"),
        ("No dialect", f"{counts['no_dialect']:,} (Standard Arabic, or nothing to judge by)"),
    ]
    if found.seen:
        lines.append(("Seen in training", f"{found.seen:,} (judged without {model})"))
    console = _console()
    console.print(f"Audit of {found.corpus.name}", style="bold")
    console.print(_lines(iter([*lines, ("Written", written)])))


def _console() -> Console:
    # Names come from the user's files, so they are never read as markup.
    return Console(markup=False, highlight=False, emoji=False)


def _lines(lines: Lines) -> Table:
    table = Table("Figure", "Value", box=None, show_header=False, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    return table


def _table(table: pd.DataFrame) -> Padding:
    return Padding(to_terminal(table), (1, 0), expand=False)


def _rows(summary: Summary) -> Lines:
    yield "Rows", f"{summary['rows']:,}"
    if left_out := summary.get("left_out"):
        yield "Left out", f"{left_out:,} (their gold label is outside --labels)"


def _ranking(summary: Summary) -> Lines:
    ranking = summary["ranking"]
    yield from _rows(summary)
    for system in ranking["systems"]:
        if system["read_from"]:
            yield "Read", f"{system['read_from']}, for {system['name']}"
    for system in ranking["systems"]:
        if rows := system["unanswerable"]:
            lacks = f"{system['name']} lacks the gold label of {rows:,} rows"
            yield "Out of reach", f"{lacks}, which count as its errors"
    yield "All wrong", f"{len(ranking['all_wrong']):,} rows (--json lists their ids)"
    real = sum(test["p_holm"] < SIGNIFICANCE for test in ranking["tests"])
    yield "Paired tests", f"{real} of {len(ranking['tests'])} pairs differ at p < {SIGNIFICANCE}"
    yield "", "p below is against the best system, corrected for all the pairs"


def _headline(summary: Summary) -> Lines:
    if summary["read_from"]:
        yield "Read", summary["read_from"]
    yield from _rows(summary)
    interval = format_interval(summary["macro_f1_interval"])
    yield "Macro-F1", f"{format_score(summary['macro_f1'])} (95% interval {interval})"


def _multilabel(summary: Summary) -> Lines:
    yield from _headline(summary)
    yield "", "NADI 2024's metric: the mean binary F1 of the countries"
    if not summary["read_from"]:
        yield "", "of the marks that --submission would write, with names counted"
    for name in ("precision", "recall", "accuracy"):
        yield name.capitalize(), format_score(summary[name])
    valid, predicted = summary["mean_valid"], summary["mean_predicted"]
    yield "Countries a row", f"{predicted:.1f} predicted, {valid:.1f} valid"
    yield "Marks", f"{summary['missed']:,} missed, {summary['overclaimed']:,} over-claimed"
    if fitted := summary["thresholds"]:
        score = f"{format_score(fitted['cross_validated_macro_f1'])} macro-F1, cross-validated"
        name = "Thresholds" if fitted["applied"] else "With thresholds"
        yield name, f"fitted on {fitted['fitted_on']}, where they give {score}"


def _single_label(summary: Summary) -> Lines:
    yield from _headline(summary)
    if rows := summary["undetermined"]:
        yield "Undetermined", f"{rows:,} (no answer was given; counted as wrong)"
    if rows := summary["unanswerable"]:
        yield "Out of reach", f"{rows:,} (the system lacks their gold label; counted as wrong)"
    yield from _nadi_scorer_lines(summary)
    if verdicts := summary.get("verdicts"):
        score = "none" if verdicts["macro_f1"] is None else format_score(verdicts["macro_f1"])
        checked = f"{verdicts['checked']:,} of {verdicts['errors']:,} errors checked"
        yield "With verdicts", f"{score} ({checked})"
    yield "Accuracy", format_score(summary["accuracy"])
    yield "Right region", format_score(summary["region_accuracy"])
    if summary["variety"]:
        yield from _variety_lines(summary["variety"])
    for part, its in summary["names"].items() if all(summary["names"].values()) else ():
        f1, accuracy = format_score(its["macro_f1"]), format_score(its["accuracy"])
        scores = f"{its['rows']:,} rows: macro-F1 {f1}, accuracy {accuracy}"
        yield f"{part.capitalize()} a name", scores
    if summary["calibration_error"] is not None:
        yield "Calibration error", f"{summary['calibration_error']:.3f}"
    if summary["plausible_size"] is not None:
        held, size = summary["plausible_coverage"], summary["plausible_size"]
        yield "Plausible sets", f"{size:.1f} labels on average, with the gold one in {held:.1%}"
    if members := summary["members"]:
        yield "Members", ", ".join(f"{name} {format_score(f1)}" for name, f1 in members.items())
    if pairs := summary["confused_pairs"][:3]:
        errors = (pair["first_as_second"] + pair["second_as_first"] for pair in pairs)
        named = (f"{p['first']}/{p['second']} {n:,}" for p, n in zip(pairs, errors, strict=True))
        yield "Most confused", ", ".join(named)
    yield from _leaks(summary["leaks"])
    if comparison := summary.get("comparison"):
        yield from _comparison(comparison)


def _nadi_scorer_lines(summary: Summary) -> Lines:
    score = format_score(summary["scorer_macro_f1"])
    if score == format_score(summary["macro_f1"]):
        return
    why = "labels that are only predicted count too"
    in_task = all(label["code"] in COUNTRIES for label in summary["per_label"])
    if in_task and summary["names_set_aside"]:
        why = "as submitted, with --use-names and a country on every row"
    elif summary["undetermined"] or summary["scorer_macro_f1"] > summary["macro_f1"]:
        why = "as submitted, with an answer on every row"
    yield "NADI scorer's way", f"{score} ({why})"


def _variety_lines(variety: Summary) -> Lines:
    if variety["place"] is not None:
        country = f"a country for {variety['country']:.1%}"
        yield "Names a place", f"for {variety['place']:.1%} of dialect rows ({country})"
    if variety["place_right"] is not None:
        yield "That place is right", f"{variety['place_right']:.1%} of the time"
    if variety["msa_place"] is not None:
        yield "MSA given a place", f"{variety['msa_place']:.1%}"


def _comparison(comparison: Summary) -> Lines:
    gain, interval = format_score(comparison["gain"], "+"), comparison["interval"]
    paired = f"95% paired interval {format_interval(interval, '+')}"
    yield f"Against {comparison['against']}", f"{gain} ({paired})"
    yield "", f"its macro-F1 is {format_score(comparison['before'])}"
    yield "", f"{comparison['fixed']:,} rows fixed, {comparison['broken']:,} broken"
    if comparison["read_from"]:
        yield "", f"read {comparison['read_from']}"


def _leaks(leaks: Summary) -> Lines:
    if leaks["seen"] is None:
        yield "Seen in training", "unknown: there is no record of the training rows"
    elif leaks["seen"] and leaks["macro_f1_unseen"] is not None:
        without = format_score(leaks["macro_f1_unseen"])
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


def _print_groups(console: Console, outcome: FileEvaluation) -> None:
    summary, groups, shown = outcome.summary, outcome.groups, groups_to_show(outcome.groups)
    title = f"{summary['system']} by {summary['by']}, worst first, with 95% intervals"
    console.print(title, style="bold")
    console.print(_table(score_tables.group_table(shown)))
    if hidden := len(groups) - len(shown):
        console.print(f"{hidden:,} better or smaller groups are not shown; --table writes all.")


def _print_probes(console: Console, summary: Summary) -> None:
    model = next(iter(summary["probes_by_system"]))
    console.print(f"Probes of {model}: % of answers changed", style="bold")
    console.print(
        "The changes are model-written, but for your own pairs. neutral_word is the control. "
        "Followed: the answer went to the new word's country.",
        _table(score_tables.probe_table(summary)),
    )
    side_by_side = score_tables.probe_comparison_table(summary)
    if len(side_by_side.columns) > 2:
        console.print(_table(side_by_side))

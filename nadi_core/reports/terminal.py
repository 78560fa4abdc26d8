"""An evaluation's summary, as people read it in a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from nadi_core.analysis.metrics import format_score
from nadi_core.analysis.ranking import SIGNIFICANCE
from nadi_core.labels import COUNTRIES
from nadi_core.reports.paper_tables import Grid, label_grid, ranking_grid

Summary = Mapping[str, Any]
Lines = Iterator[tuple[str, str]]


def print_summary(summary: Summary) -> None:
    # Names come from the user's files, so they are never read as markup.
    console = Console(markup=False, highlight=False, emoji=False)
    if ranking := summary.get("ranking"):
        console.print(f"{len(ranking['systems'])} systems on {summary['corpus']}", style="bold")
        console.print(_lines(_ranking(summary)), _grid(ranking_grid(ranking)))
        if "comparison" not in summary and "verdicts" not in summary:
            _print_probes(console, summary)
            return
    console.print(f"{summary['system']} on {summary['corpus']}", style="bold")
    lines = _multilabel(summary) if summary["metric"] == "nadi2024" else _figures(summary)
    console.print(_lines(lines), _grid(label_grid(summary)))
    _print_probes(console, summary)


def _lines(lines: Lines) -> Table:
    table = Table("Figure", "Value", box=None, show_header=False, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    return table


def _grid(grid: Grid) -> Padding:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, heading in enumerate(grid[0]):
        table.add_column(heading, justify="right" if position else "left", overflow="fold")
    for row in grid[1:]:
        table.add_row(*row)
    return Padding(table, (1, 0), expand=False)


def _rows(summary: Summary) -> Lines:
    yield "Rows", f"{summary['rows']:,}"
    shared = summary.get("shared")
    if outside := summary.get("left_out", 0) - (shared["rows_left_out"] if shared else 0):
        yield "Left out", f"{outside:,} (their gold label is outside --labels)"
    if shared:
        who = "not every system has" if "ranking" in summary else f"{summary['system']} lacks"
        yield "Labels lacking", _lacking(shared, who)


def _lacking(shared: Summary, who: str) -> str:
    labels, rows = ", ".join(shared["labels_left_out"]), shared["rows_left_out"]
    scored = f"scored on {shared['rows']:,} rows, among the other labels"
    return f"{who} {labels}: {scored}" + (f" ({rows:,} left out)" if rows else "")


def _ranking(summary: Summary) -> Lines:
    ranking = summary["ranking"]
    yield from _rows(summary)
    for system in ranking["systems"]:
        if system["read_from"]:
            yield "Read", f"{system['read_from']}, for {system['name']}"
    yield "All wrong", f"{len(ranking['all_wrong']):,} rows (--json lists their ids)"
    real = sum(test["p_holm"] < SIGNIFICANCE for test in ranking["tests"])
    yield "Paired tests", f"{real} of {len(ranking['tests'])} pairs differ at p < {SIGNIFICANCE}"
    yield "", "p below is against the best system, corrected for all the pairs"


def _score(summary: Summary) -> Lines:
    if summary["read_from"]:
        yield "Read", summary["read_from"]
    yield from _rows(summary)
    low, high = map(format_score, summary["macro_f1_interval"])
    yield "Macro-F1", f"{format_score(summary['macro_f1'])} (95% interval {low} to {high})"


def _multilabel(summary: Summary) -> Lines:
    yield from _score(summary)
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


def _figures(summary: Summary) -> Lines:
    yield from _score(summary)
    for key, name, meaning in (
        ("undetermined", "Undetermined", "counted as wrong"),
        ("unanswerable", "Out of reach", "the system lacks their gold label; counted as wrong"),
    ):
        if summary[key]:
            yield name, f"{summary[key]:,} ({meaning})"
    in_task = all(label["code"] in COUNTRIES for label in summary["per_label"])
    scorer = format_score(summary["scorer_macro_f1"])
    if scorer != format_score(summary["macro_f1"]):
        why = "labels that are only predicted count too"
        if in_task and summary["names_set_aside"]:
            why = "as submitted, with --use-names and a country on every row"
        elif summary["scorer_macro_f1"] > summary["macro_f1"]:
            why = "as submitted, with an answer on every row"
        yield "NADI scorer's way", f"{scorer} ({why})"
    if verdicts := summary.get("verdicts"):
        score = "none" if verdicts["macro_f1"] is None else format_score(verdicts["macro_f1"])
        checked = f"{verdicts['checked']:,} of {verdicts['errors']:,} errors checked"
        yield "With verdicts", f"{score} ({checked})"
    yield "Accuracy", format_score(summary["accuracy"])
    yield "Right region", format_score(summary["region_accuracy"])
    for part, its in summary["names"].items() if all(summary["names"].values()) else ():
        scores = (
            f"macro-F1 {format_score(its['macro_f1'])}, accuracy {format_score(its['accuracy'])}"
        )
        yield f"{part.capitalize()} a name", f"{its['rows']:,} rows: {scores}"
    if summary["calibration_error"] is not None:
        yield "Calibration error", f"{summary['calibration_error']:.3f}"
    if summary["plausible_size"] is not None:
        held, size = summary["plausible_coverage"], summary["plausible_size"]
        yield "Plausible sets", f"{size:.1f} labels on average, with the gold one in {held:.1%}"
    if summary["members"]:
        yield (
            "Members",
            ", ".join(f"{n} {format_score(f1)}" for n, f1 in summary["members"].items()),
        )
    if pairs := summary["confused_pairs"][:3]:
        errors = (pair["first_as_second"] + pair["second_as_first"] for pair in pairs)
        named = (f"{p['first']}/{p['second']} {n:,}" for p, n in zip(pairs, errors, strict=True))
        yield "Most confused", ", ".join(named)
    yield from _leaks(summary["leaks"])
    if comparison := summary.get("comparison"):
        gain, low, high = (
            format_score(x, "+") for x in (comparison["gain"], *comparison["interval"])
        )
        yield f"Against {comparison['against']}", f"{gain} (95% paired interval {low} to {high})"
        yield "", f"{comparison['fixed']:,} rows fixed, {comparison['broken']:,} broken"
        if comparison["read_from"]:
            yield "", f"read {comparison['read_from']}"
        if shared := comparison["shared"]:
            scores = (
                f"{format_score(comparison['after'])} against {format_score(comparison['before'])}"
            )
            yield "", _lacking(shared, "they do not share")
            yield "", f"macro-F1 there is {scores}"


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


def _print_probes(console: Console, summary: Summary) -> None:
    if "probes" not in summary:
        return
    details, by_system = summary["probe_details"], summary["probes_by_system"]
    grid = [["Probe", "Should", "Pairs", "Changed", "95% interval", "Followed", "Mostly"]]
    for name, probe in details.items():
        should = "move" if probe["should_move"] else "stay"
        changed = format_score(probe["changed"]), " to ".join(map(format_score, probe["interval"]))
        followed = "" if probe["followed"] is None else format_score(probe["followed"])
        mostly = "".join(f"{move['from']} to {move['to']}" for move in probe["moves"][:1])
        grid.append([name, should, f"{probe['pairs']:,}", *changed, followed, mostly])
    console.print(f"Probes of {next(iter(by_system))}: % of answers changed", style="bold")
    console.print(
        "The changes are model-written, but for your own pairs. neutral_word is the control. "
        "Followed: the answer went to the new word's country.",
        _grid(grid),
    )
    # Beside each other: the models if there are several, or else the one model's members.
    columns = by_system if len(by_system) > 1 else {}
    for name, probe in () if columns else details.items():
        for member, share in probe["members"].items():
            columns.setdefault(member, {})[name] = share
    if len(columns) > 1:
        cells = (
            [n, *(format_score(c[n]) if n in c else "" for c in columns.values())] for n in details
        )
        console.print(_grid([["Probe", *columns], *cells]))

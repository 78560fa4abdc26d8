"""`nadi dialects`: which dialects a set holds, as a whole and by group."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

import nadi_core
from nadi_core.cli.options import (
    JsonOption,
    LabelsOption,
    MembersOption,
    ModelOption,
    Sheet,
    TextColumn,
    corpus_path,
)
from nadi_core.data.columns import Columns
from nadi_core.errors import InputError
from nadi_core.labels import describe

if TYPE_CHECKING:
    from nadi_core.ensemble.adaptation import Share, ShareEstimate
    from nadi_core.shares.groups import Groups
    from nadi_core.shares.survey import Survey

app = typer.Typer()


@app.command("dialects")
def dialects(
    file: Annotated[
        str, typer.Argument(help="A file, `-` for standard input, or a corpus of `nadi data list`.")
    ],
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Also give each group's shares.")
    ] = None,
    period: Annotated[
        Literal["hour", "day", "week", "month", "quarter", "year"] | None,
        typer.Option(help="What to group a column of dates by. By default, one that fits."),
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Draw the shares in an HTML file.")] = None,
    table: Annotated[Path | None, typer.Option(help="Write them as CSV, XLSX or Parquet.")] = None,
    as_json: JsonOption = False,
    binary: Annotated[
        bool | None,
        typer.Option(
            "--binary/--no-binary",
            help="Also run the NLP_DI paper's binary classifiers. By default, only for --json.",
        ),
    ] = None,
    model: ModelOption = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    text_column: TextColumn = None,
    sheet: Sheet = None,
) -> None:
    """Estimate each dialect's share of a file, and name the dialects that it lacks."""
    from nadi_core.data.writing import output_suffix, write_table
    from nadi_core.shares.survey import survey_file

    path = corpus_path(file)
    if period and by is None:
        raise InputError("--period needs --by, to name the column of dates.")
    for output in filter(None, (report, table)):
        if output.resolve() == path.resolve():
            raise InputError(f"{output} is the input file; choose another name.")
    if table:
        output_suffix(table)
    loaded = nadi_core.load(model, members=members, labels=labels)
    columns, binary = Columns(text=text_column, sheet=sheet), as_json if binary is None else binary
    with Console(stderr=True).status("Reading"):
        survey = survey_file(loaded, path, columns, by=by, period=period, binary=binary)
    for note in [*survey.notes, *_group_notes(survey.groups)]:
        print(note, file=sys.stderr)
    if as_json:
        print(json.dumps(survey.to_dict(), ensure_ascii=False, indent=2))
    else:
        _print(survey)
    if table:
        write_table(survey.table(), table)
    if report:
        from nadi_core.reports.html import write_shares_report

        write_shares_report(survey, path.name, report)


def _group_notes(groups: "Groups | None") -> Iterable[str]:
    if groups and groups.guessed_order:
        yield f"Read {groups.column} as day/month/year, though month/day/year would also fit."
    if groups and groups.ungrouped:
        yield f"{groups.ungrouped:,} rows have no {groups.column}, and count for the whole alone."


def _print(survey: "Survey") -> None:
    # Labels and groups may be a user's own, so they are never read as markup.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.width = max(console.width, 160)
    estimate = survey.estimate
    if not estimate.judged:
        console.print(f"No shares: {estimate.reason}.")
        return
    unread = f", {estimate.undetermined:,} with no dialect to judge"
    console.print(f"{estimate.rows:,} rows{unread if estimate.undetermined else ''}", style="bold")
    console.print(_shares_table(estimate))
    console.print(f"Missing: {_names(estimate.missing)}", style="bold")
    if estimate.unclear:
        console.print(f"Unclear, as they may be absent or rare: {_names(estimate.unclear)}")
    if estimate.unresolved:
        console.print(f"Their countries cannot be told apart here: {_names(estimate.unresolved)}")
    if estimate.unfamiliar:
        console.print("These texts are unlike the model's dev set, so the intervals are wider.")
    if survey.drops:
        console.print(f"Missing by NLP_DI's binary classifiers: {_names(survey.flagged)}")
    if survey.groups:
        console.print(_groups_table(survey.groups))


def _shares_table(estimate: "ShareEstimate") -> Table:
    figures = (Column(heading, justify="right") for heading in ("Share", "95% interval"))
    table = Table("Dialect", "Code", *figures, "", box=box.SIMPLE_HEAD, pad_edge=False)
    for name, each, nested in estimate.outline():
        label = ("  " if nested else "") + describe(name).english
        shares = f"{each.share:.1%}", f"{each.low:.1%} to {each.high:6.1%}"
        code = name if name in estimate.labels else ""
        table.add_row(label, code, *shares, each.status, style="" if nested else "bold")
    return table


def _groups_table(groups: "Groups") -> Table:
    def cell(each: "Share") -> str:
        return f"{each.share:.0%} ({100 * each.low:.0f}-{100 * each.high:.0f})"

    names = groups.found()
    figures = (Column(describe(name).english, justify="right") for name in ("Rows", *names))
    heading = f"{groups.column}, by {groups.period}" if groups.period else groups.column
    table = Table(heading, *figures, box=box.SIMPLE_HEAD, pad_edge=False)
    for group, estimate in groups.estimates.items():
        shares = [cell(estimate.by_region[name]) for name in names] if estimate.judged else []
        shown = "".join(filter(str.isprintable, group))[:40]
        table.add_row(shown, f"{estimate.rows:,}", *(shares or ["too small"]))
    return table


def _names(codes: Iterable[str]) -> str:
    return ", ".join(describe(code).english for code in codes) or "none"

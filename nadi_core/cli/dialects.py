"""`nadi dialects`: which dialects a set holds, as a whole and by group."""

import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.console import Console

import nadi_core
from nadi_core.cli.options import (
    IdColumn,
    JsonOption,
    LabelsOption,
    Lines,
    MembersOption,
    ModelOption,
    Sheet,
    TextColumn,
    corpus_path,
)
from nadi_core.data.columns import Columns
from nadi_core.errors import InputError
from nadi_core.labels import EVERY_LABEL
from nadi_core.support.outputs import check_output

if TYPE_CHECKING:
    from nadi_core.model.model import Model
    from nadi_core.shares.sheet import Sheet as LabelledSheet
    from nadi_core.shares.survey import Survey

app = typer.Typer()

_SAMPLE, _GROUPS, _OUTPUT = "A labelled sample", "Groups and periods", "Output"


@app.command("dialects")
def dialects(
    file: Annotated[
        str,
        typer.Argument(
            help="A file, a folder, `-` for standard input, or a corpus of `nadi data list`."
        ),
    ],
    draw: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Draw N random rows to label, such as 300.", rich_help_panel=_SAMPLE
        ),
    ] = None,
    to: Annotated[
        Path | None,
        typer.Option(metavar="SHEET", help="Where --draw writes them.", rich_help_panel=_SAMPLE),
    ] = None,
    checked: Annotated[
        Path | None,
        typer.Option(
            metavar="SHEET",
            help="Correct the shares by this labelled sheet. With --draw, keep its labels.",
            rich_help_panel=_SAMPLE,
        ),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN",
            help="Also give each group's shares, and say whether the groups differ.",
            rich_help_panel=_GROUPS,
        ),
    ] = None,
    period: Annotated[
        Literal["hour", "day", "week", "month", "quarter", "year"] | None,
        typer.Option(
            help="What to group dates by. By default, one that fits.", rich_help_panel=_GROUPS
        ),
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(help="How to read a date such as 01/02/2025.", rich_help_panel=_GROUPS),
    ] = None,
    compare: Annotated[
        tuple[str, str] | None,
        typer.Option(metavar="A B", help="Compare only these two groups.", rich_help_panel=_GROUPS),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="Write a report as HTML.", rich_help_panel=_OUTPUT)
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(help="Draw a figure as PDF, SVG or PNG.", rich_help_panel=_OUTPUT)
    ] = None,
    table: Annotated[
        Path | None,
        typer.Option(
            help="Write the shares as CSV, XLSX, Parquet, Markdown or LaTeX.",
            rich_help_panel=_OUTPUT,
        ),
    ] = None,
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
    id_column: IdColumn = None,
    sheet: Sheet = None,
    lines: Lines = False,
) -> None:
    """Estimate each dialect's share of a file, and correct it by a sample that you label."""
    from nadi_core.reports.shares import write_shares_report, write_shares_table
    from nadi_core.reports.tables import TABLE_SUFFIXES
    from nadi_core.shares.sheet import read_sheet
    from nadi_core.shares.survey import survey_file

    for option, value in {"period": period, "date-order": date_order, "compare": compare}.items():
        if value and by is None:
            raise InputError(f"--{option} needs --by, to name the column.")
    paths, name = _inputs(file, checked)
    outputs = [(report, [".html"]), (figure, [".pdf", ".svg", ".png"]), (table, TABLE_SUFFIXES)]
    for output, suffixes in outputs:
        if output:
            check_output(output, suffixes, [*paths, checked, to])
    if draw is not None or to is not None:
        _check_draw(draw, to, paths)
        if any((report, figure, table, as_json)):
            raise InputError("--draw only writes the sheet. Ask for the shares in another run.")

    loaded = nadi_core.load(model, members=members, labels=labels)
    labelled = read_sheet(checked, loaded.labels) if checked else None
    with Console(stderr=True).status("Reading"):
        survey = survey_file(
            loaded,
            paths,
            Columns(text=text_column, id=id_column, sheet=sheet, lines=lines),
            by=by,
            period=period,
            date_order=date_order,
            binary=as_json if binary is None else binary,
            draw=bool(draw or labelled),
        )
    survey = replace(survey, name=name, compared=compare)
    if draw and to:
        _write_draw(survey, draw, to, loaded, labelled, file)
        return
    if labelled:
        survey = survey.corrected_by_sheet(labelled)
    _print_notes(survey.notes)
    if as_json:
        print(json.dumps(survey.to_dict(), ensure_ascii=False, indent=2))
    else:
        _print_survey(survey)
    if table:
        write_shares_table(survey, table)
    if report:
        write_shares_report(survey, report)
    if figure:
        from nadi_core.reports.shares_figure import write_shares_figure

        write_shares_figure(survey, figure)


def _inputs(source: str, sheet: Path | None) -> tuple[list[Path], str]:
    """Return the files to read as one set, and the set's name.

    The labelled `sheet` may lie in the folder that is read, and is no part of the set.
    """
    from nadi_core.batch.shards import find_shards, is_folder_or_pattern

    if not is_folder_or_pattern(source):
        path = corpus_path(source)
        return [path], "standard input" if source == "-" else Path(source).name
    shards, notes = find_shards([source])
    _print_notes(notes)
    paths = [path for path, _ in shards if not (sheet and path.resolve() == sheet.resolve())]
    if not paths:
        raise InputError(f"{source} holds no other file to read.")
    return paths, Path(source).resolve().name


def _check_draw(rows: int | None, to: Path | None, inputs: list[Path]) -> None:
    from nadi_core.data.writing import OUTPUT_SUFFIXES
    from nadi_core.shares.sample import MAX_SAMPLE_ROWS, MIN_LABELS
    from nadi_core.shares.sheet import read_sheet

    if rows is None or to is None:
        raise InputError("--draw and --to go together, as in --draw 300 --to sheet.xlsx.")
    if not MIN_LABELS <= rows <= MAX_SAMPLE_ROWS:
        raise InputError(f"--draw takes from {MIN_LABELS} to {MAX_SAMPLE_ROWS:,} rows, not {rows}.")
    check_output(to, OUTPUT_SUFFIXES, inputs)
    if not to.exists():
        return
    # Labels are hours of someone's work, so only a sheet that is plainly blank is replaced.
    with suppress(InputError):
        if not any(row.label for row in read_sheet(to, EVERY_LABEL).rows):
            return
    raise InputError(
        f"{to} exists and may hold labels, so it is not replaced. Choose another name; "
        f"adding --checked {to} carries its labels over."
    )


def _write_draw(
    survey: "Survey",
    rows: int,
    to: Path,
    model: "Model",
    labelled: "LabelledSheet | None",
    source: str,
) -> None:
    from nadi_core.reports.sample_sheet import label_choices, write_sample_sheet

    sample = survey.require_sample()
    if not len(sample):
        raise InputError(f"{survey.name} has no row of Arabic to draw.")
    given, notes = labelled.labels_in(sample) if labelled else ({}, [])
    _print_notes([*survey.notes, *notes])
    write_sample_sheet(sample, rows, to, model.labels, given)
    written = min(rows, len(sample))
    kept = sum(map(bool, sample.codes(given)[:rows]))
    print(
        f"Wrote {written:,} random rows of the {survey.estimate.answered:,} in Arabic to {to}"
        + (f", with {kept:,} labels kept." if labelled else ".")
    )
    choices = ", ".join(label_choices(model.labels))
    print(f"Label them from the top, with a country or one of: {choices}.")
    print(f"Then run: nadi dialects {source} --checked {to}")


def _print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(note, file=sys.stderr)


def _print_survey(survey: "Survey") -> None:
    from nadi_core.reports.shares import Wording
    from nadi_core.reports.tables import to_terminal

    # Labels and groups may be a user's own, so they are never read as markup.
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    console.width = max(console.width, 160)
    say, estimate = Wording(survey), survey.estimate

    def names(codes: Iterable[str]) -> str:
        return ", ".join(map(say.name, codes)) or "none"

    console.print(say.finding, style="bold")
    if not estimate.judged:
        return
    console.print(say.basis)
    if not estimate.checked:
        console.print("To correct them, label a random sample: add --draw 300 --to sheet.xlsx.")
    console.print("", to_terminal(say.shares_table()), "", say.rows, sep="\n")
    if estimate.unresolved:
        console.print(f"Their countries cannot be told apart here: {names(estimate.unresolved)}")
    console.print(f"Missing: {names(estimate.missing)}", style="bold")
    if estimate.missing:
        console.print(say.missing)
    if survey.drops:
        console.print(f"Missing by NLP_DI's binary classifiers: {names(survey.flagged)}")
        console.print(say.t("by_classifiers_why"))
    if groups := survey.groups:
        console.print(f"\n{say.difference}", style="bold")
        tables = [say.groups_table(groups, groups.found())]
        if countries := groups.found(countries=True):
            tables.append(say.groups_table(groups, countries))
        if survey.differences:
            tables.append(say.differences_table())
        for table in tables:
            console.print("", to_terminal(table), sep="\n")
        if say.group_basis:
            console.print(say.group_basis)
    console.print(f"\nMethod: {say.method}")

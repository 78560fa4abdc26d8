"""`nadi evaluate`: score a model, or anyone's predictions, against a labelled file."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nadi_core.cli.columns import IdColumn, LabelColumn, Sheet, TextColumn
from nadi_core.cli.options import JsonOption, LabelsOption, MembersOption, ModelOption
from nadi_core.errors import InputError

app = typer.Typer()


@app.command("evaluate")
def evaluate(
    file: Annotated[Path, typer.Argument(help="Labelled tweets, or `-` for standard input.")],
    model: ModelOption = None,
    predictions: Annotated[
        Path | None,
        typer.Option(help="Score this file instead: a label a line, or a table of probabilities."),
    ] = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    against: Annotated[
        Path | None, typer.Option(help="Compare with this model folder or file of predictions.")
    ] = None,
    reference: Annotated[
        Path | None,
        typer.Option(help="Count the rows that this file also has, e.g. training data."),
    ] = None,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="Also score with the workspace's verdicts.")
    ] = False,
    as_json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(help="Write the figures and top errors as one HTML file.")
    ] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Score a model, or a file of predictions, against a labelled file."""
    import nadi_core
    from nadi_core.analysis.file_evaluation import evaluate_file
    from nadi_core.cli.evaluation_tables import print_summary
    from nadi_core.data.columns import Columns
    from nadi_core.workspace import Workspace
    from nadi_core.workspace.verdicts import VerdictStore

    if predictions is not None and (model is not None or members is not None):
        raise InputError("--predictions takes the place of a model: drop --model and --members.")
    if report is not None and report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is HTML, so its name must end in .html, unlike {report.name}.")
    other = nadi_core.load(against) if against and against.is_dir() else against
    outcome = evaluate_file(
        file,
        predictions or nadi_core.load(model, members=members),
        labels=labels,
        against=other,
        reference=reference,
        judgements=VerdictStore(Workspace().home).judgements() if verdicts else None,
        columns=Columns(text_column, id_column, label_column, sheet),
    )
    if report is not None:
        from nadi_core.ui.report import write_report

        write_report(outcome, report)
    if as_json:
        print(json.dumps(outcome.summary, ensure_ascii=False, indent=2))
    else:
        print_summary(outcome.summary)

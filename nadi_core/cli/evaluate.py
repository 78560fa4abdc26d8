"""`nadi evaluate`: score a model, or anyone's predictions, against a labelled file."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from nadi_core.cli.options import (
    IdColumn,
    JsonOption,
    LabelColumn,
    LabelsOption,
    MembersOption,
    Sheet,
    TextColumn,
    UseNamesOption,
    corpus_path,
    stored_corpus,
)
from nadi_core.corpus import Corpus
from nadi_core.errors import InputError

app = typer.Typer()


@app.command("evaluate")
def evaluate(
    file: Annotated[
        str, typer.Argument(help="Labelled tweets: a file, a workspace corpus, or `-`.")
    ],
    pairs: Annotated[
        Path | None, typer.Argument(help="After --probes: your own pairs, `before` and `after`.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(help="A model folder, or `shipped` (the default). Repeat it to rank."),
    ] = None,
    predictions: Annotated[
        list[Path] | None,
        typer.Option(help="A file of labels or of probabilities to score. Repeat it to rank."),
    ] = None,
    prediction_column: Annotated[
        list[str] | None,
        typer.Option(help="The column of --predictions to score. Repeat it to rank."),
    ] = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    use_names: UseNamesOption = False,
    against: Annotated[
        str | None,
        typer.Option(help="Compare with this model folder, `shipped`, or file of predictions."),
    ] = None,
    by: Annotated[
        str | None, typer.Option(help="Also score each value of this column, worst first.")
    ] = None,
    period: Annotated[
        Literal["day", "month", "year"], typer.Option(help="What --by groups dates by.")
    ] = "month",
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        typer.Option(help="How to read dates such as 01/02/2025, if the column does not show it."),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Option(help="Count the rows that this file or corpus also has, e.g. training data."),
    ] = None,
    verdicts: Annotated[
        bool, typer.Option("--verdicts", help="Also score with the workspace's verdicts.")
    ] = False,
    probes: Annotated[
        bool, typer.Option("--probes", help="Change the texts, and count the answers that move.")
    ] = False,
    thresholds: Annotated[
        Path | None, typer.Option(help="Fit each country's threshold on this multi-label dev file.")
    ] = None,
    as_json: JsonOption = False,
    report: Annotated[
        Path | None, typer.Option(help="Write the figures and top errors as one HTML file.")
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Write the scores as a table: .tex, .md, .csv or .xlsx.")
    ] = None,
    figures: Annotated[
        Path | None,
        typer.Option(help="Write figures for a paper into this folder, as PDF and SVG."),
    ] = None,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    label_column: LabelColumn = None,
    sheet: Sheet = None,
) -> None:
    """Score models, or files of predictions, against a labelled file."""
    import nadi_core
    from nadi_core.analysis.evaluation.groups import Grouping
    from nadi_core.analysis.file_evaluation import PredictionColumn, System, evaluate_file
    from nadi_core.analysis.probes.pairs import read_pairs
    from nadi_core.data.columns import Columns
    from nadi_core.support.outputs import check_output
    from nadi_core.workspace import Workspace
    from nadi_core.workspace.verdict_store import VerdictStore

    if pairs is not None and not probes:
        raise InputError(f"Is {pairs} for --predictions, or for --probes? Put one before it.")
    if predictions and not model and members is not None:
        raise InputError("--members chooses among a model's members: add --model, or drop it.")
    if prediction_column and not predictions:
        raise InputError("--prediction-column names a column of --predictions, so give that too.")
    if figures is not None and figures.is_file():
        raise InputError(f"--figures takes a folder, and {figures} is a file.")
    inputs = [file, pairs, *(predictions or ()), against, reference, thresholds]
    if report is not None:
        check_output(report, [".html", ".htm"], inputs)
    if table is not None:
        from nadi_core.reports.tables import TABLE_SUFFIXES

        check_output(table, TABLE_SUFFIXES, inputs)
    names: list[str | None] = [*model] if model else [] if predictions else [None]
    systems: list[System] = [
        nadi_core.load(name, members=members, use_names=use_names) for name in names
    ]
    for path in predictions or ():
        systems += [PredictionColumn(path, name) for name in prediction_column or ()] or [path]
    other: System | None = None if against is None else Path(against).expanduser()
    if against == "shipped" or (isinstance(other, Path) and other.is_dir()):
        other = nadi_core.load(against, use_names=use_names)
    outcome = evaluate_file(
        _file_or_corpus(file),
        systems,
        labels=labels,
        against=other,
        reference=None if reference is None else _file_or_corpus(reference),
        judgements=VerdictStore(Workspace().home).judgements() if verdicts else None,
        columns=Columns(text_column, id_column, label_column, sheet),
        probes=(read_pairs(pairs) if pairs else ()) if probes else None,
        thresholds=thresholds,
        by=None if by is None else Grouping(by, period, date_order),
    )
    if report is not None:
        from nadi_core.reports.html import write_evaluation_report

        write_evaluation_report(outcome, report)
    if table is not None:
        from nadi_core.reports.score_tables import save_score_table

        save_score_table(outcome, table)
    if figures is not None:
        from nadi_core.reports.paper_figures import write_figures

        write_figures(outcome, figures)
    if as_json:
        print(json.dumps(outcome.summary, ensure_ascii=False, indent=2))
    else:
        from nadi_core.reports.terminal import print_evaluation

        print_evaluation(outcome)


def _file_or_corpus(source: str) -> Path | Corpus:
    path = corpus_path(source)
    return stored_corpus(path) or path

"""`nadi predict`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import nadi_core
from nadi_core.analysis.submissions import Task
from nadi_core.batch import Options, Summary, predict_file, predict_texts
from nadi_core.cli.options import (
    IdColumn,
    LabelsOption,
    Lines,
    MembersOption,
    ModelOption,
    Sheet,
    TextColumn,
    UseNamesOption,
    corpus_path,
)
from nadi_core.data.columns import Columns
from nadi_core.data.stream import STANDARD_STREAM
from nadi_core.errors import InputError

app = typer.Typer()


@app.command("predict")
def predict(
    file: Annotated[
        str | None,
        typer.Argument(help="A file, a corpus of `nadi data list`, or `-` for standard input."),
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", help="A text to judge, in place of a file.")
    ] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .xlsx, .jsonl or .parquet file. By default, JSON Lines is printed.",
            show_default=False,
        ),
    ] = STANDARD_STREAM,
    model: ModelOption = None,
    members: MembersOption = None,
    labels: LabelsOption = None,
    use_names: UseNamesOption = False,
    adapt: Annotated[
        bool, typer.Option("--adapt", help="Re-weight the answers to this set's dialect shares.")
    ] = False,
    group_by: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Pool the rows that share a value, such as an author."),
    ] = None,
    min_confidence: Annotated[
        float | None, typer.Option(help="Write only rows at least this confident (0 to 1).")
    ] = None,
    keep: Annotated[
        str | None, typer.Option(help="Write only rows of these dialects: `EG,SD`.")
    ] = None,
    spans: Annotated[
        bool, typer.Option("--spans", help="Add the parts of each text, and their dialects.")
    ] = False,
    submission: Annotated[
        Task | None, typer.Option(help="Write a shared task's submission, as .zip or .txt.")
    ] = None,
    thresholds: Annotated[
        Path | None,
        typer.Option(
            metavar="DEV", help="For nadi2024: fit each country's threshold on this file."
        ),
    ] = None,
    jobs: Annotated[int, typer.Option(help="How many processes score the rows.")] = 1,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    lines: Lines = False,
) -> None:
    """Give each row of a file its dialect."""
    if (file is None) == (not text):
        raise InputError("Give either a file (`-` for standard input) or --text.")
    options = Options(
        columns=Columns(text_column, id_column, sheet=sheet, lines=lines),
        min_confidence=min_confidence,
        keep=keep,
        adapt=adapt,
        group_by=group_by,
        spans=spans,
        submission=submission,
        thresholds=thresholds,
        jobs=jobs,
    )
    chosen = nadi_core.load(model, members=members, labels=labels, use_names=use_names)
    if file is None:
        summary = predict_texts(chosen, text or [], output, options)
    else:
        with _progress_bar(file, output) as progress:
            summary = predict_file(chosen, corpus_path(file), output, options, progress)
    for line in _report(summary, options, output):
        print(line, file=sys.stderr)


@contextmanager
def _progress_bar(file: str, output: str) -> Iterator[Callable[[int, float | None], None] | None]:
    """A bar on the terminal, unless rows are being typed or printed there."""
    typed = file == STANDARD_STREAM and sys.stdin.isatty()
    printed = output == STANDARD_STREAM and sys.stdout.isatty()
    if typed or printed or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("0 rows", total=None)
        yield lambda rows, share: bar.update(
            task, description=f"{rows:,} rows", completed=share, total=None if share is None else 1
        )


def _report(summary: Summary, options: Options, output: str) -> Iterator[str]:
    yield from summary.notes
    if output != STANDARD_STREAM and summary.counts:
        shares = (f"{code} {rows / summary.rows:.1%}" for code, rows in summary.counts.items())
        yield f"Dialects: {', '.join(shares)}."
    if options.filters:
        share = summary.kept / max(summary.rows, 1)
        yield f"Kept {summary.kept:,} of {summary.rows:,} rows ({share:.1%})."
    if options.submission:
        yield f"Forced a country on {summary.forced:,} of {summary.rows:,} rows (MSA or und)."
    if output != STANDARD_STREAM:
        yield f"Wrote {summary.kept:,} row{'s' * (summary.kept != 1)} to {output}."

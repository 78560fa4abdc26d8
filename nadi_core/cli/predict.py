"""`nadi predict`: label a text, a file or a folder of files."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import nadi_core
from nadi_core.analysis.shared_tasks.submissions import Task
from nadi_core.batch import Options, Summary, predict_file, predict_folder, predict_texts
from nadi_core.batch.shards import is_folder_or_pattern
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
from nadi_core.model.model import Model

app = typer.Typer()


@app.command("predict")
def predict(
    files: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files, folders or patterns; a corpus of `nadi data list`; or `-` for standard "
            "input.",
            show_default=False,
        ),
    ] = None,
    text: Annotated[
        list[str] | None, typer.Option("--text", help="A text to judge, in place of a file.")
    ] = None,
    output: Annotated[
        str,
        typer.Option(
            "--output",
            "-o",
            help="A .csv, .tsv, .xlsx, .jsonl or .parquet file, or a folder for several files. "
            "By default, JSON Lines is printed.",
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
    keep: Annotated[
        str | None,
        typer.Option(help="Write only rows of these countries or regions: `EG,SD` or `Gulf`."),
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(
            help="Write only rows at least this sure (0 to 1) of their answer, or of the region "
            "that --keep names."
        ),
    ] = None,
    min_dialectness: Annotated[
        float | None,
        typer.Option(help="Write only rows with at least this share (0 to 1) of words in dialect."),
    ] = None,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Write the kept records unchanged, with nothing added.")
    ] = False,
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
    jobs: Annotated[int, typer.Option(help="How many cores to use.")] = 1,
    text_column: TextColumn = None,
    id_column: IdColumn = None,
    sheet: Sheet = None,
    lines: Lines = False,
) -> None:
    """Give each row of a file, or of a folder of files, its dialect."""
    if bool(files) == bool(text):
        raise InputError("Give either a file (`-` for standard input) or --text.")
    options = Options(
        columns=Columns(text_column, id_column, sheet=sheet, lines=lines),
        keep=keep,
        min_confidence=min_confidence,
        min_dialectness=min_dialectness,
        as_is=as_is,
        adapt=adapt,
        group_by=group_by,
        spans=spans,
        submission=submission,
        thresholds=thresholds,
        jobs=jobs,
    )
    into_folder = _writes_a_folder(files or [], output)
    chosen = nadi_core.load(model, members=members, labels=labels, use_names=use_names)
    if not files:
        _report_file(predict_texts(chosen, text or [], output, options), options, output)
    elif into_folder:
        _label_folder(chosen, files, output, options)
    else:
        with _progress_bar(files[0], output) as show:
            progress = (lambda rows, share: show(f"{rows:,} rows", share)) if show else None
            summary = predict_file(chosen, corpus_path(files[0]), output, options, progress)
        _report_file(summary, options, output)


def _writes_a_folder(files: Sequence[str], output: str) -> bool:
    several = len(files) > 1 or any(map(is_folder_or_pattern, files))
    if several and output == STANDARD_STREAM:
        raise InputError("Each of several files gets its own output: name a folder with -o DIR/.")
    into_folder = several or output.endswith(("/", os.sep)) or Path(output).is_dir()
    if into_folder and (not files or STANDARD_STREAM in files):
        raise InputError("Only files can be labelled into a folder; give -o the name of a file.")
    return into_folder


def _label_folder(model: Model, files: Sequence[str], output: str, options: Options) -> None:
    sources = [file if is_folder_or_pattern(file) else corpus_path(file) for file in files]
    with _progress_bar(files[0], output) as show:
        progress = partial(show, "Labelling") if show else None
        run = predict_folder(model, sources, output, options, progress)
    _say(*run.total.notes)
    _report_kept(run.total)
    skipped = f", and skipped {len(run.skipped):,} finished before" if run.skipped else ""
    _say(f"Wrote {_plural(len(run.written), 'file')} to {output}{skipped}.")
    if run.failed:
        for name, reason in run.failed.items():
            _say(f"Failed: {reason}" if reason.startswith(name) else f"Failed: {name}: {reason}")
        raise InputError(
            f"{_plural(len(run.failed), 'file')} could not be labelled. The same command tries "
            "again, and skips the files that are finished."
        )


@contextmanager
def _progress_bar(file: str, output: str) -> Iterator[Callable[[str, float | None], None] | None]:
    """Show a bar on the terminal, unless rows are being typed or printed there."""
    typed = file == STANDARD_STREAM and sys.stdin.isatty()
    printed = output == STANDARD_STREAM and sys.stdout.isatty()
    if typed or printed or not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=None)
        yield lambda label, share: bar.update(
            task, description=label, completed=share, total=None if share is None else 1
        )


def _report_file(summary: Summary, options: Options, output: str) -> None:
    _say(*summary.notes)
    printed = output == STANDARD_STREAM
    if options.has_filters:
        _report_kept(summary, by_dialect=not printed)
    elif summary.counts and not printed:
        shares = (f"{code} {rows / summary.rows:.1%}" for code, rows in summary.counts.items())
        _say(f"Dialects: {', '.join(shares)}.")
    if options.submission:
        _say(f"Forced a country on {summary.forced:,} of {summary.rows:,} rows (MSA or und).")
    if not printed:
        _say(f"Wrote {_plural(summary.kept, 'row')} to {output}.")


def _report_kept(summary: Summary, *, by_dialect: bool = True) -> None:
    """Print a table of the rows that were read and kept, and then the share that was kept."""
    if by_dialect and summary.rows:
        # Rich takes a while to import, and most runs print no table.
        from rich.console import Console

        from nadi_core.reports.tables import to_terminal

        codes = list(dict.fromkeys([*summary.kept_rows, *summary.counts]))
        counts = {
            "Rows read": summary.counts,
            "Rows kept": summary.kept_rows,
            "Words kept": summary.kept_words,
        }
        columns = {name: [f"{n.get(code, 0):,}" for code in codes] for name, n in counts.items()}
        Console(stderr=True).print(to_terminal({"Dialect": codes, **columns}))
    share = summary.kept / max(summary.rows, 1)
    _say(f"Kept {summary.kept:,} of {summary.rows:,} rows ({share:.1%}).")


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _say(*lines: str) -> None:
    for line in lines:
        print(line, file=sys.stderr)

"""One run: read, score, filter and write."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TextIO

import numpy as np

from nadi_core.batch.options import Options
from nadi_core.batch.outputs import Output, json_output, submission_output, table_output
from nadi_core.batch.scoring import Piece, Scored, pieces, score
from nadi_core.batch.second_pass import second_pass
from nadi_core.batch.summary import Summary, count_read, count_written
from nadi_core.data.columns import usual_role
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.data.submissions import check_submission_name, task_labels
from nadi_core.data.table import Table, open_table, table_of_texts
from nadi_core.data.writing import output_file, output_suffix
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED
from nadi_core.model.model import Model

# Takes the rows scored so far, and their share of the input where that is known.
Progress = Callable[[int, float | None], object]


def predict_file(
    model: Model,
    source: FilePath,
    target: FilePath,
    options: Options | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Write the rows of `source` with their predictions, in the format of `target`'s suffix.

    `-` is standard input as the source, and JSON Lines on standard output as the target.
    """
    options = options or Options()
    _refuse_to_replace(source, target)
    if options.limits and str(source) != STANDARD_STREAM:
        # Reading is far quicker than predicting, so a file past a limit is refused at once.
        with open_table(source, options.columns, options.limits) as table:
            for _ in table:
                pass
    with open_table(source, options.columns, options.limits) as table:
        return _run(model, table, target, options, progress, with_input=True)


def predict_texts(
    model: Model, texts: Sequence[str], target: FilePath, options: Options | None = None
) -> Summary:
    """`predict_file` for typed texts, whose JSON has no `input`."""
    return _run(model, table_of_texts(texts), target, options or Options(), None, with_input=False)


def _refuse_to_replace(source: FilePath, target: FilePath) -> None:
    # A file that is not there is not the other; a missing input is reported on opening it.
    with suppress(OSError):
        read, written = _status(source, sys.stdin), _status(target, sys.stdout)
        if os.path.samestat(read, written) and stat.S_ISREG(read.st_mode):
            raise InputError("The output would replace the input; choose another name for it.")


def _status(path: FilePath, standard: TextIO) -> os.stat_result:
    if str(path) == STANDARD_STREAM:
        return os.fstat(standard.fileno())
    # Resolved as the writer resolves it, which passes through folders that are not there.
    return Path(path).resolve().stat()


def _run(
    model: Model,
    table: Table,
    target: FilePath,
    options: Options,
    progress: Progress | None,
    *,
    with_input: bool,
) -> Summary:
    text = table.header.require("text", options.columns.text)
    id_column = table.header.find("id", options.columns.id)
    group_by = None if options.group_by is None else table.header.column(options.group_by)
    passing = _filter(model, options)
    countries = task_labels(model.labels) if options.submission else None
    summary = Summary()
    if options.columns.text is None and usual_role(text) is None and table.header.named:
        table.notes.append(f"Took the column {text!r} as the text.")
    unscored = pieces(table, id_column, start_small=progress is not None or options.jobs > 1)
    with (
        _output(model, table, target, options, with_input=with_input) as output,
        closing(score(model, unscored, text, options.jobs)) as scored,
    ):
        parts = _reported(scored, progress)
        if options.adapt or group_by:
            parts = second_pass(model, parts, summary.notes, adapt=options.adapt, group_by=group_by)
        for part in parts:
            count_read(summary, part.scores)
            kept = passing(part) if options.filters else part
            count_written(summary, kept, model, text)
            if len(kept.scores):
                output(kept)
    if countries is not None:
        summary.forced = sum(n for code, n in summary.counts.items() if code not in countries)
    if not summary.rows:
        table.notes.append(f"There are no rows in {table.name}.")
    summary.notes[:0] = table.notes
    return summary


def _reported(
    scored: Iterable[tuple[Piece, Scored]], progress: Progress | None
) -> Iterator[Scored]:
    done = 0
    for piece, part in scored:
        yield part
        done += len(piece.ids)
        if progress:
            progress(done, piece.share)


def _filter(model: Model, options: Options) -> Callable[[Scored], Scored]:
    codes = [*model.labels, UNDETERMINED]
    if options.keep is not None:
        asked = options.keep.split(",") if isinstance(options.keep, str) else options.keep
        codes = [
            code
            for name in asked
            for code in (
                [UNDETERMINED] if name.strip() == UNDETERMINED else model.labels.select(name)
            )
        ]

    def passing(part: Scored) -> Scored:
        confident = part.scores.confidence.astype(np.float64) >= (options.min_confidence or 0)
        return part.take(confident & np.isin(part.scores.predicted, codes))

    return passing


@contextmanager
def _output(
    model: Model, table: Table, target: FilePath, options: Options, *, with_input: bool
) -> Iterator[Output]:
    piped = str(target) == STANDARD_STREAM
    if options.submission and not piped:
        check_submission_name(target)
    suffix = ".jsonl" if piped or options.submission else output_suffix(target)
    if suffix == ".xlsx" and not options.filters:
        from nadi_core.data.workbook_writer import check_fits_sheet

        check_fits_sheet(table.row_count or 0)
    with nullcontext(sys.stdout.buffer) if piped else output_file(target) as file:
        if options.submission:
            writer = submission_output(file, model, options.submission, Path(target).name)
        elif suffix == ".jsonl":
            writer = json_output(file, model, with_input=with_input)
        else:
            writer = table_output(file, model, table, suffix)
        with writer as output:
            yield output

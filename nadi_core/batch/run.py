"""One run: read, score, filter and write."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TextIO, get_args

import numpy as np

from nadi_core.analysis.submissions import Task, task_labels
from nadi_core.batch.outputs import Output, json_output, submission_output, table_output
from nadi_core.batch.scoring import RowProgress, Scored, score_table
from nadi_core.data.columns import Columns
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.data.table import Table, open_table, table_of_texts
from nadi_core.data.writing import output_suffix
from nadi_core.errors import InputError
from nadi_core.labels import UNDETERMINED
from nadi_core.model.answers import Prediction
from nadi_core.model.model import Model
from nadi_core.support.arrow import cell_texts, numbers
from nadi_core.support.limits import Limits

PREVIEW_ROWS = 100
_MANY_EXCLUDED = 0.1


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options of `nadi predict`, under the same names. `limits` is for uploads."""

    columns: Columns = field(default_factory=Columns)
    min_confidence: float | None = None
    keep: str | Sequence[str] | None = None
    adapt: bool = False
    group_by: str | None = None
    spans: bool = False
    submission: Task | None = None
    thresholds: FilePath | None = None
    jobs: int = 1
    limits: Limits | None = None

    def __post_init__(self) -> None:
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise InputError(f"--min-confidence is from 0 to 1, not {self.min_confidence:g}.")
        if self.jobs < 1:
            raise InputError(f"--jobs is at least 1, not {self.jobs}.")
        if self.submission not in (None, *get_args(Task)):
            raise InputError(f"--submission is {' or '.join(get_args(Task))}.")
        if self.submission and self.filters:
            raise InputError("A submission needs every row: leave out --keep and --min-confidence.")
        if self.submission and self.spans:
            raise InputError("A submission has no place for spans: leave out --spans.")
        if self.thresholds and self.submission != "nadi2024":
            raise InputError("--thresholds is for --submission nadi2024.")

    @property
    def filters(self) -> bool:
        return self.min_confidence is not None or self.keep is not None


@dataclass
class Summary:
    """Of `rows` read, `kept` passed the filters and were written."""

    rows: int = 0
    kept: int = 0
    # All the rows read by dialect, `und` too, largest first.
    counts: dict[str, int] = field(default_factory=dict)
    # The rows of a submission that were given a country in place of MSA or `und`.
    forced: int = 0
    notes: list[str] = field(default_factory=list)
    # The first rows written, as texts and predictions.
    preview: list[tuple[str, Prediction]] = field(default_factory=list)


def predict_file(
    model: Model,
    source: FilePath,
    target: FilePath,
    options: Options | None = None,
    progress: RowProgress | None = None,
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
    columns = replace(options.columns, group=options.group_by)
    with open_table(source, columns, options.limits) as table:
        return _run(model, table, target, options, progress, with_input=True)


def predict_texts(
    model: Model, texts: Sequence[str], target: FilePath, options: Options | None = None
) -> Summary:
    """`predict_file` for typed texts, whose JSON has no `input`."""
    options = options or Options()
    table = table_of_texts(texts, options.columns)
    return _run(model, table, target, options, None, with_input=False)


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
    progress: RowProgress | None,
    *,
    with_input: bool,
) -> Summary:
    if options.submission:
        # The task's labels are the authors' countries, which names do tell.
        model = model.select(use_names=True)
    text, wanted = table.text_column, _wanted_codes(model, options.keep)
    group_by = None if options.group_by is None else table.header.column(options.group_by)
    countries = task_labels(model.labels) if options.submission else None
    summary, counts, excluded = Summary(notes=table.notes), Counter[str](), 0
    scored = score_table(model, table, spans=options.spans, jobs=options.jobs, progress=progress)
    with _output(model, table, target, options, with_input) as output, closing(scored):
        parts: Iterable[Scored] = scored
        if options.adapt or group_by:
            from nadi_core.batch.second_pass import second_pass

            parts = second_pass(model, parts, summary.notes, adapt=options.adapt, group_by=group_by)
        for rows, answers, left_out in parts:
            counts.update(answers.counts())
            excluded += left_out
            if options.filters:
                sure = answers.scores.confidence.astype(np.float64) >= (options.min_confidence or 0)
                kept = np.flatnonzero(sure & np.isin(answers.scores.predicted, wanted))
                rows, answers = rows.take(numbers(kept)), answers.take(kept)
            if shown := min(PREVIEW_ROWS - len(summary.preview), len(answers)):
                first = answers.take(range(shown)).predictions()
                summary.preview += zip(cell_texts(rows[text][:shown]), first, strict=True)
            if len(answers):
                summary.kept += len(answers)
                output(rows, answers)
    summary.rows, summary.counts = counts.total(), dict((+counts).most_common())
    if countries is not None:
        summary.forced = sum(rows for code, rows in counts.items() if code not in countries)
    if not summary.rows:
        table.stream.note("no_rows")
    elif excluded >= _MANY_EXCLUDED * summary.rows and not options.submission:
        summary.notes.append(_excluded_note(model, excluded, summary.rows))
    return summary


def _wanted_codes(model: Model, keep: str | Sequence[str] | None) -> list[str]:
    if keep is None:
        return [*model.labels, UNDETERMINED]
    names = [name.strip() for name in (keep.split(",") if isinstance(keep, str) else keep)]
    dialects = [name for name in names if name != UNDETERMINED]
    codes = [code for name in dialects for code in model.labels.select(name)]
    return codes + [UNDETERMINED] * (UNDETERMINED in names)


def _excluded_note(model: Model, excluded: int, rows: int) -> str:
    codes = ",".join(model.labels)
    return (
        f"{excluded:,} of {rows:,} rows ({excluded / rows:.0%}) plainly belong to a dialect that "
        f"--labels leaves out, and were given one of {codes} all the same. To pick out the rows "
        f"of these dialects, use --keep {codes} in place of --labels."
    )


def _output(
    model: Model, table: Table, target: FilePath, options: Options, with_input: bool
) -> AbstractContextManager[Output]:
    if options.submission:
        return submission_output(target, model, options.submission, options.thresholds, table.notes)
    suffix = ".jsonl" if str(target) == STANDARD_STREAM else output_suffix(target)
    if suffix == ".jsonl":
        return json_output(target, with_input=with_input)
    if suffix == ".xlsx" and not options.filters:
        from nadi_core.data.xlsx import check_fits_sheet

        check_fits_sheet(table.stream.row_count or 0)
    empty = model.answers(model.votes([], members=False), [] if options.spans else None)
    return table_output(target, table, empty)

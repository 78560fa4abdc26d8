"""Labelling one file: read its rows, score them, filter them and write them."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from functools import cached_property

import pyarrow as pa

from nadi_core.analysis.shared_tasks.submissions import task_labels
from nadi_core.batch.filters import RowFilter
from nadi_core.batch.options import Options
from nadi_core.batch.outputs import AsIsOutput, JsonOutput, Output, TableOutput, submission_writer
from nadi_core.batch.scoring import (
    Piece,
    RowProgress,
    Scored,
    map_in_threads,
    read_pieces,
    score_piece,
)
from nadi_core.batch.summary import RowOutcomes, Summary
from nadi_core.data.messages import Message
from nadi_core.data.stream import STANDARD_STREAM, FilePath
from nadi_core.data.table import Table, open_table, table_of_texts
from nadi_core.data.writing import check_fits_sheet, output_suffix
from nadi_core.model.model import Model
from nadi_core.support.arrow import cell_texts, strings
from nadi_core.support.outputs import check_output

# With this share of rows outside `--labels`, the user probably meant `--keep`.
_MANY_EXCLUDED = 0.1


def predict_file(
    model: Model,
    source: FilePath,
    target: FilePath,
    options: Options | None = None,
    progress: RowProgress | None = None,
) -> Summary:
    """Write the rows of a file with their predictions, in memory that does not grow with it.

    Args:
        model: The model, as `nadi_core.load` returns it.
        source: A file in any format that nadi reads, or `-` for standard input.
        target: The file to write, whose suffix names its format, or `-` for JSON Lines on
            standard output. It appears whole or not at all.
        options: The filters and the other options of `nadi predict`.
        progress: Called now and then with the number of rows done and their share of the file,
            which is None for a pipe.

    Returns:
        The rows and words that were read and kept, and notes on how the file was read.

    Raises:
        NadiError: The file cannot be read, or the target or an option cannot be used.

    Example:
        >>> import nadi_core
        >>> from pathlib import Path
        >>> _ = Path("posts.txt").write_text("إنت عامل إيه النهارده\\nhello\\n", "utf-8")
        >>> summary = predict_file(nadi_core.load(), "posts.txt", "egypt.csv", Options(keep="EG"))
        >>> summary.rows, summary.kept_words
        (2, {'EG': 4})
    """
    options = options or Options()
    check_output(target, None, [source, options.thresholds])
    return Labeller(model, options).label_file(source, target, progress)


def predict_texts(
    model: Model, texts: Sequence[str], target: FilePath, options: Options | None = None
) -> Summary:
    """Do as `predict_file` does, for texts that are at hand. Their JSON has no `input`."""
    options = options or Options()
    check_output(target, None, [options.thresholds])
    table = table_of_texts(texts, options.columns, originals=options.as_is)
    return Labeller(model, options, with_input=False).label_table(table, target)


class Labeller:
    """A model with a run's options, checked once and then used for any number of files."""

    def __init__(self, model: Model, options: Options, *, with_input: bool = True) -> None:
        # A shared task's labels are the authors' countries, which names do tell.
        self.model = model.select(use_names=True) if options.submission else model
        self.options = options
        self._with_input = with_input
        self._filter = RowFilter(self.model, options)

    def open(self, source: FilePath, target: FilePath) -> AbstractContextManager[Table]:
        """Open `source`, with its original records if `target` is to be written from them."""
        options = self.options
        columns = replace(options.columns, group=options.group_by)
        originals = options.as_is or self.format_of(target) == ".xlsx"
        return open_table(source, columns, options.limits, originals=originals)

    def format_of(self, target: FilePath) -> str | None:
        """Return the suffix of the format to write, or None where the options settle that."""
        if self.options.as_is or self.options.submission:
            return None
        return ".jsonl" if str(target) == STANDARD_STREAM else output_suffix(target)

    def output(self, target: FilePath) -> Output:
        """Return the kind of output that the options and the name of `target` ask for."""
        if self.options.as_is:
            return AsIsOutput()
        if (suffix := self.format_of(target)) == ".jsonl":
            return JsonOutput(with_input=self._with_input)
        return TableOutput(nested=suffix == ".parquet")

    def pieces(self, table: Table, *, start_small: bool = False) -> Iterator[Piece]:
        with_ids = not self.options.as_is or self.options.preview_rows > 0
        return read_pieces(table, with_ids=with_ids, start_small=start_small)

    def score(self, piece: Piece) -> Scored:
        return score_piece(self.model, piece, spans=self.options.spans)

    def outcomes(self, part: Scored) -> RowOutcomes:
        """Apply the filters to scored rows."""
        return RowOutcomes.of(part, self._filter.passes(part.answers))

    def label_file(
        self, source: FilePath, target: FilePath, progress: RowProgress | None = None
    ) -> Summary:
        if self.options.limits and str(source) != STANDARD_STREAM:
            # A file that is past a limit is refused before any of it is scored.
            with open_table(source, self.options.columns, self.options.limits) as table:
                for _ in table:
                    pass
        with self.open(source, target) as table:
            return self.label_table(table, target, progress)

    def label_table(
        self, table: Table, target: FilePath, progress: RowProgress | None = None
    ) -> Summary:
        options, summary = self.options, Summary()
        group_by = None if options.group_by is None else table.header.column(options.group_by)
        countries = task_labels(self.model.labels) if options.submission else None
        scored = self._score_table(table, progress)
        with self._writer(table, target) as write, closing(scored):
            parts: Iterator[Scored] = scored
            if options.adapt or group_by:
                from nadi_core.batch.second_pass import second_pass

                parts = second_pass(
                    self.model, parts, table.notes, adapt=options.adapt, group_by=group_by
                )
            for part in parts:
                outcomes = self.outcomes(part)
                summary.add_counts(outcomes.summary())
                if outcomes.kept.any():
                    write(kept := part.filter(outcomes.kept))
                    self._add_to_preview(summary, kept)
        if countries is not None:
            summary.forced = sum(n for code, n in summary.counts.items() if code not in countries)
        self.add_notes(summary, table)
        return summary

    def add_notes(self, summary: Summary, table: Table) -> None:
        """Give a finished file's summary the reader's notes, and any warning about the result."""
        if not summary.rows:
            table.note("no_rows")
        summary.notes += table.notes
        many = summary.excluded > 0 and summary.excluded >= _MANY_EXCLUDED * summary.rows
        if many and not self.options.submission:
            counts = {"excluded": summary.excluded, "rows": summary.rows}
            share, codes = summary.excluded / summary.rows, ",".join(self.model.labels)
            summary.notes.append(Message("batch_excluded", **counts, share=share, codes=codes))

    def _score_table(
        self, table: Table, progress: RowProgress | None
    ) -> Generator[Scored, None, None]:
        pieces, jobs = self.pieces(table, start_small=progress is not None), self.options.jobs
        parts = map(self.score, pieces) if jobs == 1 else map_in_threads(self.score, pieces, jobs)
        rows_done = 0
        for part in parts:
            yield part
            rows_done += len(part.answers)
            if progress:
                progress(rows_done, part.piece.share_read)

    @contextmanager
    def _writer(self, table: Table, target: FilePath) -> Iterator[Callable[[Scored], None]]:
        options = self.options
        if options.submission:
            task, dev = options.submission, options.thresholds
            with submission_writer(target, self.model, task, dev, table.notes) as add:
                yield add
            return
        if self.format_of(target) == ".xlsx" and not options.has_filters:
            check_fits_sheet(table.row_count or 0)
        output = self.output(target)
        # The output has its columns even if no row is kept.
        no_rows = pa.RecordBatch.from_arrays(
            [pa.nulls(0, field.type) for field in table.schema], schema=table.schema
        )
        empty = replace(self._nothing_scored, piece=Piece(no_rows, strings([]), strings([])))
        with output.open(target, table, output.encode(empty).schema) as write:
            yield lambda part: write(output.encode(part))

    @cached_property
    def _nothing_scored(self) -> Scored:
        return self.score(Piece(pa.record_batch([]), strings([]), strings([])))

    def _add_to_preview(self, summary: Summary, part: Scored) -> None:
        if shown := min(self.options.preview_rows - len(summary.preview), len(part.answers)):
            predictions = part.answers.take(range(shown)).predictions()
            texts, ids = cell_texts(part.piece.texts[:shown]), cell_texts(part.piece.ids[:shown])
            rows = zip(texts, ids, predictions, strict=True)
            summary.preview += [(text, replace(answer, id=id_)) for text, id_, answer in rows]
